/* The processors that a job may use. */
#pragma once

#include "kernels/backend.h"
#include "kernels/cpu/cpu.h"
#include "lib/base/hash.h"

typedef struct {
    const gpu_backend *backend;
    int index;
    gpu_properties properties;
    bool is_tried;         /* on real hardware, by us */
    content_hash identity; /* if not: of the build, device and driver; or empty if it is unknown */
} gpu_device;

bool gpu_device_open(gpu_device *gpu, int index, roccv_error *error);

/* Opens the GPU that roccv_choose_gpu() would. */
bool gpu_device_choose(gpu_device *gpu, int rank, roccv_error *error);

/* Makes `index` this thread's device, if there is a backend, and returns the one that was. */
static inline int gpu_select(const gpu_device *gpu, int index)
{
    return gpu->backend ? gpu->backend->select(index) : index;
}

/* Turns a backend's failure into an error, and returns whether there was none. */
bool gpu_check(gpu_failure failure, roccv_error *error);

/* Returns false, with a message that begins with `what`. */
bool gpu_fail(const char *what, gpu_failure failure, roccv_error *error);

/* The options with their defaults filled in, and the instruction set capped at what there is. */
roccv_engine_options engine_resolve(roccv_engine_options options);

/* Of resolved options. */
static inline cpu_level engine_cpu_level(const roccv_engine_options *options)
{
    return (cpu_level)(options->cpu - ROCCV_CPU_SCALAR);
}
