/* HIP on every vendor. Launch kernels with hipLaunchKernelGGL and declare dynamic shared memory
 * with HIP_DYNAMIC_SHARED: unlike <<<>>> and extern __shared__, these also compile as plain C++. */
#pragma once

#ifdef __CUDACC__

#include <cuda_runtime.h>

#define VENDOR_RUNTIME "CUDA"

#define hipError_t cudaError_t
#define hipSuccess cudaSuccess
#define hipErrorNotReady cudaErrorNotReady
#define hipGetErrorString cudaGetErrorString
#define hipGetLastError cudaGetLastError
#define hipErrorOutOfMemory cudaErrorMemoryAllocation

#define hipDeviceProp_t cudaDeviceProp
#define hipDeviceSynchronize cudaDeviceSynchronize
#define hipGetDevice cudaGetDevice
#define hipGetDeviceCount cudaGetDeviceCount
#define hipGetDeviceProperties cudaGetDeviceProperties
#define hipMemGetInfo cudaMemGetInfo
#define hipSetDevice cudaSetDevice

#define hipStream_t cudaStream_t
#define hipStreamCreateWithFlags cudaStreamCreateWithFlags
#define hipStreamDestroy cudaStreamDestroy
#define hipStreamNonBlocking cudaStreamNonBlocking
#define hipStreamSynchronize cudaStreamSynchronize
#define hipStreamWaitEvent cudaStreamWaitEvent

#define hipEvent_t cudaEvent_t
#define hipEventBlockingSync cudaEventBlockingSync
#define hipEventCreate cudaEventCreate
#define hipEventCreateWithFlags cudaEventCreateWithFlags
#define hipEventDefault cudaEventDefault
#define hipEventDestroy cudaEventDestroy
#define hipEventDisableTiming cudaEventDisableTiming
#define hipEventElapsedTime cudaEventElapsedTime
#define hipEventQuery cudaEventQuery
#define hipEventRecord cudaEventRecord
#define hipEventSynchronize cudaEventSynchronize

#define hipMalloc cudaMalloc
#define hipFree cudaFree
#define hipHostMalloc cudaHostAlloc
#define hipHostMallocDefault cudaHostAllocDefault
#define hipHostFree cudaFreeHost
#define hipMemcpy cudaMemcpy
#define hipMemcpy2DAsync cudaMemcpy2DAsync
#define hipMemcpyAsync cudaMemcpyAsync
#define hipMemcpyKind cudaMemcpyKind
#define hipMemcpyDefault cudaMemcpyDefault
#define hipMemcpyDeviceToDevice cudaMemcpyDeviceToDevice
#define hipMemcpyDeviceToHost cudaMemcpyDeviceToHost
#define hipMemcpyHostToDevice cudaMemcpyHostToDevice
#define hipMemsetAsync cudaMemsetAsync

#define hipLaunchKernelGGL(kernel, grid, block, shared_bytes, stream, ...) \
    (kernel)<<<(grid), (block), (shared_bytes), (stream)>>>(__VA_ARGS__)
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];

/* Every lane of the warp that has not returned must reach these together. */
#define __shfl(...) __shfl_sync(~0u, __VA_ARGS__)
#define __shfl_up(...) __shfl_up_sync(~0u, __VA_ARGS__)
#define __shfl_down(...) __shfl_down_sync(~0u, __VA_ARGS__)
#define __shfl_xor(...) __shfl_xor_sync(~0u, __VA_ARGS__)
#define __ballot(predicate) ((unsigned long long)__ballot_sync(~0u, predicate))

#else

#include <hip/hip_runtime.h>

#define VENDOR_RUNTIME "HIP"

#if defined(__HIP__) && HIP_VERSION_MAJOR == 5 && HIP_VERSION_MINOR == 2
/* This version's __syncthreads calls a function that device libraries new enough for gfx942 lack.
 */
extern "C" __device__ inline void
__atomic_work_item_fence(__cl_mem_fence_flags, __memory_order order, __memory_scope scope)
{
    if (scope != __memory_scope_work_group)
        __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "");
    else if (order == __memory_order_release)
        __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    else if (order == __memory_order_acquire)
        __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
    else
        __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");
}
#endif

#endif
