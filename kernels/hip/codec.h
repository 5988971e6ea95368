/* What the JPEG decoder and encoder share. Each launches a kernel once for a whole batch, on a grid
 * that has a run of blocks for every image. */
#pragma once

#include "kernels/backend.h"
#include "kernels/hip/sums.h"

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
