/* A four-dimensional .npy file, whose rows are inputs. */
#pragma once

#include "lib/base/buffer.h"

/* 0 for any other file. An unsound batch is then one input, which fails once and says why. */
uint32_t npy_batch_rows(const char *path);

/* Replaces `file` with the .npy file that one row of a batch would be on its own. */
bool npy_load_row(const char *path, uint32_t row, byte_buffer *file, roccv_error *error);
