/* Loading each lane of a vector from its own place. Plain loads do it: on processors whose gather
 * instructions are slow, those take twice as long. */
#pragma once

#include "kernels/cpu/tuned/vector.h"

/* The four bytes at each offset from `base`. */
INLINE uint_vector gather_word(const uint8_t *base, const int32_t *offsets)
{
    uint32_t words[LANES];
    for (int i = 0; i < LANES; i++)
        memcpy(&words[i], base + offsets[i], sizeof *words);
    return (uint_vector)vector_load(words);
}

/* The eight bytes at each, which cost no more than four. */
INLINE void gather_two_words(uint_vector words[2], const uint8_t *base, const int32_t *offsets)
{
#ifdef X86
    /* Of each four lanes, one half has the first two and the other the rest. */
    float_vector halves[2];
    for (int i = 0; i < 2; i++) {
        long long pairs[LANES / 2];
        for (int j = 0; j < LANES / 2; j++)
            memcpy(&pairs[j], base + offsets[2 * i + j / 2 * 4 + j % 2], sizeof *pairs);
#if VECTOR_BYTES == 64
        halves[i] = (float_vector)(native_vector){pairs[0], pairs[1], pairs[2], pairs[3],
                                                  pairs[4], pairs[5], pairs[6], pairs[7]};
#else
        halves[i] = (float_vector)(native_vector){pairs[0], pairs[1], pairs[2], pairs[3]};
#endif
    }
    words[0] = (uint_vector)X86(shuffle_ps)(halves[0], halves[1], _MM_SHUFFLE(2, 0, 2, 0));
    words[1] = (uint_vector)X86(shuffle_ps)(halves[0], halves[1], _MM_SHUFFLE(3, 1, 3, 1));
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
