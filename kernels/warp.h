/* Where a warped pixel comes from, and how it is sampled there.
 *
 * Positions are rounded as OpenCV rounds them, to a 32nd of a pixel. Exact ones would be several
 * levels away from its results wherever the image has detail. */
#pragma once

#include "kernels/step.h"

enum { WARP_NEAREST = 1, WARP_LINEAR = 2, WARP_CUBIC = 4 }; /* the taps along each axis */

enum {
    PHASE_BITS = 5,
    PHASES = 1 << PHASE_BITS,
    AFFINE_BITS = 10,  /* of fraction, in the two terms that an affine position is the sum of */
    FARTHEST = 1 << 29 /* of positions and terms: adding two cannot overflow */
};

/* In PHASES to a pixel; for WARP_NEAREST, in pixels. */
typedef struct {
    int x, y;
} warp_position;

INLINE int warp_phase_bits(int taps)
{
    return taps == WARP_NEAREST ? 0 : PHASE_BITS;
}

/* Ties go to even. The sum's low bits are the result, which is faster than any conversion. */
INLINE int nearest_int(double value)
{
    double shifted = value + 0x1.8p52;
    int64_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    return (int)bits;
}

/* NaN is far outside. */
INLINE int nearest_position(double value)
{
    value = value > -FARTHEST ? value : -FARTHEST;
    return nearest_int(value < FARTHEST ? value : (double)FARTHEST);
}

/* An affine matrix whose terms would overflow in a result of this shape is left to the other. */
INLINE warp_kind warp_kind_of(const double *matrix, image_shape shape)
{
    double reach = 0;
    for (const double *row = matrix; row < matrix + 6; row += 3)
        reach += fabs(row[0]) * shape.width + fabs(row[1]) * shape.height + fabs(row[2]);
    bool affine = matrix[6] == 0 && matrix[7] == 0 && matrix[8] == 1;
    return affine && reach < (FARTHEST >> AFFINE_BITS) ? WARP_AFFINE : WARP_PERSPECTIVE;
}

INLINE warp_position affine_column_terms(const double *matrix, int x)
{
    warp_position terms = {nearest_int(matrix[0] * x * (1 << AFFINE_BITS)),
                           nearest_int(matrix[3] * x * (1 << AFFINE_BITS))};
    return terms;
}

INLINE warp_position affine_row_terms(const double *matrix, int y, int taps)
{
    int half = 1 << (AFFINE_BITS - 1 - warp_phase_bits(taps));
    warp_position terms = {nearest_int((matrix[1] * y + matrix[2]) * (1 << AFFINE_BITS)) + half,
                           nearest_int((matrix[4] * y + matrix[5]) * (1 << AFFINE_BITS)) + half};
    return terms;
}

INLINE warp_position affine_position(warp_position column, warp_position row, int taps)
{
    int shift = AFFINE_BITS - warp_phase_bits(taps);
    warp_position position = {(column.x + row.x) >> shift, (column.y + row.y) >> shift};
    return position;
}

INLINE warp_position perspective_position(const double *matrix, int x, int y, int taps)
{
    double depth = fma(matrix[6], (double)x, matrix[7] * y + matrix[8]);
    double scale = depth != 0 ? (1 << warp_phase_bits(taps)) / depth : 0;
    warp_position position = {
        nearest_position(fma(matrix[0], (double)x, matrix[1] * y + matrix[2]) * scale),
        nearest_position(fma(matrix[3], (double)x, matrix[4] * y + matrix[5]) * scale)};
    return position;
}

/* `entry` is the map's for pixel (x, y). Only the matrix's scales and offsets count. */
INLINE warp_position map_position(const warp_params *warp, const float *entry, int x, int y,
                                  int taps)
{
    const double *matrix = warp->matrix;
    int unit = 1 << warp_phase_bits(taps), own = warp->kind == WARP_RELATIVE_MAP ? unit : 0;
    warp_position position = {nearest_position((matrix[0] * entry[0] + matrix[2]) * unit) + x * own,
                              nearest_position((matrix[4] * entry[1] + matrix[5]) * unit) +
                                  y * own};
    return position;
}

