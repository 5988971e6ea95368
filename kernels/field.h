/* A smooth random field of displacements: normal numbers on a lattice, joined by cubic B-splines.
 *
 * A spline of spacing sqrt(3) * sigma is nearly a Gaussian, so this is distributed almost as
 * blurred noise is. But any pixel of it can be had alone, which boxes and points need, and it takes
 * no pass with a wide window. */
#pragma once

#include "kernels/noise.h"

enum { SPLINE_TAPS = 4 };

/* Before its gain, the field's standard deviation is the mean of a spline's squared weights. */
#define FIELD_DEVIATION (151.0 / 315)

/* Each pair is across, then down. */
typedef struct {
    uint64_t key;
    float frequency[2], phase[2]; /* from a pixel's centre to the lattice */
    float gain[2];
} field_params;

/* Returns the first of the points of the lattice that the weights are for. */
INLINE int field_weights(const field_params *field, int axis, int pixel, float *weights)
{
    float place = fmaf((float)pixel + 0.5f, field->frequency[axis], field->phase[axis]);
    float first = floorf(place), t = place - first, u = 1 - t;
    weights[0] = u * u * u * (1.0f / 6);
    weights[1] = fmaf(fmaf(0.5f, t, -1), t * t, 2.0f / 3);
    weights[2] = fmaf(fmaf(0.5f, u, -1), u * u, 2.0f / 3);
    weights[3] = t * t * t * (1.0f / 6);
    return (int)first;
}

/* One part of a column of the lattice, blended between its rows. */
INLINE float field_column(const uint64_t *row_keys, const float *down, int column, int part)
{
    float sum = 0;
    for (int j = 0; j < SPLINE_TAPS; j++)
        sum = fmaf(down[j], noise_normal(noise_bits(row_keys[j], (uint32_t)(2 * column + part))),
                   sum);
    return sum;
}

/* Writes an x and a y for each of `count` pixels from (x, y). */
INLINE void field_span(const field_params *field, int x, int y, int count, float *entries)
{
    float across[SPLINE_TAPS], down[SPLINE_TAPS], columns[2][SPLINE_TAPS] = {{0}};
    uint64_t row_keys[SPLINE_TAPS];
    int row = field_weights(field, 1, y, down), next = field_weights(field, 0, x, across);
    for (int j = 0; j < SPLINE_TAPS; j++)
        row_keys[j] = random_bits(field->key, (uint64_t)row + (uint64_t)j);

    for (int i = 0; i < count; i++) {
        for (int end = field_weights(field, 0, x + i, across) + SPLINE_TAPS; next < end; next++)
            for (int part = 0; part < 2; part++) {
                for (int tap = 1; tap < SPLINE_TAPS; tap++)
                    columns[part][tap - 1] = columns[part][tap];
                columns[part][SPLINE_TAPS - 1] = field_column(row_keys, down, next, part);
            }
        for (int part = 0; part < 2; part++) {
            float sum = 0;
            for (int tap = 0; tap < SPLINE_TAPS; tap++)
                sum = fmaf(across[tap], columns[part][tap], sum);
            entries[2 * i + part] = sum * field->gain[part];
        }
    }
}
