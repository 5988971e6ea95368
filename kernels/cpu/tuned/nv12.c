/* Between three channels and NV12, a piece of a row at a time. */
#include "kernels/cpu/tuned/kernels.h"
#include "kernels/cpu/tuned/matrix.h"
#include "kernels/cpu/tuned/store.h"

/* A word of `top` or `bottom` is two pixels' chroma. Its two kinds are summed side by side. */
static void share_chroma(uint8_t *restrict to, const uint32_t *top, const uint32_t *bottom,
                         int pairs)
{
    for (int i = 0; i < pairs; i++) {
        uint32_t first = (top[i] & 0xff00ff) + (bottom[i] & 0xff00ff);
        uint32_t second = (top[i] >> 8 & 0xff00ff) + (bottom[i] >> 8 & 0xff00ff);
        uint16_t means = (uint16_t)(nv12_mean((first & 0xffff) + (first >> 16)) |
                                    nv12_mean((second & 0xffff) + (second >> 16)) << 8);
        memcpy(to + 2 * i, &means, sizeof means);
    }
}

static void make_chroma(const row_matrix *chroma, uint8_t *to, const image_view *src, int top)
{
    _Alignas(CACHE_LINE) uint32_t own[2][PIECE_BYTES / 2];
    for (int x = 0; x < src->shape.width; x += PIECE_BYTES) {
        int count = imin(PIECE_BYTES, src->shape.width - x);
        for (int i = 0; i < 2; i++)
            matrix_row(chroma, (uint8_t *)own[i], view_at(src, x, top + i, 0), count);
        share_chroma(to + x, own[0], own[1], count / 2);
    }
}

/* Row y of the whole result, or NULL if that is another strip's. */
static uint8_t *row_in_strip(const image_step *step, int y)
{
    y -= step->y;
    return y >= 0 && y < step->dst.shape.height ? view_row(&step->dst, y) : NULL;
}

/* In the order of the source, so that chroma finds its rows in the cache. */
void LEVELED(to_nv12)(const image_step *step, void *workspace)
{
    (void)workspace;
    const image_view *src = &step->src;
    row_matrix luma, chroma;
    matrix_open(&luma, &step->matrix, 3, 0, 1);
    matrix_open(&chroma, &step->matrix, 3, 1, 2);
    for (int y = 0; y < src->shape.height; y++) {
        uint8_t *own = row_in_strip(step, y),
                *shared = row_in_strip(step, src->shape.height + y / 2);
        if (own)
            matrix_row(&luma, own, view_row(src, y), src->shape.width);
        if (shared && y % 2)
            make_chroma(&chroma, shared, src, y - 1);
    }
}

/* Makes pixels of four bytes, the last of them zero. */
static void repeat_chroma(uint32_t *restrict to, const uint8_t *luma, const uint8_t *chroma,
                          int pairs)
{
    for (int i = 0; i < pairs; i++) {
        uint16_t own, shared;
        memcpy(&own, luma + 2 * i, sizeof own);
        memcpy(&shared, chroma + 2 * i, sizeof shared);
        to[2 * i] = (uint32_t)shared << 8 | (own & 255);
        to[2 * i + 1] = (uint32_t)shared << 8 | own >> 8;
    }
}

void LEVELED(from_nv12)(const image_step *step, void *workspace)
{
    (void)workspace;
    int width = step->dst.shape.width, height = step->src.shape.height / 3 * 2;
    row_matrix rows;
    matrix_open(&rows, &step->matrix, MAX_CHANNELS, 0, 3);
    image_step made = *step;
    made.src.shape = step->dst.shape;
    row_store store;
    store_open(&store, &made);
    _Alignas(CACHE_LINE) uint32_t pixels[PIECE_BYTES];
    piece_buffer spare;
    for (int j = 0, y = step->y; j < step->dst.shape.height; j++, y++)
        for (int x = 0; x < width; x += PIECE_BYTES) {
            int count = imin(PIECE_BYTES, width - x);
            repeat_chroma(pixels, view_at(&step->src, x, y, 0),
                          view_at(&step->src, x, height + y / 2, 0), count / 2);
            uint8_t *target = store_target(&store, spare.bytes, x, j, count);
            matrix_row(&rows, target, (const uint8_t *)pixels, count);
            store_row(&store, target, x, j, count);
        }
    store_close(&store);
}
