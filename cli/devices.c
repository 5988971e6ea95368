/* roccv devices: what --device can name. */
#include <stdio.h>

#include "cli/options.h"

static int devices(int argc, char **argv)
{
    operand_list operands;
    int status = options_parse(&command_devices, (option_group[]){{0}}, argc, argv, &operands);
    if (status != KEEP_GOING)
        return status;
    if (operands.count > 0)
        return usage_error(&command_devices, "devices takes no arguments");

    roccv_cpu_info cpu = roccv_describe_cpu();
    printf("cpu    %s, %d core%s, %s\n", cpu.model, cpu.cores, cpu.cores == 1 ? "" : "s",
           roccv_cpu_names[cpu.level]);

    roccv_gpu_info gpu;
    roccv_error why_not;
    int count = 0;
    for (; roccv_describe_gpu(count, &gpu, &why_not); count++)
        printf("gpu:%-2d %s, %zu MiB, %s\n", count, gpu.model, gpu.memory_bytes >> 20, gpu.runtime);
    if (count == 0)
        printf("gpu    %s\n", why_not.message);
    return ROCCV_OK;
}

const command command_devices = {
    "devices", "", "show the CPU's level and the GPUs, or why none is usable", devices};
