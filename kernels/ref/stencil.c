/* Windows with a constant for each place, a pixel at a time. */
#include "kernels/stencil.h"

#include "kernels/ref/primitives.h"

static int places(const image_step *step)
{
    return step->window.width * step->window.height;
}

static ref_pixel load_place(const image_step *step, int x, int y, int place)
{
    int width = step->window.width;
    return ref_load_bordered(step, step->x + x + place % width, step->y + y + place / width);
}

static ref_pixel load_middle(const image_step *step, int x, int y)
{
    const window_params *window = &step->window;
    return load_place(step, x, y, window->height / 2 * window->width + window->width / 2);
}

static ref_pixel weighted_sum(const image_step *step, int x, int y, const float *weights)
{
    ref_pixel sum = {{0}};
    for (int place = 0; place < places(step); place++) {
        ref_pixel pixel = load_place(step, x, y, place);
        for (int c = 0; c < MAX_CHANNELS; c++)
            sum.channel[c] = fmaf(weights[place], pixel.channel[c], sum.channel[c]);
    }
    return sum;
}

static ref_pixel weighted(const image_step *step, int x, int y)
{
    const float *weights = step->constants;
    stencil_kind kind = step->stencil.kind;
    ref_pixel pixel = load_middle(step, x, y), sum = weighted_sum(step, x, y, weights);
    ref_pixel second =
        kind == STENCIL_MAGNITUDE ? weighted_sum(step, x, y, weights + places(step)) : sum;
    for (int c = 0; c < step->src.shape.channels; c++) {
        float middle = pixel.channel[c];
        if (kind == STENCIL_SHARPEN && (stencil_at_edge(step, x, y) || c >= stencil_colors(step)))
            pixel.channel[c] = sharpen_kept(step, middle, c);
        else
            pixel.channel[c] = stencil_finish(kind, step->src.shape.type, &step->stencil,
                                              sum.channel[c], second.channel[c], middle);
    }
    return pixel;
}

static ref_pixel bilateral(const image_step *step, int x, int y)
{
    const float *constants = step->constants;
    int colors = stencil_colors(step);
    ref_pixel middle = load_middle(step, x, y), sum = {{0}};
    float total = 0;
    for (int place = 0; place < places(step); place++) {
        if (constants[place] == BILATERAL_SKIP)
            continue;
        ref_pixel pixel = load_place(step, x, y, place);
        float weight = bilateral_weight(constants[place], step->stencil.factor, pixel.channel,
                                        middle.channel, colors);
        total += weight;
        for (int c = 0; c < colors; c++)
            sum.channel[c] = fmaf(weight, pixel.channel[c], sum.channel[c]);
    }
    for (int c = 0; c < colors; c++)
        middle.channel[c] = sum.channel[c] * (1 / total);
    return middle;
}

void ref_stencil(const image_step *step, void *workspace)
{
    (void)workspace;
    for (int y = 0; y < step->dst.shape.height; y++)
        for (int x = 0; x < step->dst.shape.width; x++)
            ref_store(step, x, y,
                      step->stencil.kind == STENCIL_BILATERAL ? bilateral(step, x, y)
                                                              : weighted(step, x, y));
}
