/* HIP's calls for devices, memory, streams and events. All work is done before a call returns. */
#include "tests/amd/runtime.h"

#include <chrono>
#include <cstring>

#include "tests/amd/memory.h"

struct ihipStream_t {
};

struct ihipEvent_t {
    std::chrono::steady_clock::time_point time;
};

std::mutex device_mutex;

std::string target_name()
{
    const char *name = getenv("ROCCV_AMD_TARGET");
    return name ? name : "gfx942";
}

hipError_t hipRuntimeGetVersion(int *version)
{
    *version = HIP_VERSION;
    return hipSuccess;
}

hipError_t hipDriverGetVersion(int *version)
{
    return hipRuntimeGetVersion(version);
}

/* An error is only ever returned by the call that meets it. */
hipError_t hipGetLastError()
{
    return hipSuccess;
}

const char *hipGetErrorString(hipError_t error)
{
    return error == hipErrorInvalidDevice ? "invalid device" : "out of memory";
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
    return device == 0 ? hipSuccess : hipErrorInvalidDevice;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device)
{
    *properties = {};
    snprintf(properties->name, sizeof properties->name, "Interpreted %s", target_name().c_str());
    target_name().copy(properties->gcnArchName, sizeof properties->gcnArchName - 1);
    properties->totalGlobalMem = size_t{4} << 30;
    return hipSetDevice(device);
}

hipError_t hipDeviceSynchronize()
{
    return hipSuccess;
}

hipError_t hipMalloc(void **memory, size_t bytes)
{
    std::lock_guard lock(device_mutex);
    *memory = allocate_global(bytes);
    return *memory ? hipSuccess : hipErrorOutOfMemory;
}

hipError_t hipHostMalloc(void **memory, size_t bytes, unsigned /*flags*/)
{
    return hipMalloc(memory, bytes);
}

hipError_t hipFree(void *memory)
{
    std::lock_guard lock(device_mutex);
    free_global(memory);
    return hipSuccess;
}

hipError_t hipHostFree(void *memory)
{
    return hipFree(memory);
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, hipMemcpyKind, hipStream_t)
{
    memcpy(to, from, bytes);
    return hipSuccess;
}

hipError_t hipMemsetAsync(void *memory, int value, size_t bytes, hipStream_t)
{
    memset(memory, value, bytes);
    return hipSuccess;
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned /*flags*/)
{
    *stream = new ihipStream_t;
    return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream)
{
    delete stream;
    return hipSuccess;
}

hipError_t hipStreamSynchronize(hipStream_t)
{
    return hipSuccess;
}

hipError_t hipStreamWaitEvent(hipStream_t, hipEvent_t, unsigned /*flags*/)
{
    return hipSuccess;
}

hipError_t hipStreamIsCapturing(hipStream_t, hipStreamCaptureStatus *status)
{
    *status = hipStreamCaptureStatusNone;
    return hipSuccess;
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode *)
{
    return hipSuccess;
}

hipError_t hipEventCreate(hipEvent_t *event)
{
    *event = new ihipEvent_t;
    return hipSuccess;
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned /*flags*/)
{
    return hipEventCreate(event);
}

hipError_t hipEventDestroy(hipEvent_t event)
{
    delete event;
    return hipSuccess;
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t)
{
    event->time = std::chrono::steady_clock::now();
    return hipSuccess;
}

hipError_t hipEventQuery(hipEvent_t)
{
    return hipSuccess;
}

hipError_t hipEventSynchronize(hipEvent_t)
{
    return hipSuccess;
}

hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start, hipEvent_t stop)
{
    *milliseconds = std::chrono::duration<float, std::milli>(stop->time - start->time).count();
    return hipSuccess;
}
