/* Weighing the channels of u8 pixels in integers: what POINT_MATRIX and POINT_SELECT come to. */
#pragma once

#include "kernels/point.h"

typedef struct {
    int16_t weight[MAX_CHANNELS][MAX_CHANNELS]; /* by the result's channel, then the source's */
    int32_t offset[MAX_CHANNELS];
    int shift; /* 0 only where each row picks one channel or is a constant */
} byte_matrix;

/* Grey has the bits of OpenCV's weights. Other weights may be as large as 4. */
INLINE int matrix_fraction_bits(int result_channels)
{
    return result_channels == 1 ? 15 : 13;
}

INLINE bool starts_with_byte_matrix(image_shape source, const point_op *ops, int count)
{
    return count > 0 && source.type == TYPE_U8 && !source.planar &&
           (ops->code == POINT_MATRIX || ops->code == POINT_SELECT);
}

INLINE byte_matrix byte_matrix_of(const point_op *op)
{
    byte_matrix matrix;
    memset(&matrix, 0, sizeof matrix);
    matrix.shift = op->code == POINT_MATRIX ? matrix_fraction_bits(op->channels) : 0;
    float one = (float)(1 << matrix.shift);
    for (int c = 0; c < op->channels; c++) {
        if (op->code == POINT_MATRIX && c < 3) {
            for (int i = 0; i < 3; i++)
                matrix.weight[c][i] = (int16_t)(op->matrix.row[c][i] * one);
            matrix.offset[c] = (int32_t)(op->matrix.row[c][3] * one);
        } else if (op->code == POINT_SELECT && op->order[c] == SELECT_WHITE) {
            matrix.offset[c] = UINT8_MAX;
        } else {
            matrix.weight[c][op->code == POINT_SELECT ? op->order[c] : c] = (int16_t)one;
        }
    }
    return matrix;
}

INLINE uint8_t byte_matrix_apply(const byte_matrix *matrix, int c, const uint8_t *pixel)
{
    int32_t sum = matrix->offset[c];
    for (int i = 0; i < MAX_CHANNELS; i++)
        sum += matrix->weight[c][i] * pixel[i];
    return (uint8_t)iclamp(sum >> matrix->shift, 0, UINT8_MAX);
}

/* The chroma that 2x2 pixels share, from the sum of their own. */
INLINE uint32_t nv12_mean(uint32_t sum)
{
    return (sum + 2) >> 2;
}
