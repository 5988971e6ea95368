/* A byte_matrix over interleaved pixels, which are never split into planes. */
#pragma once

#include "kernels/cpu/tuned/level.h"
#include "kernels/cpu/tuned/vector.h"

#define matrix_open LEVELED(matrix_open)
#define matrix_row LEVELED(matrix_row)

typedef struct {
    int from_channels, to_channels, shift;
    /* These give each pixel a lane, with two of its channels as int16_t. */
    byte_vector pair_picks[2];
    int_vector weights[MAX_CHANNELS][2], offsets[MAX_CHANNELS];
    /* These interleave the packed sums, or with no shift, pick the result from the source. */
    byte_vector result_picks, constants;
} row_matrix;

/* For `to_channels` rows of the matrix, from `first_row`. */
void matrix_open(row_matrix *rows, const byte_matrix *matrix, int from_channels, int first_row,
                 int to_channels);

/* Any `count` will do. */
void matrix_row(const row_matrix *rows, uint8_t *to, const uint8_t *from, int count);
