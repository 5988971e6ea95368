/* The mean, the median and the extremes of a window. */
#include "kernels/ref/primitives.h"

/* Gathers one channel of the window of dst(x, y), where its element is set, and counts them. */
static int gather(const image_step *step, int x, int y, int channel, float *values)
{
    const uint8_t *element = step->constants;
    int count = 0;
    for (int j = 0; j < step->window.height; j++)
        for (int i = 0; i < step->window.width; i++)
            if (!step->constant_bytes || element[j * step->window.width + i])
                values[count++] = ref_load_element(step, step->x + x + i, step->y + y + j, channel);
    return count;
}

static float box_result(const float *values, const image_step *step)
{
    const window_params *window = &step->window;
    uint32_t sum = 0, area = (uint32_t)(window->width * window->height);
    for (uint32_t i = 0; i < area; i++)
        sum += (uint32_t)values[i];
    float mean = area ? (float)box_mean(sum, area) : 0;
    if (!step->box.compares)
        return mean;
    float middle = values[window->height / 2 * window->width + window->width / 2];
    return combine(COMBINE_COMPARE, &step->box.comparison, middle, mean);
}

static float extreme_of(const float *values, int count, bool greatest)
{
    float extreme = values[0];
    for (int i = 1; i < count; i++)
        if (greatest ? values[i] > extreme : values[i] < extreme)
            extreme = values[i];
    return extreme;
}

/* Hoare's selection: partitions again and again, keeping the side that holds the middle. */
static float median_of(float *values, int count)
{
    int middle = count / 2;
    for (int low = 0, high = count - 1; low < high;) {
        float pivot = values[middle];
        int i = low, j = high;
        while (i <= j) {
            while (values[i] < pivot)
                i++;
            while (pivot < values[j])
                j--;
            if (i <= j) {
                float swapped = values[i];
                values[i++] = values[j];
                values[j--] = swapped;
            }
        }
        low = j < middle ? i : low;
        high = middle < i ? j : high;
    }
    return values[middle];
}

size_t ref_window_workspace(const image_step *step)
{
    return (size_t)step->window.width * step->window.height * sizeof(float);
}

void ref_window(const image_step *step, void *workspace)
{
    float *values = workspace;
    for (int y = 0; y < step->dst.shape.height; y++)
        for (int x = 0; x < step->dst.shape.width; x++) {
            ref_pixel pixel = {{0}};
            for (int c = 0; c < step->src.shape.channels; c++) {
                int count = gather(step, x, y, c, values);
                pixel.channel[c] = rank_result(
                    step->primitive == PRIMITIVE_BOX ? box_result(values, step)
                    : step->primitive == PRIMITIVE_MEDIAN
                        ? median_of(values, count)
                        : extreme_of(values, count, step->primitive == PRIMITIVE_DILATE));
            }
            ref_store(step, x, y, pixel);
        }
}
