/* Launching a kernel while the one before it drains, which NVIDIA's GPUs can do since the H100. It
 * saves 2 microseconds a launch. Such a kernel must wait before it touches any memory. */
#pragma once

#include "kernels/hip/target.h"

DEVICE void await_earlier_kernels()
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

#ifdef __CUDACC__

/* Of the code that the selected device runs, which may have been compiled for an older one. */
template <typename List> static bool can_overlap(void (*kernel)(List))
{
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, kernel) == cudaSuccess && attributes.ptxVersion >= 90;
}

template <typename List>
static void launch_kernel(void (*kernel)(List), dim3 grid, int threads, hipStream_t stream,
                          bool overlaps, const List &list)
{
    cudaLaunchAttribute overlap = {};
    overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap.val.programmaticStreamSerializationAllowed = true;
    cudaLaunchConfig_t config = {grid, dim3(threads), 0, stream, &overlap, overlaps};
    void *arguments[] = {(void *)&list};
    cudaLaunchKernelExC(&config, (const void *)kernel, arguments);
}

#else

template <typename List> static bool can_overlap(void (*)(List))
{
    return false;
}

template <typename List>
static void launch_kernel(void (*kernel)(List), dim3 grid, int threads, hipStream_t stream,
                          bool /*overlaps*/, const List &list)
{
    hipLaunchKernelGGL(kernel, grid, dim3(threads), 0, stream, list);
}

#endif
