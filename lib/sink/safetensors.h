/* A stack as a safetensors file: one tensor, under the key "images". */
#pragma once

#include "lib/base/hash.h"
#include "lib/codec/npy.h"

/* It is as long as a .npy file's, so the two differ in nothing else. */
npy_header safetensors_header(image_shape shape, uint64_t rows);

/* Its name is good until the visitor returns. */
typedef struct {
    const char *name;
    bool is_only; /* the file has no other */
    uint64_t offset, size;
    uint64_t layout;   /* a hash of its type and axes */
    roccv_array array; /* with no data; of ROCCV_NO_TYPE if it cannot be read */
    image_shape shape; /* HWC if it can be, and else CHW; zeroed if it holds no images */
    uint64_t rows;     /* of a stack; else 0 */
} safetensors_entry;

typedef bool safetensors_visitor(void *context, const safetensors_entry *tensor,
                                 roccv_error *error);

/* Visits the tensors of any such file. It fails unless they fill the file exactly. */
bool safetensors_scan(const char *path, safetensors_visitor *visit, void *context,
                      roccv_error *error);
