/* Choosing and opening a GPU. Nothing here makes a context on one. */
#include <stdio.h>
#include <sys/utsname.h>

#include "lib/base/error.h"
#include "lib/base/load.h"
#include "lib/device/gpu_architecture.h"
#include "lib/device/gpu_module.h"
#include "lib/device/machine.h"
#include "lib/roccv/catalogue.h"

bool gpu_fail(const char *what, gpu_failure failure, roccv_error *error)
{
    error_set(error, ROCCV_MACHINE_FAILED, "%s: %s", what, failure);
    error->lacks_memory = strcmp(failure, GPU_OUT_OF_MEMORY) == 0;
    return false;
}

bool gpu_check(gpu_failure failure, roccv_error *error)
{
    return !failure || gpu_fail("the GPU failed", failure, error);
}

/* A runtime gives only the version of the driver's interface. The kernel has the release. */
static void identify(gpu_device *gpu)
{
    static const char *const releases[] = {"/sys/module/nvidia/version",
                                           "/sys/module/amdgpu/version"};
    const gpu_properties *it = &gpu->properties;
    content_hash build;
    struct utsname system;
    byte_buffer text = {0};
    roccv_error error;
    bool known =
        gpu_module_hash(gpu->backend, &build) && uname(&system) == 0 &&
        buffer_print(&text, &error, "%s %s\n%s %s %d:%d:%d\n%d %d %s\n", ROCCV_VERSION, build.hex,
                     it->name, it->architecture, it->address[0], it->address[1], it->address[2],
                     it->driver_version, it->runtime_version, system.release);
    for (size_t i = 0; i < COUNT_OF(releases); i++)
        load_range(releases[i], 0, sizeof system.release, &text, &error);
    if (known)
        gpu->identity = hash_bytes(text.data, text.size);
    buffer_free(&text);
}

/* The runtime may be slow to answer, and Python asks for the current GPU at every call. */
static bool describe(gpu_device *gpu, int index, roccv_error *error)
{
    static _Thread_local gpu_device last;
    if (last.backend == gpu->backend && last.index == index) {
        *gpu = last;
        return true;
    }
    gpu->index = index;
    if (!gpu_check(gpu->backend->describe(index, &gpu->properties), error) ||
        !architecture_check_code(gpu->backend, &gpu->properties, error))
        return false;
    gpu->properties.cache_bytes = architecture_cache_bytes(&gpu->properties);
    gpu->is_tried = architecture_is_tried(gpu->backend, &gpu->properties);
    last = *gpu;
    return true;
}

static bool find(gpu_device *gpu, int index, roccv_error *error)
{
    int count;
    *gpu = (gpu_device){gpu_module_load(&count, error)};
    if (!gpu->backend)
        return false;
    if (index >= count)
        return FAIL(error, ROCCV_MACHINE_FAILED, "there is no gpu:%d; the last is gpu:%d", index,
                    count - 1);
    return describe(gpu, index, error);
}

static bool find_for_rank(gpu_device *gpu, int rank, roccv_error *error)
{
    int count;
    *gpu = (gpu_device){gpu_module_load(&count, error)};
    if (!gpu->backend)
        return false;
    int first = imax(gpu->backend->selected(), 0);
    for (int turn = 0, usable = 0; turn < count * (rank + 1); turn++)
        if (describe(gpu, (first + turn) % count, error) && usable++ == rank)
            return true;
    return false;
}

/* The search may have left the reasons for passing over other GPUs, which are no failure. */
static bool open_found(gpu_device *gpu, roccv_error *error)
{
    error->status = ROCCV_OK;
    if (!gpu->is_tried)
        identify(gpu);
    return true;
}

bool gpu_device_open(gpu_device *gpu, int index, roccv_error *error)
{
    return find(gpu, index, error) && open_found(gpu, error);
}

bool gpu_device_choose(gpu_device *gpu, int rank, roccv_error *error)
{
    return find_for_rank(gpu, rank, error) && open_found(gpu, error);
}

bool roccv_choose_gpu(int rank, int *index, roccv_error *error)
{
    gpu_device gpu;
    bool found = find_for_rank(&gpu, rank, error);
    *index = gpu.index;
    return found;
}

int roccv_count_gpus(roccv_error *passed_over)
{
    int count;
    return gpu_module_load(&count, passed_over) ? count : 0;
}

bool roccv_describe_gpu(int index, roccv_gpu_info *info, roccv_error *error)
{
    gpu_device gpu;
    if (!find(&gpu, index, error))
        return false;
    *info = (roccv_gpu_info){.runtime = gpu.backend->runtime,
                             .memory_bytes = gpu.properties.memory_bytes,
                             .is_tried = gpu.is_tried};
    snprintf(info->model, sizeof info->model, "%s", gpu.properties.name);
    snprintf(info->architecture, sizeof info->architecture, "%s", gpu.properties.architecture);
    return true;
}

int roccv_select_gpu(int index)
{
    return gpu_select(&(gpu_device){gpu_module_load(&(int){0}, &(roccv_error){0})}, index);
}
