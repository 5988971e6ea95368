/* A stack as a safetensors file: one tensor, under the key "images". */
#pragma once

#include "lib/io/codecs/npy.h"
#include "lib/io/hash.h"

/* It is as long as a .npy file's, so the two differ in nothing else. */
npy_header safetensors_header(image_shape shape, uint64_t rows);

/* Hashes a row of a stack. `*is_expected` tells whether the file is one of `rows` such images. */
bool safetensors_hash_row(const char *path, element_type type, const int axes[3], uint64_t rows,
                          uint64_t row, bool *is_expected, content_hash *hash, roccv_error *error);
