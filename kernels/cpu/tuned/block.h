/* BLOCK floats held in registers: what float filters sum in. */
#pragma once

#include "kernels/cpu/tuned/level.h"
#include "kernels/cpu/tuned/vector.h"

enum { BLOCK_VECTORS = BLOCK / LANES };

typedef struct {
    float_vector part[BLOCK_VECTORS];
} float_block;

INLINE void block_clear(float_block *block)
{
    for (int i = 0; i < BLOCK_VECTORS; i++)
        block->part[i] = (float_vector){0};
}

INLINE void block_add_weighted(float_block *sum, float weight, const float *values)
{
    for (int i = 0; i < BLOCK_VECTORS; i++)
        sum->part[i] = vector_fma(vector_of_float(weight),
                                  (float_vector)vector_load(values + i * LANES), sum->part[i]);
}

INLINE void block_store_f32(void *to, const float_block *block)
{
    for (int i = 0; i < BLOCK_VECTORS; i++)
        vector_store((float *)to + i * LANES, (byte_vector)block->part[i]);
}

/* Rounds as round_to_type() does. */
INLINE void block_store_u8(uint8_t *to, const float_block *block)
{
    for (int i = 0; i < BLOCK_VECTORS; i += 4) {
        int_vector rounded[4];
        for (int j = 0; j < 4; j++)
            rounded[j] = vector_round_for_u8(block->part[i + j]);
        vector_store(to + i * LANES, vector_narrow(rounded));
    }
}
