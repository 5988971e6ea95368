/* Kernels that are wrong on purpose, to show that the interpreter notices; and one that clang 19
 * compiles wrongly without the module's flags. */
#include <cstdio>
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

static __global__ void subtract_crossed_sums(int *words)
{
    unsigned a = words[threadIdx.x], b = words[threadIdx.x + 1];
    unsigned first = (a & 255) + (b >> 24), second = (b & 255) + (a >> 24);
    words[threadIdx.x] = first - second;
    words[2] = first;
    words[3] = second;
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

    words[0] = 1;
    words[1] = 20 << 24;
    subtract_crossed_sums<<<1, 1>>>(words);
    if (words[0] != 21)
        printf("the compiler has merged two sums of bytes: %d, expected 21\n", words[0]);
    return words[0] != 21;
}
