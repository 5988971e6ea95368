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
    hipErrorOutOfMemory
};

enum hipMemcpyKind { hipMemcpyDeviceToDevice, hipMemcpyDeviceToHost, hipMemcpyHostToDevice };

enum { hipHostMallocDefault = 0 };
enum { hipStreamNonBlocking = 1 };
enum { hipEventDefault = 0, hipEventDisableTiming = 2 };

struct hipDeviceProp_t {
    char name[256];
    size_t totalGlobalMem;
    int l2CacheSize;
};

using hipStream_t = struct shim_stream *;
using hipEvent_t = struct shim_event *;

const char *hipGetErrorString(hipError_t error);
hipError_t hipGetLastError();

hipError_t hipGetDeviceCount(int *count);
hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device);
hipError_t hipGetDevice(int *device);
hipError_t hipSetDevice(int device);

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags);
hipError_t hipStreamDestroy(hipStream_t stream);
hipError_t hipStreamSynchronize(hipStream_t stream);
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags);

hipError_t hipEventCreate(hipEvent_t *event);
hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags);
hipError_t hipEventDestroy(hipEvent_t event);
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream = nullptr);
hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start, hipEvent_t stop);

hipError_t hipMalloc(void **memory, size_t size);
hipError_t hipFree(void *memory);
hipError_t hipHostFree(void *memory);
hipError_t hipMemcpyAsync(void *to, const void *from, size_t size, hipMemcpyKind kind,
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

/* Keeps `error` for hipGetLastError(), and returns it. */
hipError_t fail(hipError_t error);

} // namespace shim
