#include "lib/engine/machine.h"

#include <stdio.h>

#include "lib/base/error.h"
#include "lib/engine/cores.h"
#include "lib/engine/gpu_module.h"

static roccv_cpu best_cpu(void)
{
    return (roccv_cpu)(ROCCV_CPU_SCALAR + cpu_best_level());
}

roccv_engine_options engine_resolve(roccv_engine_options options)
{
    options.threads = cores_threads(options.threads);
    if (options.batch == 0)
        options.batch = ROCCV_DEFAULT_BATCH;
    if (options.decoder == ROCCV_DECODER_GPU && options.device.kind == ROCCV_DEVICE_AUTO)
        options.device.kind = ROCCV_DEVICE_GPU;
    if (options.cpu == ROCCV_CPU_BEST || options.cpu > best_cpu())
        options.cpu = best_cpu();
    return options;
}

roccv_cpu_info roccv_describe_cpu(void)
{
    roccv_cpu_info info = {"unknown", cores_usable(), best_cpu()};
    FILE *file = fopen("/proc/cpuinfo", "r");
    if (!file)
        return info;
    char line[256];
    while (fgets(line, sizeof line, file) &&
           sscanf(line, "model name : %127[^\n]", info.model) != 1)
        continue;
    fclose(file);
    return info;
}

bool gpu_check(gpu_failure failure, roccv_error *error)
{
    return !failure || FAIL(error, ROCCV_MACHINE_FAILED, "the GPU failed: %s", failure);
}

bool gpu_device_open(gpu_device *gpu, int index, roccv_error *error)
{
    int count;
    *gpu = (gpu_device){gpu_module_load(&count, error), index};
    if (!gpu->backend)
        return false;
    if (index >= count)
        return FAIL(error, ROCCV_MACHINE_FAILED, "there is no gpu:%d; the last is gpu:%d", index,
                    count - 1);
    return gpu_check(gpu->backend->describe(index, &gpu->properties), error);
}

bool roccv_describe_gpu(int index, roccv_gpu_info *info, roccv_error *error)
{
    gpu_device gpu;
    if (!gpu_device_open(&gpu, index, error))
        return false;
    *info = (roccv_gpu_info){.runtime = gpu.backend->runtime,
                             .memory_bytes = gpu.properties.memory_bytes};
    snprintf(info->model, sizeof info->model, "%s", gpu.properties.name);
    return true;
}
