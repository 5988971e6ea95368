/* Finding and loading the GPU backend. */
#pragma once

#include "kernels/backend.h"
#include "lib/roccv.h"

/* The first module that finds a GPU, or NULL with the reason for each that doesn't. The modules
 * lie beside the program or in ../lib/roccv from it; ROCCV_GPU_MODULE names another. */
const gpu_backend *gpu_module_load(int *device_count, roccv_error *error);
