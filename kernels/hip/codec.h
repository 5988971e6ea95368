/* What the JPEG decoder and encoder share. Each launches a kernel once for a whole batch, on a grid
 * that has a run of blocks for every image. */
#pragma once

#include "kernels/backend.h"
#include "kernels/hip/job.h"

#define CODEC_KERNEL static __global__ __launch_bounds__(CODEC_THREADS)

enum { CODEC_THREADS = 256, PART_ALIGNMENT = 256 };

template <typename Job> struct codec_list {
    const Job *jobs;
    const uint32_t *first_blocks; /* of each job, in the grid that is running */
    int count;
};

/* This block's job, and its number among that job's blocks. */
template <typename Job> DEVICE const Job &find_job(codec_list<Job> list, uint32_t *number)
{
    const uint32_t *first_blocks = in_constant(list.first_blocks);
    int index = 0;
    for (int count = list.count; count > 1; count -= count / 2)
        index += first_blocks[index + count / 2] <= blockIdx.x ? count / 2 : 0;
    *number = blockIdx.x - first_blocks[index];
    return *constant_record(list.jobs + index);
}

/* The sum of `value` over the threads before this one. All of the block's threads call it. */
DEVICE uint32_t sum_before(uint32_t value, uint32_t *total)
{
    constexpr int GROUP = 32, GROUPS = CODEC_THREADS / GROUP;
    __shared__ uint32_t group_sums[GROUPS];
    int lane = (int)threadIdx.x % GROUP, group = (int)threadIdx.x / GROUP;
    uint32_t sum = value;
    for (int distance = 1; distance < GROUP; distance *= 2) {
        uint32_t earlier = __shfl_up(sum, distance, GROUP);
        sum += lane >= distance ? earlier : 0;
    }
    if (lane == GROUP - 1)
        group_sums[group] = sum;
    __syncthreads();
    *total = 0;
    for (int i = 0; i < GROUPS; i++) {
        sum += i < group ? group_sums[i] : 0;
        *total += group_sums[i];
    }
    __syncthreads();
    return sum - value;
}

/* Hands out the parts of a stretch of memory. From address zero, it measures them. */
struct memory_cursor {
    uintptr_t at;

    template <typename T> T *take(size_t count)
    {
        T *part = (T *)at;
        at += align_up(count * sizeof(T), PART_ALIGNMENT);
        return part;
    }
};

/* Fills in the first block of each job, and then their total. */
template <typename Blocks>
static void lay_out_grid(uint32_t *first_blocks, size_t count, Blocks blocks_of)
{
    first_blocks[0] = 0;
    for (size_t i = 0; i < count; i++)
        first_blocks[i + 1] = first_blocks[i] + blocks_of(i);
}
