/* Resampling, a column of the result at a time. */
#include "kernels/ref/primitives.h"

typedef struct {
    tap_window window;
    int bits; /* of the fixed-point weights; 0 for floats */
    double weight[];
} tap_set;

static size_t tap_set_bytes(const resample_axis *axis)
{
    return sizeof(tap_set) + axis_max_taps(axis) * sizeof(double);
}

static int weight_bits(const image_step *step, const resample_axis *axis)
{
    if (!resample_is_fixed(step))
        return 0;
    if (step->resample.pillow_weights)
        return PILLOW_WEIGHT_BITS;
    double largest = 0;
    for (int i = 0; i < axis->result_size; i++)
        largest = fmax(largest, window_largest_weight(axis->filter, axis, axis_window(axis, i)));
    return short_weight_bits(largest);
}

static void compute_taps(tap_set *taps, const resample_axis *axis, int index, int bits)
{
    taps->window = axis_window(axis, index);
    taps->bits = bits;
    double total = window_total(axis->filter, axis, taps->window);
    for (int tap = 0; tap < taps->window.count; tap++)
        taps->weight[tap] = tap_response(axis->filter, axis, taps->window, tap) / total;
}

/* `pixels` are those of the window. */
static ref_pixel apply_taps(const tap_set *taps, const ref_pixel *pixels, int channels)
{
    ref_pixel result = {{0}};
    for (int c = 0; c < channels; c++) {
        int32_t fixed_sum = 0;
        float float_sum = 0;
        for (int tap = 0; tap < taps->window.count; tap++) {
            float value = pixels[tap].channel[c];
            if (taps->bits)
                fixed_sum += fixed_weight(taps->weight[tap], taps->bits) * (int32_t)value;
            else
                float_sum = fmaf((float)taps->weight[tap], value, float_sum);
        }
        result.channel[c] = taps->bits ? (float)fixed_sum_to_u8(fixed_sum, taps->bits) : float_sum;
    }
    return result;
}

size_t ref_resample_workspace(const image_step *step)
{
    const resample_params *resample = &step->resample;
    return (step->src.shape.width + step->src.shape.height) * sizeof(ref_pixel) +
           tap_set_bytes(&resample->horizontal) +
           tap_set_bytes(&resample->vertical) * step->dst.shape.height;
}

void ref_resample(const image_step *step, void *workspace)
{
    const resample_axis *horizontal = &step->resample.horizontal;
    const resample_axis *vertical = &step->resample.vertical;
    int channels = step->src.shape.channels, height = step->dst.shape.height;

    ref_pixel *row = workspace, *column = row + step->src.shape.width;
    tap_set *across = (tap_set *)(column + step->src.shape.height);
    uint8_t *downs = (uint8_t *)across + tap_set_bytes(horizontal);
    size_t down_stride = tap_set_bytes(vertical);

    int across_bits = weight_bits(step, horizontal), down_bits = weight_bits(step, vertical);
    for (int y = 0; y < height; y++)
        compute_taps((tap_set *)(downs + y * down_stride), vertical, step->y + y, down_bits);

    for (int x = 0; x < step->dst.shape.width; x++) {
        compute_taps(across, horizontal, step->x + x, across_bits);
        int left = across->window.first - horizontal->source_origin, next_row = 0;

        for (int y = 0; y < height; y++) {
            const tap_set *down = (const tap_set *)(downs + y * down_stride);
            int top = down->window.first - vertical->source_origin;
            for (next_row = imax(next_row, top); next_row < top + down->window.count; next_row++) {
                for (int tap = 0; tap < across->window.count; tap++)
                    row[tap] = ref_load(&step->src, left + tap, next_row);
                column[next_row] = apply_taps(across, row, channels);
            }
            ref_store(step, x, y, apply_taps(down, column + top, channels));
        }
    }
}