INLINE const float *map_entry(const image_view *map, int x, int y)
{
    return (const float *)view_row(map, y) + 2 * (ptrdiff_t)x;
}

/* For pixel (x, y) of the whole result. */
INLINE warp_position warp_locate(const image_step *step, int x, int y, int taps)
{
    const double *matrix = step->warp.matrix;
    if (step->warp.kind == WARP_AFFINE)
        return affine_position(affine_column_terms(matrix, x), affine_row_terms(matrix, y, taps),
                               taps);
    if (step->warp.kind == WARP_PERSPECTIVE)
        return perspective_position(matrix, x, y, taps);
    return map_position(&step->warp, map_entry(&step->other, x, y), x, y, taps);
}

/* The first of the pixels that are sampled along one axis. */
INLINE int warp_first(int position, int taps)
{
    return (position >> warp_phase_bits(taps)) - (taps == WARP_CUBIC);
}

/* The weight of pixel warp_first() + tap. None of this rounds. */
INLINE float warp_weight(int position, int tap, int taps, border_mode border)
{
    float a = border == BORDER_PILLOW ? -1 : -0.75f; /* of the cubic */
    float t = (float)(position & (PHASES - 1)) * (1.0f / PHASES), near = tap < taps / 2 ? t : 1 - t;
    if (taps == WARP_LINEAR)
        return 1 - near;
    if (tap == 0 || tap == taps - 1)
        return a * near * (1 - near) * (1 - near);
    return fmaf(fmaf(a + 2, near, -a - 3), near * near, 1);
}

/* Whether all that is sampled is a constant border, whose value is then the result. */
INLINE bool warp_misses(image_shape source, border_mode border, warp_position position, int taps)
{
    if (border == BORDER_PILLOW) {
        int bits = warp_phase_bits(taps), half = 1 << bits >> 1;
        return (unsigned)((position.x + half) >> bits) >= (unsigned)source.width ||
               (unsigned)((position.y + half) >> bits) >= (unsigned)source.height;
    }
    int x = warp_first(position.x, taps), y = warp_first(position.y, taps);
    return border == BORDER_CONSTANT &&
           (x <= -taps || x >= source.width || y <= -taps || y >= source.height);
}

/* border_index() of one of the pixels that are sampled along an axis. */
INLINE int warp_index(int position, int tap, int taps, int size, border_mode border)
{
    return border_index(warp_first(position, taps) + tap, size,
                        border == BORDER_PILLOW ? BORDER_REPLICATE : border);
}

/* Linear sums of u8 are exact, and their halves round up. */
INLINE float warp_round(float sum, int taps, int type)
{
    return type == TYPE_U8 && taps == WARP_LINEAR ? floorf(sum + 0.5f) : round_to_type(sum, type);
}

/* One channel: rows first, by fmaf in tap order from zero. `source` is interleaved. */
INLINE float warp_sample(const image_view *source, const image_border *border,
                         warp_position position, int channel, int taps, int type)
{
    image_shape shape = source->shape;
    if (warp_misses(shape, border->mode, position, taps))
        return border->value[channel];

    int columns[WARP_CUBIC];
    for (int i = 0; i < taps; i++)
        columns[i] = warp_index(position.x, i, taps, shape.width, border->mode);
    float sum = 0;
    for (int j = 0; j < taps; j++) {
        int y = warp_index(position.y, j, taps, shape.height, border->mode);
        float across = 0;
        for (int i = 0; i < taps; i++) {
            float value = columns[i] < 0 || y < 0
                              ? border->value[channel]
                              : element_load(view_row(source, y),
                                             columns[i] * shape.channels + channel, type);
            if (taps == WARP_NEAREST)
                return value;
            across = fmaf(warp_weight(position.x, i, taps, border->mode), value, across);
        }
        sum = fmaf(warp_weight(position.y, j, taps, border->mode), across, sum);
    }
    return warp_round(sum, taps, type);
}
