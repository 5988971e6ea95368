/* Bringing the findings of a GPU's batch to the host. */
#pragma once

#include "lib/device/gpu_executor.h"

/* Set `on_host` in both, and zero the rest. */
typedef struct {
    gpu_buffer counters, images;
} findings_memory;

/* After the launch of `items`. It waits, and then their plans' findings point into `memory`. */
bool findings_fetch(gpu_executor *executor, const gpu_item *items, size_t count,
                    findings_memory *memory, roccv_error *error);
