/* Kernels that are wrong on purpose, to show that the interpreter notices. */
#include <cstring>

enum { THREADS = 64 };

static __global__ void copy(int *words, int from, int to)
{
    __shared__ int shared[THREADS];
    shared[threadIdx.x] = words[threadIdx.x];
    __builtin_amdgcn_s_barrier();
    words[to + threadIdx.x] = shared[from + threadIdx.x];
}

static __global__ void halt_if(bool wanted)
{
    if (wanted)
        asm volatile("s_sethalt 1");
}

int main(int argc, char **argv)
{
    auto is_asked = [&](const char *fault) { return argc > 1 && strcmp(argv[1], fault) == 0; };
    int *words;
    if (hipHostMalloc(&words, THREADS * sizeof *words) != hipSuccess)
        return 1;
    if (is_asked("unknown_instruction"))
        halt_if<<<1, 1>>>(false);
    copy<<<1, THREADS>>>(words, is_asked("beyond_lds"), is_asked("beyond_allocation"));
    return 0;
}
