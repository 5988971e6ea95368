/* Two images into one, element by element. */
#include "kernels/cpu/tuned/kernels.h"
#include "kernels/cpu/tuned/store.h"

/* combine() of each element in `bytes`. u8 stays in integers. */
INLINE void combine_span(int code, int type, combine_params params, void *restrict to,
                         const uint8_t *from, const uint8_t *other, int bytes)
{
    if (type == TYPE_F32) {
        int count = bytes / type_size(type);
        /* Unrolled, it would not be vectorised. */
#pragma GCC unroll 1
        for (int i = 0; i < count; i++)
            element_store(
                to, i, type,
                combine(code, &params, element_load(from, i, type), element_load(other, i, type)));
        return;
    }
    byte_comparison comparison = byte_comparison_of(&params);
    for (int i = 0; i < bytes; i++)
        if (code == COMBINE_COMPARE)
            ((uint8_t *)to)[i] = compare_bytes(comparison, from[i], other[i]);
        else
            ((uint8_t *)to)[i] = (from[i] > other[i] ? from[i] : other[i]) - other[i];
}

INLINE void combine_rows(row_store *store, int code, int type)
{
    const image_step *step = store->step;
    combine_params params = step->combine;
    int width = step->dst.shape.width, pixel_bytes = shape_pixel_bytes(step->src.shape);
    piece_buffer spare;
    for (int y = 0; y < step->dst.shape.height; y++)
        for (int x = 0; x < width; x += store->piece) {
            int count = imin(store->piece, width - x), bytes = count * pixel_bytes;
            const uint8_t *from = view_at(&step->src, x, y, 0),
                          *other = view_at(&step->other, x, y, 0);
            uint8_t *to = store->plain ? view_at(&step->dst, x, y, 0) : spare.bytes;
            if (store->plain && store->streams && ((uintptr_t)to | bytes) % VECTOR_BYTES == 0)
                for (int i = 0; i < bytes; i += VECTOR_BYTES) {
                    float made[LANES];
                    combine_span(code, type, params, made, from + i, other + i, VECTOR_BYTES);
                    vector_stream(to + i, vector_load(made));
                }
            else
                combine_span(code, type, params, to, from, other, bytes);
            store_row(store, to, x, y, count);
        }
}

void LEVELED(combine)(const image_step *step, void *workspace)
{
    (void)workspace;
    row_store store;
    store_open(&store, step);
    bool is_u8 = step->src.shape.type == TYPE_U8, compares = step->combine.code == COMBINE_COMPARE;
    if (is_u8 && compares)
        combine_rows(&store, COMBINE_COMPARE, TYPE_U8);
    else if (is_u8)
        combine_rows(&store, COMBINE_SUBTRACT, TYPE_U8);
    else if (compares)
        combine_rows(&store, COMBINE_COMPARE, TYPE_F32);
    else
        combine_rows(&store, COMBINE_SUBTRACT, TYPE_F32);
    store_close(&store);
}
