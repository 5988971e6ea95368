/* Histograms of oriented gradients, as scikit-image computes them. */
#pragma once

#include "kernels/element.h"

enum { MOST_HOG_CELL = 64, MOST_HOG_BINS = 36 };

typedef struct {
    int cell, bins; /* the side of a cell in pixels, and its number of orientations */
    int block;      /* the side of a block in cells */
} hog_params;

typedef struct {
    float x, y;
} hog_vector;

INLINE float hog_squared_length(hog_vector v)
{
    return fmaf(v.y, v.y, v.x * v.x);
}

/* Of the colour in which it is longest. `across` and `down` are the elements from `pixel` to its
 * neighbours, or 0 on an edge of the image. */
INLINE hog_vector hog_gradient(const uint8_t *pixel, int type, int channels, ptrdiff_t across,
                               ptrdiff_t down)
{
    hog_vector best = {0, 0};
    UNROLLED
    for (int c = 0; c < imin(channels, 3); c++) {
        hog_vector own = {
            element_load(pixel, c + across, type) - element_load(pixel, c - across, type),
            element_load(pixel, c + down, type) - element_load(pixel, c - down, type)};
        bool is_longer = c == 0 || hog_squared_length(own) > hog_squared_length(best);
        best.x = is_longer ? own.x : best.x;
        best.y = is_longer ? own.y : best.y;
    }
    return best;
}

INLINE hog_vector hog_gradient_at(const image_view *image, int type, int channels, int x, int y)
{
    bool has_sides = x > 0 && x < image->shape.width - 1;
    bool has_ends = y > 0 && y < image->shape.height - 1;
    return hog_gradient(view_row(image, y) + (ptrdiff_t)x * channels * type_size(type), type,
                        channels, has_sides ? channels : 0,
                        has_ends ? image->row_stride / type_size(type) : 0);
}

/* A gradient and its opposite are one orientation, from 0 to below 180 degrees. */
INLINE hog_vector hog_folded(hog_vector v)
{
    bool is_opposite = (v.y < 0) | ((v.y == 0) & (v.x < 0));
    hog_vector folded = {is_opposite ? -v.x : v.x, is_opposite ? -v.y : v.y};
    return folded;
}

INLINE bool hog_reaches(hog_vector folded, hog_vector direction)
{
    return folded.y * direction.x >= folded.x * direction.y;
}

/* `starts` has the direction at which each bin begins. */
INLINE int hog_bin(hog_vector gradient, const hog_vector *starts, int bins)
{
    hog_vector folded = hog_folded(gradient);
    int bin = 0;
    for (int i = 1; i < bins; i++)
        bin += hog_reaches(folded, starts[i]);
    return bin;
}

/* From the sums of a cell's columns, each of which was made from the top down. */
INLINE float hog_cell_mean(const float *columns, int cell)
{
    float sum = 0;
    for (int x = 0; x < cell; x++)
        sum += columns[x];
    return sum / (float)(cell * cell);
}

INLINE int hog_block_length(hog_params hog)
{
    return hog.block * hog.block * hog.bins;
}

/* L2-Hys: a block is scaled to a length of 1, clipped, and scaled again. */
typedef struct {
    float first, second;
} hog_scales;

INLINE float hog_normalized(float value, hog_scales scales)
{
    float scaled = value * scales.first;
    return (scaled < 0.2f ? scaled : 0.2f) * scales.second;
}

INLINE const float *hog_cells_at(const image_view *cells, hog_params hog, int x, int y)
{
    return (const float *)view_row(cells, y) + (ptrdiff_t)x * hog.bins;
}

/* Of the block whose first cell is (x, y). */
INLINE hog_scales hog_scales_of(const image_view *cells, hog_params hog, int x, int y)
{
    hog_scales scales = {1, 1};
    for (int pass = 0; pass < 2; pass++) {
        float sum = 1e-10f;
        for (int row = 0; row < hog.block; row++) {
            const float *values = hog_cells_at(cells, hog, x, y + row);
            for (int i = 0; i < hog.block * hog.bins; i++) {
                float value = pass ? hog_normalized(values[i], scales) : values[i];
                sum += value * value;
            }
        }
        scales.first = pass ? scales.first : 1 / sqrtf(sum);
        scales.second = pass ? 1 / sqrtf(sum) : 1;
    }
    return scales;
}
