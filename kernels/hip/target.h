/* The shape of a block, for each vendor's GPUs.
 *
 * A multiprocessor of the H100 has 228 KB of shared memory, and runs many small blocks. AMD's
 * compute unit has 64 KB, and needs 1,024 threads to give each of its SIMDs 4 waves. So a block
 * there is 512 threads, and should take no more than 32 KB. scripts/check-amd counts them. */
#pragma once

#include "kernels/hip/vendor.h"
#include "kernels/portable.h"

#define DEVICE static __device__ __forceinline__

/* The shim is built with each vendor's shapes. */
#if defined(__HIP__) || defined(SHIM_AMD_SHAPES)
#define FOR_AMD true
#else
#define FOR_AMD false
#endif

INLINE constexpr int per_vendor(int nvidia, int amd)
{
    return FOR_AMD ? amd : nvidia;
}
