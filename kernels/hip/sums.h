/* Sums over the threads of a block, all of which call these. */
#pragma once

#include "kernels/hip/job.h"

/* Thread 0 gets the sum. A barrier must come before the next call. */
DEVICE long long sum_in_block(long long value)
{
    __shared__ long long of_warps[BLOCK_THREADS / 32];
    for (int distance = warpSize / 2; distance > 0; distance /= 2)
        value += __shfl_down(value, distance);
    if (threadIdx.x % warpSize == 0)
        of_warps[threadIdx.x / warpSize] = value;
    __syncthreads();
    for (int warp = 1; threadIdx.x == 0 && warp < BLOCK_THREADS / warpSize; warp++)
        value += of_warps[warp];
    return value;
}

/* The sum of `value` over the threads before this one. */
template <int THREADS> DEVICE uint32_t sum_before(uint32_t value, uint32_t *total)
{
    constexpr int GROUP = 32, GROUPS = THREADS / GROUP;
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
