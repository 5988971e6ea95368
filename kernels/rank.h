/* What the window primitives that are not weighted sums make of their values. */
#pragma once

#include "kernels/portable.h"

/* The mean of a window of u8, halves rounding up. The sum stays below 2^24. */
INLINE uint32_t box_mean(uint32_t sum, uint32_t area)
{
    return (sum + area / 2) / area;
}

/* Ends each float minimum, maximum and median. Processors disagree on which of -0 and +0 is the
 * smaller, so both come out as +0. */
INLINE float rank_result(float value)
{
    return value + 0.0f;
}
