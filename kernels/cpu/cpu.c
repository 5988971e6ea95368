#include "kernels/cpu/cpu.h"

#include "kernels/ref/ref.h"

cpu_level cpu_best_level(void)
{
    return CPU_SCALAR;
}

size_t cpu_workspace_bytes(cpu_level level, const image_step *step)
{
    (void)level;
    return ref_workspace_bytes(step);
}

void cpu_run(cpu_level level, const image_step *step, void *workspace)
{
    (void)level;
    ref_run(step, workspace);
}
