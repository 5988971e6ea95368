#include "kernels/cpu/tuned/dct.h"

typedef struct {
    _Alignas(CACHE_LINE) int32_t at[JPEG_BLOCK][JPEG_BLOCK][LANES]; /* by row, column and block */
} block_group;

void dct_open(dct_quantizer *quantizer, const uint8_t steps[JPEG_COEFFICIENTS])
{
    for (int i = 0; i < JPEG_COEFFICIENTS; i++) {
        quantizer->steps[i] = steps[i];
        quantizer->reciprocals[i] = jpeg_reciprocal(steps[i]);
    }
}

INLINE void forward_row(block_group *restrict group, const uint8_t *restrict samples, int row)
{
#pragma GCC unroll 1
    for (int block = 0; block < LANES; block++) {
        int32_t v[JPEG_BLOCK];
        for (int i = 0; i < JPEG_BLOCK; i += WORD_SAMPLES)
            samples_load(v + i, samples + block * JPEG_BLOCK + i);
        for (int i = 0; i < JPEG_BLOCK; i++)
            v[i] -= 128;
        dct_forward(v, 1, true);
        for (int i = 0; i < JPEG_BLOCK; i++)
            group->at[row][i][block] = v[i];
    }
}

INLINE void distort_column(block_group *restrict group, const dct_quantizer *restrict quantizer,
                           int column)
{
#pragma GCC unroll 1
    for (int block = 0; block < LANES; block++) {
        int32_t v[JPEG_BLOCK];
        for (int i = 0; i < JPEG_BLOCK; i++)
            v[i] = group->at[i][column][block];
        dct_forward(v, 1, false);
        for (int i = 0; i < JPEG_BLOCK; i++)
            v[i] = jpeg_quantize(v[i], quantizer->steps[i * JPEG_BLOCK + column],
                                 quantizer->reciprocals[i * JPEG_BLOCK + column]);
        dct_inverse(v, 1, true);
        for (int i = 0; i < JPEG_BLOCK; i++)
            group->at[i][column][block] = v[i];
    }
}

INLINE void inverse_row(uint8_t *restrict samples, const block_group *restrict group, int row)
{
#pragma GCC unroll 1
    for (int block = 0; block < LANES; block++) {
        int32_t v[JPEG_BLOCK];
        for (int i = 0; i < JPEG_BLOCK; i++)
            v[i] = group->at[row][i][block];
        dct_inverse(v, 1, false);
        for (int i = 0; i < JPEG_BLOCK; i++)
            v[i] = jpeg_sample(v[i]);
        for (int i = 0; i < JPEG_BLOCK; i += WORD_SAMPLES)
            samples_store(samples + block * JPEG_BLOCK + i, v + i);
    }
}

void dct_distort(const dct_quantizer *quantizer, uint8_t *rows, ptrdiff_t stride, int count)
{
    for (int x = 0; x < count; x += DCT_GROUP) {
        block_group group;
        for (int row = 0; row < JPEG_BLOCK; row++)
            forward_row(&group, rows + row * stride + x, row);
        for (int column = 0; column < JPEG_BLOCK; column++)
            distort_column(&group, quantizer, column);
        for (int row = 0; row < JPEG_BLOCK; row++)
            inverse_row(rows + row * stride + x, &group, row);
    }
}
