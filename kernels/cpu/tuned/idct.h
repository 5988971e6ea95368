/* From a JPEG's coefficients to its samples, with a block in each part of a vector. */
#pragma once

#include "kernels/cpu/codecs.h"
#include "kernels/cpu/tuned/level.h"
#include "kernels/cpu/tuned/vector.h"

#define idct_open LEVELED(idct_open)
#define idct_row LEVELED(idct_row)

/* By jpeg_slot(). A coefficient is held within its limits, so that its product cannot wrap. */
typedef struct {
    _Alignas(CACHE_LINE) int16_t steps[JPEG_COEFFICIENTS];
    int16_t most[JPEG_COEFFICIENTS], least[JPEG_COEFFICIENTS];
    int16_t weights[4][4][2]; /* of each pair of inputs, in each of the first four outputs */
} idct_steps;

void idct_open(idct_steps *steps, const uint16_t zigzag[JPEG_COEFFICIENTS]);

/* The blocks of a component that lie side by side in the image: `across` from each MCU. */
typedef struct {
    const int16_t *first;
    int count, across, mcu_blocks;
} block_row;

/* Writes JPEG_BLOCK rows, which have room for whole groups of PARTS. Returns whether every
 * sample was within JPEG_SAMPLE_LIMIT before it was clamped. */
bool idct_row(const idct_steps *steps, block_row blocks, uint8_t *rows, ptrdiff_t stride);
