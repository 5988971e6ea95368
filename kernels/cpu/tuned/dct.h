/* A row of JPEG's blocks through the DCT, quantisation and back. Each block has a lane of its own,
 * so nothing is ever transposed. */
#pragma once

#include "kernels/cpu/tuned/row.h"

#define dct_open LEVELED(dct_open)
#define dct_distort LEVELED(dct_distort)

/* The samples of a row that are worked together. */
enum { DCT_GROUP = LANES * JPEG_BLOCK };

typedef struct {
    int32_t steps[JPEG_COEFFICIENTS], reciprocals[JPEG_COEFFICIENTS];
} dct_quantizer;

void dct_open(dct_quantizer *quantizer, const uint8_t steps[JPEG_COEFFICIENTS]);

/* Works in place on JPEG_BLOCK rows, which have room for `count` samples in whole groups. */
void dct_distort(const dct_quantizer *quantizer, uint8_t *rows, ptrdiff_t stride, int count);
