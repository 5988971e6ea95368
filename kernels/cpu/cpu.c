/* Choosing a level, and each step's kernel: the level's own, or else the reference. */
#include "kernels/cpu/cpu.h"

#include "kernels/cpu/table.h"
#include "kernels/ref/ref.h"

static const cpu_table *const tables[CPU_LEVEL_COUNT] = {
    [CPU_PORTABLE] = &cpu_table_portable,
#ifdef __x86_64__
    [CPU_AVX2] = &cpu_table_avx2,
    [CPU_AVX512] = &cpu_table_avx512,
#endif
};

cpu_level cpu_best_level(void)
{
#ifdef __x86_64__
    /* F16C is older than both, and not every compiler can ask for it. */
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    bool avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                  __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vbmi") &&
                  __builtin_cpu_supports("avx512vnni");
    if (avx2)
        return avx512 ? CPU_AVX512 : CPU_AVX2;
#endif
    return CPU_PORTABLE;
}

static cpu_kernel kernel_for(cpu_level level, const image_step *step)
{
    if (tables[level] && tables[level]->kernels[step->primitive].run)
        return tables[level]->kernels[step->primitive];
    return (cpu_kernel){ref_run, ref_workspace_bytes};
}

size_t cpu_workspace_bytes(cpu_level level, const image_step *step)
{
    cpu_kernel kernel = kernel_for(level, step);
    return kernel.workspace_bytes ? kernel.workspace_bytes(step) : 0;
}

void cpu_run(cpu_level level, const image_step *step, void *workspace)
{
    kernel_for(level, step).run(step, workspace);
}

const codec_kernels *cpu_codec_kernels(cpu_level level)
{
    static const codec_kernels none;
    return tables[level] ? &tables[level]->codecs : &none;
}
