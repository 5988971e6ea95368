/* A row of JPEG's blocks through the DCT, quantisation and back. Each block has a lane of its own,
 * so nothing is ever transposed. */
#pragma once

#include "kernels/cpu/tuned/row.h"

#define dct_open LEVELED(dct_open)
#define dct_distort LEVELED(dct_distort)

/* The samples of a row that are worked together. */
enum { DCT_GROUP = LANES * JPEG_BLOCK };

/* Samples move as whole words, which keeps them in their lane where bytes would be shuffled. */
enum { WORD_SAMPLES = sizeof(uint32_t) };
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the first sample is the lowest byte");

INLINE void samples_load(int32_t samples[WORD_SAMPLES], const uint8_t *from)
{
    uint32_t word;
    memcpy(&word, from, sizeof word);
    for (int i = 0; i < WORD_SAMPLES; i++)
        samples[i] = (int32_t)(word >> 8 * i & 255);
}

INLINE void samples_store(uint8_t *to, const int32_t samples[WORD_SAMPLES])
{
    uint32_t word = 0;
    for (int i = 0; i < WORD_SAMPLES; i++)
        word |= (uint32_t)samples[i] << 8 * i;
    memcpy(to, &word, sizeof word);
}

typedef struct {
    int32_t steps[JPEG_COEFFICIENTS], reciprocals[JPEG_COEFFICIENTS];
} dct_quantizer;

void dct_open(dct_quantizer *quantizer, const uint8_t steps[JPEG_COEFFICIENTS]);

/* Works in place on JPEG_BLOCK rows, which have room for `count` samples in whole groups. */
void dct_distort(const dct_quantizer *quantizer, uint8_t *rows, ptrdiff_t stride, int count);
