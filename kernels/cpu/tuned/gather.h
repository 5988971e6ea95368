/* Loading each lane of a vector from its own place. */
#pragma once

#include "kernels/cpu/tuned/vector.h"

/* The four bytes at each offset from `base`. */
INLINE uint_vector gather_word(const uint8_t *base, const int32_t *offsets)
{
#if VECTOR_BYTES == 64
    return (uint_vector)_mm512_i32gather_epi32((__m512i)vector_load(offsets), base, 1);
#elif VECTOR_BYTES == 32
    return (uint_vector)_mm256_i32gather_epi32((const int *)base, (__m256i)vector_load(offsets), 1);
#else
    uint32_t words[LANES];
    for (int i = 0; i < LANES; i++)
        memcpy(&words[i], base + offsets[i], sizeof *words);
    return (uint_vector)vector_load(words);
#endif
}

/* The eight bytes at each, which cost no more than four. */
INLINE void gather_two_words(uint_vector words[2], const uint8_t *base, const int32_t *offsets)
{
#if VECTOR_BYTES == 64
    __m512i low = _mm512_i32gather_epi64(_mm256_loadu_si256((const __m256i *)offsets), base, 1);
    __m512i high =
        _mm512_i32gather_epi64(_mm256_loadu_si256((const __m256i *)offsets + 1), base, 1);
    int_vector even = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
    for (int i = 0; i < 2; i++)
        words[i] = (uint_vector)_mm512_permutex2var_epi32(low, (__m512i)(even + i), high);
#else
    words[0] = gather_word(base, offsets);
    words[1] = gather_word(base + 4, offsets);
#endif
}

INLINE void gather_words(uint_vector *words, int count, const uint8_t *base, const int32_t *offsets)
{
    for (int i = 0; i + 1 < count; i += 2)
        gather_two_words(words + i, base + 4 * i, offsets);
    if (count % 2)
        words[count - 1] = gather_word(base + 4 * (count - 1), offsets);
}
