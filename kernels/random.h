/* Counter-based random numbers: the nth number of a stream needs none of those before it. */
#pragma once

#include "kernels/portable.h"

/* Number `counter` of the stream `key`, by SplitMix64. It also serves as the key of a substream. */
INLINE uint64_t random_bits(uint64_t key, uint64_t counter)
{
    uint64_t z = key + (counter + 1) * 0x9e3779b97f4a7c15u;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u;
    z = (z ^ z >> 27) * 0x94d049bb133111ebu;
    return z ^ z >> 31;
}

/* Uniform in [0, 1). */
INLINE float random_unit(uint64_t bits)
{
    return (float)(uint32_t)(bits >> 40) * 0x1p-24f;
}

/* Uniform in 0..count - 1. */
INLINE int random_below(uint64_t bits, int count)
{
    return (int)((bits >> 32) * (uint64_t)count >> 32);
}
