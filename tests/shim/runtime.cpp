/* HIP's runtime calls over the C heap, where the sanitizers know each allocation's bounds. */
#include "tests/shim/runtime.h"

#include <algorithm>
#include <chrono>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utility>

#include "tests/shim/devices.h"
#include "tests/shim/launch.h"

using namespace shim;

/* Streams and events are allocated, so that one which is leaked or used after its end is reported.
 */
struct shim_stream {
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

std::atomic<int> shim::device_waits, shim::host_waits, shim::launches, shim::copies;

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
    case hipErrorNotReady: return "not ready";
    case hipErrorOutOfMemory: return "hipErrorOutOfMemory"; /* as ROCm 5 has it */
    }
    return "unknown error";
}

const char *shim::targets()
{
    const char *chosen = getenv("ROCCV_SHIM_TARGETS");
    return chosen ? chosen : "sm_90,compute_75,gfx942";
}

static size_t number_from(const char *variable, size_t otherwise)
{
    const char *text = getenv(variable);
    return text ? strtoull(text, nullptr, 10) : otherwise;
}

hipError_t hipDriverGetVersion(int *version)
{
    *version = (int)number_from("ROCCV_SHIM_DRIVER", 1);
    return hipSuccess;
}

hipError_t hipRuntimeGetVersion(int *version)
{
    *version = 1;
    return hipSuccess;
}

hipError_t hipGetDeviceCount(int *count)
{
    *count = device_count();
    return hipSuccess;
}

hipError_t hipGetDevice(int *device)
{
    *device = std::max(selected_device(), 0);
    return hipSuccess;
}

hipError_t hipSetDevice(int device)
{
    if (device < 0 || device >= device_count())
        return fail(hipErrorInvalidDevice);
    auto lock = lock_devices();
    select_device(device);
    return hipSuccess;
}

bool thread_has_context()
{
    return selected_device() != NO_DEVICE;
}

void leave_context()
{
    auto lock = lock_devices();
    select_device(NO_DEVICE);
}

hipError_t hipDeviceSynchronize()
{
    auto lock = lock_devices();
    working_device();
    finish_all_deferred();
    device_waits++;
    return hipSuccess;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device)
{
    if (device < 0 || device >= device_count())
        return fail(hipErrorInvalidDevice);
    *properties = {};
    snprintf(properties->name, sizeof properties->name, "Host shim %d, %d lanes", device, warpSize);
    snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "%s",
             architecture_of(device).c_str());
    properties->totalGlobalMem = MEMORY_BYTES;
    properties->pciBusID = device;
    return hipSuccess;
}

/* The lock, for work on a stream. */
static std::unique_lock<std::mutex> enter(hipStream_t stream)
{
    auto lock = lock_devices();
    require_here(stream, "a stream");
    return lock;
}

running_kernel::running_kernel(hipStream_t stream) : lock(enter(stream))
{
    finish_deferred(stream);
    launches++;
    fence_other_devices(true);
}

running_kernel::~running_kernel()
{
    fence_other_devices(false);
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned /*flags*/)
{
    auto lock = lock_devices();
    adopt(*stream = new shim_stream, 0, working_device());
    return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream)
{
    auto lock = lock_devices();
    disown(stream, "a stream");
    delete stream;
    return hipSuccess;
}

hipError_t hipStreamSynchronize(hipStream_t stream)
{
    auto lock = enter(stream);
    finish_deferred(stream);
    host_waits++;
    return hipSuccess;
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned /*flags*/)
{
    if (!event)
        return fail(hipErrorInvalidValue);
    auto lock = enter(stream);
    require_here(event, "an event");
    finish_deferred(event);
    return hipSuccess;
}

/* The shim has no graphs. */
hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus *status)
{
    auto lock = enter(stream);
    *status = hipStreamCaptureStatusNone;
    return hipSuccess;
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode * /*mode*/)
{
    return hipSuccess;
}

hipError_t hipEventCreate(hipEvent_t *event)
{
    return hipEventCreateWithFlags(event, hipEventDefault);
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags)
{
    auto lock = lock_devices();
    adopt(*event = new shim_event{flags, false, {}}, 0, working_device());
    return hipSuccess;
}

hipError_t hipEventDestroy(hipEvent_t event)
{
    auto lock = lock_devices();
    disown(event, "an event");
    delete event;
    return hipSuccess;
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream)
{
    auto lock = enter(stream);
    require_here(event, "an event");
    note_deferred(stream, event);
    event->recorded = true;
    event->time = std::chrono::steady_clock::now();
    return hipSuccess;
}

hipError_t hipEventQuery(hipEvent_t event)
{
    auto lock = lock_devices();
    require_here(event, "an event");
    return has_deferred(event) ? fail(hipErrorNotReady) : hipSuccess;
}

hipError_t hipEventSynchronize(hipEvent_t event)
{
    auto lock = lock_devices();
    require_here(event, "an event");
    finish_deferred(event);
    host_waits++;
    return hipSuccess;
}

hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start, hipEvent_t stop)
{
    if (!start->recorded || !stop->recorded || (start->flags | stop->flags) & hipEventDisableTiming)
        return fail(hipErrorInvalidValue);
    *milliseconds = std::chrono::duration<float, std::milli>(stop->time - start->time).count();
    return hipSuccess;
}

static hipError_t allocate(void **memory, size_t size, bool on_device)
{
    if (getenv("ROCCV_SHIM_FAULTY"))
        return fail(hipErrorIllegalAddress);
    auto lock = lock_devices();
    int device = working_device();
    size_t unit = allocation_alignment(), rounded = (size + unit - 1) / unit * unit;
    if (size > number_from("ROCCV_SHIM_ALLOCATION", MEMORY_BYTES) ||
        posix_memalign(memory, std::max(unit, MEMORY_ALIGNMENT), rounded) != 0)
        return fail(hipErrorOutOfMemory);
    memset(*memory, UNWRITTEN_BYTE, size);
    if (on_device)
        adopt(*memory, rounded, device);
    return hipSuccess;
}

static hipError_t release(void *memory, bool on_device)
{
    auto lock = lock_devices();
    working_device();
    finish_all_deferred();
    if (on_device)
        disown(memory, "memory");
    else
        require_reachable(memory, false);
    free(memory);
    return hipSuccess;
}

hipError_t hipMalloc(void **memory, size_t size)
{
    return allocate(memory, size, true);
}

hipError_t hipHostMalloc(void **memory, size_t size, unsigned /*flags*/)
{
    return allocate(memory, size, false);
}

hipError_t hipFree(void *memory)
{
    return release(memory, true);
}

hipError_t hipHostFree(void *memory)
{
    return release(memory, false);
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t size, hipMemcpyKind kind,
                          hipStream_t stream)
{
    auto lock = enter(stream);
    if (size == 0)
        return hipSuccess;
    require_reachable(to, kind != hipMemcpyDeviceToHost);
    require_reachable(from, kind != hipMemcpyHostToDevice);
    memcpy(to, from, size);
    copies++;
    return hipSuccess;
}

hipError_t hipMemsetAsync(void *memory, int value, size_t size, hipStream_t stream)
{
    auto lock = enter(stream);
    if (size == 0)
        return hipSuccess;
    require_reachable(memory, true);
    memset(memory, value, size);
    return hipSuccess;
}
