/* HIP's runtime calls over the C heap. All work is done before the call that asks for it returns.
 */
#pragma once

#include <stddef.h>

enum hipError_t {
    hipSuccess,
    hipErrorIllegalAddress,
    hipErrorInvalidConfiguration,
    hipErrorInvalidDevice,
    hipErrorInvalidValue,
    hipErrorNotReady,
    hipErrorOutOfMemory
};

enum hipMemcpyKind {
    hipMemcpyDefault,
    hipMemcpyDeviceToDevice,
    hipMemcpyDeviceToHost,
    hipMemcpyHostToDevice
};

enum { hipHostMallocDefault = 0 };
enum { hipStreamNonBlocking = 1 };
enum { hipEventDefault = 0, hipEventBlockingSync = 1, hipEventDisableTiming = 2 };

struct hipDeviceProp_t {
    char name[256];
    size_t totalGlobalMem, sharedMemPerBlock;
    int major, minor, multiProcessorCount, maxThreadsPerBlock, warpSize, l2CacheSize;
};

using hipStream_t = struct shim_stream *;
using hipEvent_t = struct shim_event *;

const char *hipGetErrorString(hipError_t error);
hipError_t hipGetLastError();

hipError_t hipGetDeviceCount(int *count);
hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device);
hipError_t hipGetDevice(int *device);
hipError_t hipSetDevice(int device);
hipError_t hipDeviceSynchronize();
hipError_t hipMemGetInfo(size_t *available, size_t *total);

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags);
hipError_t hipStreamDestroy(hipStream_t stream);
hipError_t hipStreamSynchronize(hipStream_t stream);
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags);

hipError_t hipEventCreate(hipEvent_t *event);
hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags);
hipError_t hipEventDestroy(hipEvent_t event);
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream = nullptr);
hipError_t hipEventQuery(hipEvent_t event);
hipError_t hipEventSynchronize(hipEvent_t event);
hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start, hipEvent_t stop);

hipError_t hipMalloc(void **memory, size_t size);
hipError_t hipFree(void *memory);
hipError_t hipHostFree(void *memory);
hipError_t hipMemcpy(void *to, const void *from, size_t size, hipMemcpyKind kind);
hipError_t hipMemcpyAsync(void *to, const void *from, size_t size, hipMemcpyKind kind,
                          hipStream_t stream = nullptr);
hipError_t hipMemcpy2DAsync(void *to, size_t to_stride, const void *from, size_t from_stride,
                            size_t row_bytes, size_t rows, hipMemcpyKind kind,
                            hipStream_t stream = nullptr);
hipError_t hipMemsetAsync(void *memory, int value, size_t size, hipStream_t stream = nullptr);

template <typename T> hipError_t hipMalloc(T **memory, size_t size)
{
    return hipMalloc((void **)memory, size);
}

template <typename T> hipError_t hipHostMalloc(T **memory, size_t size, unsigned /*flags*/)
{
    return hipMalloc(memory, size);
}

namespace shim
{

/* What every GPU of both vendors allows. */
constexpr unsigned MAX_BLOCK_THREADS = 1024;
constexpr size_t MAX_SHARED_BYTES = size_t{48} << 10;

/* Keeps `error` for hipGetLastError(), and returns it. */
hipError_t fail(hipError_t error);

} // namespace shim
