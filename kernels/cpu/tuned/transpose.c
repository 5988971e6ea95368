/* Transposing, in tiles whose rows stay in the first cache on both sides. */
#include "kernels/cpu/tuned/kernels.h"

enum { TILE = 64, LINE_BYTES = 16 };

/* One row of a square that is transposed in registers. */
typedef uint8_t line_of_bytes __attribute__((vector_size(LINE_BYTES)));
typedef uint32_t line_of_words __attribute__((vector_size(LINE_BYTES)));

/* Interleaves the first or the second halves of two lines. */
INLINE line_of_bytes zip(line_of_bytes a, line_of_bytes b, int half, int size)
{
    line_of_words x = (line_of_words)a, y = (line_of_words)b;
    int i = half * LINE_BYTES / 2 / size;
    if (size == 4)
        return (line_of_bytes)(line_of_words){x[i], y[i], x[i + 1], y[i + 1]};
    return (line_of_bytes){a[i],     b[i],     a[i + 1], b[i + 1], a[i + 2], b[i + 2],
                           a[i + 3], b[i + 3], a[i + 4], b[i + 4], a[i + 5], b[i + 5],
                           a[i + 6], b[i + 6], a[i + 7], b[i + 7]};
}

/* A perfect shuffle of the lines, once for each bit of their number, is a transposition. */
INLINE void transpose_square(uint8_t *to, ptrdiff_t to_stride, const uint8_t *from,
                             ptrdiff_t from_stride, int size)
{
    int side = LINE_BYTES / size;
    line_of_bytes lines[LINE_BYTES], zipped[LINE_BYTES];
    for (int i = 0; i < side; i++)
        memcpy(&lines[i], from + i * from_stride, LINE_BYTES);
    for (int bit = 1; bit < side; bit *= 2) {
        for (int i = 0; i < side / 2; i++) {
            zipped[2 * i] = zip(lines[i], lines[side / 2 + i], 0, size);
            zipped[2 * i + 1] = zip(lines[i], lines[side / 2 + i], 1, size);
        }
        for (int i = 0; i < side; i++)
            lines[i] = zipped[i];
    }
    for (int i = 0; i < side; i++)
        memcpy(to + i * to_stride, &lines[i], LINE_BYTES);
}

/* Moves `moved` bytes for each pixel, which may be more than its `size`. */
INLINE void transpose_pixels(uint8_t *to, ptrdiff_t to_stride, const uint8_t *from,
                             ptrdiff_t from_stride, int width, int height, int size, size_t moved)
{
    for (ptrdiff_t y = 0; y < height; y++) {
        /* A row of the next tile, on each side, which the processor could not guess. */
        prefetch(to + y * to_stride + TILE * size, (size_t)TILE * size);
        prefetch(from + (TILE + y) * from_stride, (size_t)TILE * size);
#pragma GCC unroll 8
        for (ptrdiff_t x = 0; x < width; x++)
            memcpy(to + y * to_stride + x * size, from + y * size + x * from_stride, moved);
    }
}

INLINE void transpose_tile(const image_step *step, int left, int top, int size)
{
    ptrdiff_t to_stride = step->dst.row_stride, from_stride = step->src.row_stride;
    uint8_t *to = view_at(&step->dst, left, top, 0);
    const uint8_t *from = view_at(&step->src, top, left, 0);
    int width = imin(TILE, step->dst.shape.width - left);
    int height = imin(TILE, step->dst.shape.height - top);
    bool is_inner = left + TILE < step->dst.shape.width && top + TILE < step->dst.shape.height;

    int side = LINE_BYTES / size;
    if ((size == 1 || size == 4) && width % side == 0 && height % side == 0) {
        for (int y = 0; y < height; y += side)
            for (int x = 0; x < width; x += side)
                transpose_square(to + y * to_stride + x * size, to_stride,
                                 from + x * from_stride + y * size, from_stride, size);
    } else if ((size == 3 || size == 12) && is_inner) {
        /* One move for a pixel, not two. The next pixel overwrites the excess. */
        transpose_pixels(to, to_stride, from, from_stride, TILE, TILE, size, size / 3 * 4);
    } else {
        transpose_pixels(to, to_stride, from, from_stride, width, height, size, size);
    }
}

void LEVELED(transpose)(const image_step *step, void *workspace)
{
    (void)workspace;
    int size = shape_pixel_bytes(step->src.shape);
    for (int top = 0; top < step->dst.shape.height; top += TILE)
        for (int left = 0; left < step->dst.shape.width; left += TILE)
            switch (size) {
            case 1: transpose_tile(step, left, top, 1); break;
            case 3: transpose_tile(step, left, top, 3); break;
            case 4: transpose_tile(step, left, top, 4); break;
            case 12: transpose_tile(step, left, top, 12); break;
            case 16: transpose_tile(step, left, top, 16); break;
            default: transpose_tile(step, left, top, size); break;
            }
}
