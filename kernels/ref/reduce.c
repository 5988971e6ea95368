/* Reductions. They add atomically, because the strips of one image may run at the same time. */
#include "kernels/ref/primitives.h"

void ref_luma_sum(const image_step *step, void *workspace)
{
    (void)workspace;
    image_shape shape = step->src.shape;
    int64_t sum = 0;
    for (int y = 0; y < shape.height; y++)
        for (int x = 0; x < shape.width; x++) {
            ref_pixel pixel = ref_load(&step->src, x, y);
            const float *v = pixel.channel;
            float luma = shape.channels == 1 ? v[0] : color_luma(v[0], v[1], v[2], shape.type);
            sum += color_luma_units(luma, step->luma_scale);
        }
    __atomic_fetch_add((int64_t *)step->counters, sum, __ATOMIC_RELAXED);
}

static void raise_to(uint32_t *counter, uint32_t key)
{
    uint32_t seen = 0;
    while (seen < key && !__atomic_compare_exchange_n(counter, &seen, key, true, __ATOMIC_RELAXED,
                                                      __ATOMIC_RELAXED))
        continue;
}

void ref_widen_range(const image_step *step, int channel, float low, float high)
{
    channel_range *range = (channel_range *)step->counters + channel;
    raise_to(&range->low, range_key(-low));
    raise_to(&range->high, range_key(high));
}

void ref_range(const image_step *step, void *workspace)
{
    (void)workspace;
    for (int c = 0; c < step->src.shape.channels; c++) {
        float low = INFINITY, high = -INFINITY;
        for (int y = 0; y < step->src.shape.height; y++)
            for (int x = 0; x < step->src.shape.width; x++) {
                float value = view_load(&step->src, x, y, c);
                low = value < low ? value : low;
                high = value > high ? value : high;
            }
        ref_widen_range(step, c, low, high);
    }
}

void ref_gray_sums(const image_step *step, void *workspace)
{
    (void)workspace;
    for (int y = 0; y < step->src.shape.height; y++)
        for (int x = 0; x < step->src.shape.width; x++) {
            gray_span_sums own = {0};
            gray_span_add_at(&own, &step->src, x, y);
            gray_sums_add(step->counters, own);
        }
}
