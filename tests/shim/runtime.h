/* HIP's runtime calls over the C heap. All work is done before the call that asks for it returns.
 */
#pragma once

#include <atomic>
#include <mutex>
#include <stddef.h>

/* The code that the shim claims to hold. */
#define VENDOR_TARGETS shim::targets()

enum hipError_t {
    hipSuccess,
    hipErrorIllegalAddress,
    hipErrorInvalidConfiguration,
    hipErrorInvalidDevice,
    hipErrorInvalidValue,
    hipErrorNotReady,
    hipErrorOutOfMemory
};

enum hipMemcpyKind { hipMemcpyDeviceToDevice, hipMemcpyDeviceToHost, hipMemcpyHostToDevice };

enum hipStreamCaptureMode { hipStreamCaptureModeGlobal, hipStreamCaptureModeRelaxed };
enum hipStreamCaptureStatus { hipStreamCaptureStatusNone, hipStreamCaptureStatusActive };

enum { hipHostMallocDefault = 0 };
enum { hipStreamNonBlocking = 1 };
enum { hipEventDefault = 0, hipEventDisableTiming = 2 };

struct hipDeviceProp_t {
    char name[256];
    size_t totalGlobalMem;
    int l2CacheSize, multiProcessorCount;
    int pciDomainID, pciBusID, pciDeviceID;
    char gcnArchName[256];
};

using hipStream_t = struct shim_stream *;
using hipEvent_t = struct shim_event *;

const char *hipGetErrorString(hipError_t error);
hipError_t hipGetLastError();

hipError_t hipDriverGetVersion(int *version);
hipError_t hipRuntimeGetVersion(int *version);
hipError_t hipGetDeviceCount(int *count);
hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device);
hipError_t hipGetDevice(int *device);
hipError_t hipSetDevice(int device);
hipError_t hipDeviceSynchronize();

/* For kernels/hip/context.h. The shim's contexts are CUDA's. */
bool thread_has_context();
void leave_context();

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags);
hipError_t hipStreamDestroy(hipStream_t stream);
hipError_t hipStreamSynchronize(hipStream_t stream);
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags);
hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus *status);
hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode *mode);

hipError_t hipEventCreate(hipEvent_t *event);
hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags);
hipError_t hipEventDestroy(hipEvent_t event);
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream = nullptr);
hipError_t hipEventQuery(hipEvent_t event);
hipError_t hipEventSynchronize(hipEvent_t event);
hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start, hipEvent_t stop);

hipError_t hipMalloc(void **memory, size_t size);
hipError_t hipFree(void *memory);
hipError_t hipHostMalloc(void **memory, size_t size, unsigned flags);
hipError_t hipHostFree(void *memory);
hipError_t hipMemcpyAsync(void *to, const void *from, size_t size, hipMemcpyKind kind,
                          hipStream_t stream = nullptr);
hipError_t hipMemsetAsync(void *memory, int value, size_t size, hipStream_t stream = nullptr);

namespace shim
{

/* What every GPU of both vendors allows. */
constexpr unsigned MAX_BLOCK_THREADS = 1024;

/* Keeps `error` for hipGetLastError(), and returns it. */
hipError_t fail(hipError_t error);

const char *targets();

/* How often the host has waited for a device, and for a stream or event; and what it has queued. */
extern std::atomic<int> device_waits, host_waits, launches, copies;

/* While it lives, a kernel of that stream is running, and can reach only its own device's memory.
 */
struct running_kernel {
    std::unique_lock<std::mutex> lock;
    explicit running_kernel(hipStream_t stream);
    ~running_kernel();
};

} // namespace shim
