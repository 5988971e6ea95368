/* The windows and weights of one axis of a resampling step, in the form that its passes take.
 *
 * A sum has terms. For f32 a term is one tap's float. For u8 it is the int16_t of two neighbouring
 * taps; Pillow's longer weights take two such limbs, summed one after the other. */
#pragma once

#include "kernels/cpu/tuned/level.h"

#define weights_lay_out LEVELED(weights_lay_out)
#define weights_compute LEVELED(weights_compute)

enum { LOW_LIMB_BITS = 11 };

/* The float of a tap beyond its window, a NaN. Zero would not do: times infinity, it is no zero. */
enum { NO_WEIGHT = -1 };

typedef struct {
    const resample_axis *axis;
    int start, size; /* the result pixels that the step makes */
    int limbs;       /* 0 for floats */
    int bits;
    int terms;          /* of each limb: enough for the longest window */
    int *first, *count; /* of each pixel's window, in the step's view */
    int32_t *values;    /* by term, then limb, then pixel */
} axis_weights;

/* Until weights_compute(), `terms` is only a bound. */
axis_weights weights_lay_out(const image_step *step, bool vertical, workspace_cursor *memory);
void weights_compute(axis_weights *weights);

/* That term of every pixel. Limb 0 is the higher. */
INLINE int32_t *weights_term(const axis_weights *weights, int term, int limb)
{
    return weights->values +
           (ptrdiff_t)(term * imax(weights->limbs, 1) + limb) * whole_blocks(weights->size);
}
