/* roccv devices: what --device can name. */
#include <stdio.h>

#include "cli/options.h"
#include "lib/roccv/catalogue.h"

/* Only a GPU that can be used is shown with its number. */
static void print_gpu(int index)
{
    roccv_gpu_info gpu;
    roccv_error why_not;
    if (roccv_describe_gpu(index, &gpu, &why_not))
        printf("gpu:%-2d %s, %zu MiB, %s, %s%s\n", index, gpu.model, gpu.memory_bytes >> 20,
               gpu.runtime, gpu.architecture,
               gpu.is_tried ? "" : " (untried, so checked by the CPU)");
    else
        printf("gpu    %s\n", why_not.message);
}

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

    roccv_error passed_over;
    for (int index = 0, count = roccv_count_gpus(&passed_over); index < count; index++)
        print_gpu(index);
    if (*passed_over.message)
        printf("gpu    %s\n", passed_over.message);
    return ROCCV_OK;
}

const command command_devices = {
    "devices", "", "show the CPU's level and the GPUs, or why none is usable", devices};
