/* What we know of a GPU from the name of its architecture. */
#pragma once

#include "kernels/backend.h"
#include "lib/roccv.h"

/* Fails, with the build option that it needs, if the module holds no code that the GPU can run. */
bool architecture_check_code(const gpu_backend *backend, const gpu_properties *gpu,
                             roccv_error *error);

/* Whether the code that the GPU would run has passed our tests on real hardware of its kind. */
bool architecture_is_tried(const gpu_backend *backend, const gpu_properties *gpu);

/* At least the size of the cache that is nearest to memory. */
size_t architecture_cache_bytes(const gpu_properties *gpu);
