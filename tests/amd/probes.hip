/* Kernels that scripts/check-amd reads, and nothing runs. */
#include "kernels/hip/tile.h"

#define PROBE __global__ __launch_bounds__(BLOCK_THREADS) void

/* One idiom each, which in a whole kernel could hide among instructions of the same kind. */
namespace fast
{

PROBE dot(uint32_t *words)
{
    words += threadIdx.x;
    words[0] = add_products<true>(words[0], words[1], words[2]);
}

PROBE permute(uint32_t *words)
{
    words += threadIdx.x;
    words[0] = __byte_perm(words[0], words[1], words[2]);
}

PROBE division_of_indices(int *numbers)
{
    numbers += threadIdx.x;
    numbers[0] = divide(numbers[0], divider_by(numbers[1]));
}

PROBE division_rough(float *numbers)
{
    numbers[threadIdx.x] = rough_inverse(numbers[threadIdx.x]);
}

/* A new kernel's pointers are global without a word from it. */
PROBE pointers(JOB_LIST list)
{
    image_rect rect;
    const image_step &step = find_tile(list, &rect).step;
    __syncthreads();
    view_row(&step.dst, rect.y)[threadIdx.x] = view_row(&step.src, rect.y)[threadIdx.x];
}

} // namespace fast

template <int BYTES> DEVICE void use_lds(uint8_t *bytes)
{
    __shared__ uint8_t memory[BYTES];
    memory[bytes[threadIdx.x]] = 1;
    __syncthreads();
    bytes[threadIdx.x] = memory[threadIdx.x];
}

/* Each breaks the rule that its name begins with, to show that the rule can be broken.
 * probes.launches says how some of them would be launched by a preset. */
namespace slow
{

PROBE scratch(int *numbers)
{
    int own[1024];
    own[numbers[0]] = 1;
    numbers[0] = own[numbers[1]];
}

PROBE flat(int **pointers)
{
    __syncthreads();
    *(int *)((uintptr_t)pointers[threadIdx.x] ^ 4) = 1;
}

PROBE dot(uint32_t *words)
{
    words[threadIdx.x] *= words[0];
}

PROBE permute(uint32_t *words)
{
    words[threadIdx.x] >>= 8;
}

PROBE division(float *numbers)
{
    numbers[threadIdx.x] = 1 / numbers[threadIdx.x];
}

PROBE waves_by_lds(uint8_t *bytes)
{
    use_lds<(32 << 10) + 1>(bytes);
}

/* Three waves would fit, but not a second block. */
PROBE waves_by_registers()
{
    asm volatile("" ::: "v128");
}

/* Too few even for a kernel that no preset uses. */
__global__ __launch_bounds__(128) void waves_uncommon(uint8_t *bytes)
{
    use_lds<(16 << 10) + 1>(bytes);
}

PROBE waves_by_dynamic_lds(uint8_t *bytes)
{
    extern __shared__ uint8_t memory[];
    bytes[threadIdx.x] = memory[threadIdx.x];
}

PROBE waves_by_small_launch(uint8_t *bytes)
{
    use_lds<32 << 10>(bytes);
}

} // namespace slow
