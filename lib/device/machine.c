#include "lib/device/machine.h"

#include <stdio.h>

#include "lib/base/cores.h"
#include "lib/base/error.h"
#include "lib/device/gpu_module.h"
#include "lib/roccv/catalogue.h"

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
        options.device = (roccv_device){ROCCV_DEVICE_GPU, .is_any = true};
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
