/* What the median's kernels share. */
#pragma once

#include "kernels/hip/strips.h"

#define MEDIAN_LANES uint32_t
#include "kernels/median_network.h"

/* A lane is a pair of bytes, or a float's bits. */
INLINE uint32_t median_min(uint32_t a, uint32_t b, int type)
{
    return type == TYPE_U8 ? pair_extreme<false>(a, b)
                           : float_bits(fminf(bits_float(a), bits_float(b)));
}

INLINE uint32_t median_max(uint32_t a, uint32_t b, int type)
{
    return type == TYPE_U8 ? pair_extreme<true>(a, b)
                           : float_bits(fmaxf(bits_float(a), bits_float(b)));
}

/* For plan_median(). Each returns whether it takes the job; the second is for floats. */
bool plan_median_by_fours(gpu_job *job);
bool plan_median_by_ranks(gpu_job *job);
