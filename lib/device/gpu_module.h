/* Finding and loading the GPU backend. */
#pragma once

#include "kernels/backend.h"
#include "lib/base/hash.h"

/* The first module that has code for a GPU that it finds, or NULL with the reason for each. If
 * there is one, the message names the GPUs of the modules before it, or is empty. The modules lie
 * beside the program or in ../lib/roccv from it; ROCCV_GPU_MODULE names others, with colons between
 * them. */
const gpu_backend *gpu_module_load(int *device_count, roccv_error *error);

/* Of the module's file, which tells one build from another. */
bool gpu_module_hash(const gpu_backend *backend, content_hash *hash);
