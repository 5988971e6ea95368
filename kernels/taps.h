/* Which source pixels make a resampled one, and with what weights.
 *
 * This is the arithmetic of torchvision and Pillow, operation for operation: doubles, normalised
 * by a division, then rounded to fixed point for u8. Reordering any of it changes bytes. */
#pragma once

#include "kernels/elementary.h"

typedef enum {
    FILTER_NEAREST,
    FILTER_LINEAR,
    FILTER_CUBIC,
    FILTER_LANCZOS,
    FILTER_BOX,
    FILTER_GAUSSIAN,
    FILTER_CUBIC_OPENCV /* a = -0.75, and edges replicated where the others cut their window */
} resample_filter;

typedef struct {
    double start, scale;          /* result pixel i is centred at start + (i + 0.5) * scale */
    int source_size, result_size; /* of the whole images, whatever part a step computes */
    int source_origin;            /* where in the whole source the step's view begins */
    uint8_t filter;               /* a resample_filter */
    bool antialias;               /* widen the filter when shrinking */
} resample_axis;

/* The source pixels of one result pixel, in the whole source. Neither end ever moves backwards. */
typedef struct {
    int first, count;
    double center;
} tap_window;

enum { PILLOW_WEIGHT_BITS = 22 };

/* Not lround(), which differs for negative values and just below a half. */
INLINE int half_up(double value)
{
    double raised = value + 0.5;
    return (int)raised;
}

INLINE double axis_stretch(const resample_axis *axis)
{
    return axis->antialias && axis->scale > 1 ? axis->scale : 1;
}

INLINE double axis_support(const resample_axis *axis)
{
    switch (axis->filter) {
    case FILTER_BOX: return 0.5 * axis_stretch(axis);
    case FILTER_LINEAR: return axis_stretch(axis);
    case FILTER_LANCZOS: return 3 * axis_stretch(axis);
    default: return 2 * axis_stretch(axis);
    }
}

/* No window of this axis has more taps. The margin covers rounding at the window's two ends. */
INLINE int axis_max_taps(const resample_axis *axis)
{
    if (axis->filter == FILTER_NEAREST)
        return 1;
    double width = 2 * axis_support(axis);
    bool exact = axis->start == 0 && axis->scale == (int)axis->scale && width == (int)width;
    return imin((int)(width + 1e-6) + !exact, axis->source_size);
}

INLINE tap_window axis_window(const resample_axis *axis, int index)
{
    double center = axis->start + (index + 0.5) * axis->scale, support = axis_support(axis);
    int first = half_up(center - support), end = half_up(center + support);
    if (axis->filter == FILTER_NEAREST) {
        /* In float, which breaks ties as torchvision does. */
        float scale = (float)axis->source_size / (float)axis->result_size;
        first = (int)(((float)index + 0.5f) * scale);
        end = first + 1;
    }
    first = iclamp(first, 0, axis->source_size - 1);
    tap_window window = {first, iclamp(end, first + 1, axis->source_size) - first, center};
    return window;
}

INLINE double keys_cubic(double x, double a)
{
    if (x < 1)
        return ((a + 2) * x - (a + 3)) * x * x + 1;
    return x < 2 ? (((x - 5) * x + 8) * x - 4) * a : 0;
}

INLINE double sinc(double x)
{
    double ratio = portable_sinpi(x) / (x * PI);
    return x == 0 ? 1 : ratio;
}

/* Here and in sinc() the choice comes last, so that a loop of them has no branch, and vectorises.
 */
INLINE double lanczos(double x)
{
    double lobes = sinc(x) * sinc(x / 3);
    return x < 3 ? lobes : 0;
}

INLINE double filter_response(int filter, double offset)
{
    double x = fabs(offset);
    switch (filter) {
    case FILTER_LINEAR: return x < 1 ? 1 - x : 0;
    case FILTER_CUBIC: return keys_cubic(x, -0.5);
    case FILTER_CUBIC_OPENCV: return keys_cubic(x, -0.75);
    case FILTER_LANCZOS: return lanczos(x);
    case FILTER_BOX: return offset > -0.5 && offset <= 0.5;
    case FILTER_GAUSSIAN: return portable_exp(-2 * x * x);
    default: return 1;
    }
}

/* The weight of tap 0..count - 1 before normalising. `filter` is the axis's, given apart so that a
 * caller can make it a constant. */
INLINE double tap_response(int filter, const resample_axis *axis, tap_window window, int tap)
{
    int position = window.first + tap;
    double offset = (position - window.center + 0.5) * (1 / axis_stretch(axis));
    double response = filter_response(filter, offset);
    for (int beyond = 1; filter == FILTER_CUBIC_OPENCV && beyond <= 2; beyond++) {
        response += position == 0 ? filter_response(filter, offset - beyond) : 0;
        response +=
            position == axis->source_size - 1 ? filter_response(filter, offset + beyond) : 0;
    }
    return response;
}

/* A tap's weight is its response divided by this. */
INLINE double window_total(int filter, const resample_axis *axis, tap_window window)
{
    double total = 0;
    for (int tap = 0; tap < window.count; tap++)
        total += tap_response(filter, axis, window, tap);
    return total != 0 ? total : 1;
}

INLINE double window_largest_weight(int filter, const resample_axis *axis, tap_window window)
{
    double largest = 0;
    for (int tap = 0; tap < window.count; tap++) {
        double response = tap_response(filter, axis, window, tap);
        largest = response > largest ? response : largest;
    }
    return largest / window_total(filter, axis, window);
}

/* The most fraction bits with which the largest weight of a whole axis fits an int16_t. */
INLINE int short_weight_bits(double largest_weight)
{
    int bits = 0;
    while (bits < PILLOW_WEIGHT_BITS && half_up(largest_weight * (2 << bits)) <= INT16_MAX)
        bits++;
    return bits;
}

INLINE int32_t fixed_weight(double weight, int bits)
{
    return (int32_t)(weight * (1 << bits) + (weight < 0 ? -0.5 : 0.5));
}

/* The end of each u8 pass. */
INLINE int fixed_sum_to_u8(int32_t sum, int bits)
{
    return iclamp((sum + (1 << (bits - 1))) >> bits, 0, 255);
}
