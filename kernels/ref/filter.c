/* Separable filtering with constant taps, a column of the result at a time. */
#include "kernels/ref/primitives.h"

static int filtered_rows(const image_step *step)
{
    return step->dst.shape.height + step->window.height - 1;
}

size_t ref_filter_workspace(const image_step *step)
{
    return filtered_rows(step) * sizeof(ref_pixel);
}

static void accumulate(ref_pixel *sum, float weight, ref_pixel pixel)
{
    for (int c = 0; c < MAX_CHANNELS; c++)
        sum->channel[c] = fmaf(weight, pixel.channel[c], sum->channel[c]);
}

void ref_filter(const image_step *step, void *workspace)
{
    const float *across = step->constants, *down = across + step->window.width;
    ref_pixel *column = workspace;

    for (int x = 0; x < step->dst.shape.width; x++) {
        for (int y = 0; y < filtered_rows(step); y++) {
            column[y] = (ref_pixel){{0}};
            for (int tap = 0; tap < step->window.width; tap++)
                accumulate(&column[y], across[tap],
                           ref_load_bordered(step, step->x + x + tap, step->y + y));
        }
        for (int y = 0; y < step->dst.shape.height; y++) {
            ref_pixel sum = {{0}};
            for (int tap = 0; tap < step->window.height; tap++)
                accumulate(&sum, down[tap], column[y + tap]);
            ref_store(step, x, y, sum);
        }
    }
}
