/* Two images into one, element by element. u8 stays in 8 or 16 bits. */
#include "kernels/cpu/tuned/kernels.h"
#include "kernels/cpu/tuned/store.h"

INLINE void combine_floats(int code, combine_params params, float *restrict to, const float *from,
                           const float *other, int count)
{
    for (int i = 0; i < count; i++)
        to[i] = combine(code, &params, from[i], other[i]);
}

static void subtract_bytes(uint8_t *restrict to, const uint8_t *from, const uint8_t *other,
                           int count)
{
    for (int i = 0; i < count; i++)
        to[i] = (from[i] > other[i] ? from[i] : other[i]) - other[i];
}

static void compare_bytes(combine_params params, uint8_t *restrict to, const uint8_t *from,
                          const uint8_t *other, int count)
{
    int16_t level = (int16_t)floorf(fclamp(params.level, -256, 255));
    uint8_t above = (uint8_t)round_to_type(params.above, TYPE_U8);
    uint8_t below = (uint8_t)round_to_type(params.below, TYPE_U8);
    for (int i = 0; i < count; i++)
        to[i] = (int16_t)(from[i] - other[i]) > level ? above : below;
}

static void combine_row(const image_step *step, void *to, const void *from, const void *other,
                        int count)
{
    bool compares = step->combine.code == COMBINE_COMPARE;
    if (step->src.shape.type == TYPE_U8 && compares)
        compare_bytes(step->combine, to, from, other, count);
    else if (step->src.shape.type == TYPE_U8)
        subtract_bytes(to, from, other, count);
    else if (compares)
        combine_floats(COMBINE_COMPARE, step->combine, to, from, other, count);
    else
        combine_floats(COMBINE_SUBTRACT, step->combine, to, from, other, count);
}

void LEVELED(combine)(const image_step *step, void *workspace)
{
    (void)workspace;
    row_store store;
    store_open(&store, step);
    piece_buffer spare;
    int width = step->dst.shape.width;
    for (int y = 0; y < step->dst.shape.height; y++)
        for (int x = 0; x < width; x += store.piece) {
            int count = imin(store.piece, width - x);
            uint8_t *to = store_target(&store, spare.bytes, x, y, count);
            combine_row(step, to, view_at(&step->src, x, y, 0), view_at(&step->other, x, y, 0),
                        count * step->src.shape.channels);
            store_row(&store, to, x, y, count);
        }
    store_close(&store);
}
