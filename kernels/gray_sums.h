/* The sums from which a grey picture's mean, contrast and sharpness follow. */
#pragma once

#include "kernels/image.h"

typedef struct {
    int64_t levels, squares;
    int64_t laplacians, laplacian_squares;
    int64_t clipped; /* pixels that are black or white */
} gray_sums;

/* The same of at most MOST_GRAY_SPAN pixels. */
typedef struct {
    int32_t levels, squares, laplacians, laplacian_squares, clipped;
} gray_span_sums;

enum { MOST_GRAY_SPAN = 2048 };

/* `around` is the sum of the pixel's four neighbours. */
INLINE void gray_span_add(gray_span_sums *sums, int16_t level, int16_t around)
{
    int16_t laplacian = (int16_t)(around - 4 * level);
    sums->levels += level;
    sums->squares += level * level;
    sums->laplacians += laplacian;
    sums->laplacian_squares += laplacian * laplacian;
    sums->clipped += (uint8_t)(level + 1) < 2;
}

/* Of a place that is at most one beyond either end. */
INLINE int gray_neighbour(int place, int size)
{
    return place < 0 ? imin(1, size - 1) : place == size ? imax(size - 2, 0) : place;
}

INLINE void gray_span_add_at(gray_span_sums *sums, const image_view *image, int x, int y)
{
    int width = image->shape.width, height = image->shape.height;
    const uint8_t *row = view_row(image, y);
    gray_span_add(sums, row[x],
                  (int16_t)(row[gray_neighbour(x - 1, width)] + row[gray_neighbour(x + 1, width)] +
                            view_row(image, gray_neighbour(y - 1, height))[x] +
                            view_row(image, gray_neighbour(y + 1, height))[x]));
}

INLINE void gray_sums_add(gray_sums *all, gray_span_sums span)
{
    all->levels += span.levels;
    all->squares += span.squares;
    all->laplacians += span.laplacians;
    all->laplacian_squares += span.laplacian_squares;
    all->clipped += span.clipped;
}
