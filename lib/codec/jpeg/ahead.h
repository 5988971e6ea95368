/* Huffman decoding on a second thread, ahead of the one on which libjpeg makes the pixels. A scan
 * can only be read in order, so more threads would gain little. */
#pragma once

#include "lib/codec/jpeg/entropy.h"

/* Has libjpeg read rows. It sets the trap's escape, and returns false if that is taken. */
typedef bool jpeg_row_reader(void *context);

/* Calls `read`, for a file of one scan that entropy_start() has just begun. Coefficients are given
 * only for the rows of MCUs from `first_row` to `last_row`. entropy_check_rest() can follow. */
bool jpeg_read_ahead(j_decompress_ptr jpeg, jpeg_entropy *entropy, size_t first_row,
                     size_t last_row, jpeg_row_reader *read, void *context);
