/* Taking one image through its plan on the CPU, when its pixels are on an untried GPU. Both
 * functions first wait for the executor's work so far. */
#pragma once

#include "lib/device/gpu_executor.h"

/* The step with the kernels that a gate was told of. */
kernel_use use_of_step(const image_step *step, uint64_t kernels);

/* Runs each step on both devices, in memory of its own, and records a verdict on each. So a fault
 * is laid on the right kernel, and no later step can hide it. It ends at the first that is wrong.
 */
bool gpu_rehearse(gpu_executor *executor, const gpu_item *item, roccv_error *error);

/* Computes the items' results on the CPU alone, and leaves them where the GPU would have. */
bool gpu_stand_in(gpu_executor *executor, const gpu_item *items, size_t count, roccv_error *error);
