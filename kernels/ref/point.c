/* Loading and storing a pixel, and the primitives that take one at a time. */
#include "kernels/ref/primitives.h"

ref_pixel ref_load(const image_view *view, int x, int y)
{
    ref_pixel pixel = {{0}};
    for (int c = 0; c < view->shape.channels; c++)
        pixel.channel[c] = view_load(view, x, y, c);
    return pixel;
}

float ref_load_element(const image_step *step, int x, int y, int channel)
{
    const image_border *border = &step->window.border;
    x = border_index(x, step->src.shape.width, border->mode);
    y = border_index(y, step->src.shape.height, border->mode);
    return x >= 0 && y >= 0 ? view_load(&step->src, x, y, channel) : border->value[channel];
}

ref_pixel ref_load_bordered(const image_step *step, int x, int y)
{
    ref_pixel pixel = {{0}};
    for (int c = 0; c < step->src.shape.channels; c++)
        pixel.channel[c] = ref_load_element(step, x, y, c);
    return pixel;
}

void ref_store(const image_step *step, int x, int y, ref_pixel pixel)
{
    int channels = step->src.shape.channels;
    for (int c = 0; c < channels; c++)
        pixel.channel[c] = round_to_type(pixel.channel[c], step_made_type(step));

    for (int i = 0; i < step->op_count; i++) {
        const point_op *op = &step->ops[i];
        if (op->code >= POINT_FIRST_MIXING)
            point_mix(op->code, op->type, op, pixel.channel);
        else
            for (int c = 0; c < channels; c++)
                pixel.channel[c] =
                    point_chain_channel(op, 1, pixel.channel[c], step->first_channel + c);
        channels = point_channels_after(op, channels);
    }

    x = step->mirror ? step->dst.shape.width - 1 - x : x;
    for (int c = 0; c < channels; c++)
        view_store(&step->dst, x, y, c, pixel.channel[c]);
}

void ref_point(const image_step *step, void *workspace)
{
    (void)workspace;
    for (int y = 0; y < step->dst.shape.height; y++)
        for (int x = 0; x < step->dst.shape.width; x++)
            ref_store(step, x, y, ref_load(&step->src, x, y));
}

void ref_transpose(const image_step *step, void *workspace)
{
    (void)workspace;
    for (int y = 0; y < step->dst.shape.height; y++)
        for (int x = 0; x < step->dst.shape.width; x++)
            ref_store(step, x, y, ref_load(&step->src, y, x));
}

void ref_pad(const image_step *step, void *workspace)
{
    (void)workspace;
    for (int y = 0; y < step->dst.shape.height; y++)
        for (int x = 0; x < step->dst.shape.width; x++)
            ref_store(step, x, y, ref_load_bordered(step, step->x + x, step->y + y));
}

void ref_noise(const image_step *step, void *workspace)
{
    (void)workspace;
    const noise_params *noise = &step->noise;
    for (int y = 0; y < step->dst.shape.height; y++)
        for (int x = 0; x < step->dst.shape.width; x++) {
            ref_pixel pixel = ref_load(&step->src, x, y);
            int place = (step->x + x) * noise->channels + step->first_channel;
            for (int c = 0; c < step->src.shape.channels; c++)
                pixel.channel[c] = noise_add(noise, noise_row_key(noise, step->y + y), place + c,
                                             pixel.channel[c]);
            ref_store(step, x, y, pixel);
        }
}

void ref_fill(const image_step *step, void *workspace)
{
    ref_point(step, workspace);
    image_rect rect = fill_within(step, shape_rect(step->dst.shape));
    for (int y = rect.y; y < rect.y + rect.height; y++)
        for (int x = rect.x; x < rect.x + rect.width; x++)
            for (int c = 0; c < step->dst.shape.channels; c++)
                view_store(&step->dst, x, y, c, step->fill.value[step->first_channel + c]);
}

void ref_combine(const image_step *step, void *workspace)
{
    (void)workspace;
    for (int y = 0; y < step->dst.shape.height; y++)
        for (int x = 0; x < step->dst.shape.width; x++) {
            ref_pixel pixel = ref_load(&step->src, x, y), other = ref_load(&step->other, x, y);
            for (int c = 0; c < MAX_CHANNELS; c++)
                pixel.channel[c] =
                    combine(step->combine.code, &step->combine, pixel.channel[c], other.channel[c]);
            ref_store(step, x, y, pixel);
        }
}
