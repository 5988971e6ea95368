/* HIP's runtime calls over the C heap, where the sanitizers know each allocation's bounds. */
#include "tests/shim/runtime.h"

#include <chrono>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utility>

#include "tests/shim/launch.h"

/* Streams and events are allocated, so that one which is leaked or used after its end is reported.
 */
struct shim_stream {
    hipError_t status = hipSuccess;
};

struct shim_event {
    unsigned flags;
    bool recorded;
    std::chrono::steady_clock::time_point time;
};

static constexpr size_t MEMORY_BYTES = size_t{4} << 30;
static constexpr size_t MEMORY_ALIGNMENT = 256;
static constexpr int UNWRITTEN_BYTE = 0xcd;

static thread_local hipError_t last_error;

hipError_t shim::fail(hipError_t error)
{
    return last_error = error;
}

hipError_t hipGetLastError()
{
    return std::exchange(last_error, hipSuccess);
}

const char *hipGetErrorString(hipError_t error)
{
    switch (error) {
    case hipSuccess: return "no error";
    case hipErrorIllegalAddress: return "an illegal memory access was encountered";
    case hipErrorInvalidConfiguration: return "invalid launch configuration";
    case hipErrorInvalidDevice: return "invalid device";
    case hipErrorInvalidValue: return "invalid argument";
    case hipErrorOutOfMemory: return "hipErrorOutOfMemory"; /* as ROCm 5 has it */
    }
    return "unknown error";
}

hipError_t hipGetDeviceCount(int *count)
{
    *count = 1;
    return hipSuccess;
}

hipError_t hipGetDevice(int *device)
{
    *device = 0;
    return hipSuccess;
}

hipError_t hipSetDevice(int device)
{
    return device == 0 ? hipSuccess : shim::fail(hipErrorInvalidDevice);
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device)
{
    *properties = {};
    snprintf(properties->name, sizeof properties->name, "Host shim, %d lanes", warpSize);
    properties->totalGlobalMem = MEMORY_BYTES;
    return hipSetDevice(device);
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned /*flags*/)
{
    *stream = new shim_stream;
    return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream)
{
    delete stream;
    return hipSuccess;
}

hipError_t hipStreamSynchronize(hipStream_t stream)
{
    return stream ? stream->status : hipSuccess;
}

hipError_t hipStreamWaitEvent(hipStream_t /*stream*/, hipEvent_t event, unsigned /*flags*/)
{
    return event ? hipSuccess : shim::fail(hipErrorInvalidValue);
}

hipError_t hipEventCreate(hipEvent_t *event)
{
    return hipEventCreateWithFlags(event, hipEventDefault);
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags)
{
    *event = new shim_event{flags, false, {}};
    return hipSuccess;
}

hipError_t hipEventDestroy(hipEvent_t event)
{
    delete event;
    return hipSuccess;
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream)
{
    event->recorded = true;
    event->time = std::chrono::steady_clock::now();
    return hipStreamSynchronize(stream);
}

hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start, hipEvent_t stop)
{
    if (!start->recorded || !stop->recorded || (start->flags | stop->flags) & hipEventDisableTiming)
        return shim::fail(hipErrorInvalidValue);
    *milliseconds = std::chrono::duration<float, std::milli>(stop->time - start->time).count();
    return hipSuccess;
}

static size_t largest_allocation()
{
    const char *text = getenv("ROCCV_SHIM_ALLOCATION");
    return text ? strtoull(text, nullptr, 10) : MEMORY_BYTES;
}

hipError_t hipMalloc(void **memory, size_t size)
{
    if (getenv("ROCCV_SHIM_FAULTY"))
        return shim::fail(hipErrorIllegalAddress);
    if (size > largest_allocation() || posix_memalign(memory, MEMORY_ALIGNMENT, size) != 0)
        return shim::fail(hipErrorOutOfMemory);
    memset(*memory, UNWRITTEN_BYTE, size);
    return hipSuccess;
}

hipError_t hipFree(void *memory)
{
    free(memory);
    return hipSuccess;
}

hipError_t hipHostFree(void *memory)
{
    return hipFree(memory);
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t size, hipMemcpyKind /*kind*/,
                          hipStream_t stream)
{
    if (size > 0)
        memcpy(to, from, size);
    return hipStreamSynchronize(stream);
}

hipError_t hipMemsetAsync(void *memory, int value, size_t size, hipStream_t stream)
{
    if (size > 0)
        memset(memory, value, size);
    return hipStreamSynchronize(stream);
}
