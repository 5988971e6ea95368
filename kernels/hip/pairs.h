/* Pairs: two bytes, two apart in a row, in the halves of a word. GPUs add and compare such halves
 * in one instruction, which they cannot do for single bytes. */
#pragma once

#include "kernels/hip/bytes.h"

/* For adding: bytes `index` and `index` + 2, as two uint16_t. */
DEVICE uint32_t low_pair(const uint32_t *words, int index)
{
    auto within = [&](int word) { return __byte_perm(words[word], 0, 0x4240 + index % 2 * 0x101); };
    return index % 4 < 2 ? within(index / 4)
                         : __byte_perm(within(index / 4), within(index / 4 + 1), 0x5432);
}

/* For comparing: the same bytes, each above a byte of garbage that can only break ties. */
DEVICE uint32_t high_pair(const uint32_t *words, int index)
{
    uint32_t first = words[index / 4], second = words[(index + 2) / 4];
    return index % 4 == 1 ? first : __byte_perm(first, second, 0x2200 + index % 4 * 0x1111);
}

/* The word whose high pairs these are. */
DEVICE uint32_t join_high_pairs(uint32_t even, uint32_t odd)
{
    return __byte_perm(even, odd, 0x7351);
}

template <bool GREATER> INLINE uint32_t pair_extreme(uint32_t a, uint32_t b)
{
#ifdef __CUDA_ARCH__
    return GREATER ? __vmaxu2(a, b) : __vminu2(a, b);
#else
    typedef uint16_t halves __attribute__((vector_size(4)));
    halves x = (halves)a, y = (halves)b;
    return (uint32_t)((GREATER ? x > y : x < y) ? x : y);
#endif
}

/* compare_bytes() of each of four. */
DEVICE uint32_t compare_words(byte_comparison by, uint32_t x, uint32_t other)
{
    uint32_t bias = (uint32_t)(0x7fff - by.level) * 0x10001;
    auto above_in_top_bits = [&](int index) {
        return low_pair(&x, index) + bias - low_pair(&other, index);
    };
    uint32_t above = join_high_pairs(above_in_top_bits(0), above_in_top_bits(1)) >> 7 & 0x01010101;
    return by.below * 0x01010101u + above * (uint32_t)(by.above - by.below);
}
