/* AMD's runtime, found when the module is loaded. Linking to it would tie the module to one major
 * version, and would start a second runtime beside the one that PyTorch brings.
 *
 * Each call that the module makes is defined here, and passed on by name. A structure that changes
 * gets a new name for its call, such as hipGetDevicePropertiesR0600, and the old name keeps the old
 * layout; so the names that our headers give are right for every later runtime. Attributes are
 * never asked for, since their numbers have changed. */
#include "kernels/hip/vendor.h"

#if defined(__HIP__) && !defined(__HIP_DEVICE_COMPILE__)

#include <dlfcn.h>
#include <functional>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vector>

#define LIBRARY "libamdhip64"

static void *open_loaded()
{
    const char *path = NULL;
    auto look = [](dl_phdr_info *object, size_t, void *found) -> int {
        const char *slash = strrchr(object->dlpi_name, '/');
        if (strncmp(slash ? slash + 1 : object->dlpi_name, LIBRARY, strlen(LIBRARY)) != 0)
            return false;
        *(const char **)found = object->dlpi_name;
        return true;
    };
    return dl_iterate_phdr(look, (void *)&path) ? dlopen(path, RTLD_LAZY) : NULL;
}

static char why_not[512] =
    "the HIP runtime of ROCm 6 or 7 (" LIBRARY ") was not found; install it, or set ROCM_PATH";

/* Returns whether it is there, even if a library that it needs is not: then the loader blames that.
 */
static bool try_runtime(const char *root, const char *name, void **runtime)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s%s", root, *root ? "/lib/" : "", name);
    *runtime = dlopen(path, RTLD_LAZY);
    const char *failure = *runtime ? NULL : dlerror();
    if (failure && strncmp(failure, path, strlen(path)) == 0)
        return false;
    if (failure)
        snprintf(why_not, sizeof why_not, "%.200s cannot be loaded: %s", path, failure);
    return true;
}

static void *open_runtime()
{
    static const char *const names[] = {LIBRARY ".so.7", LIBRARY ".so.6", LIBRARY ".so.5"};
    const char *chosen = getenv("ROCM_PATH");
    void *runtime = open_loaded();
    for (const char *name : names)
        if (runtime || (chosen && try_runtime(chosen, name, &runtime)))
            return runtime;
    for (const char *name : names)
        if (try_runtime("", name, &runtime) || try_runtime("/opt/rocm", name, &runtime))
            return runtime;
    return NULL;
}

static void *find_call(const char *name)
{
    static void *runtime = open_runtime();
    return runtime ? dlsym(runtime, name) : NULL;
}

#define SPELL(name) #name

/* The exports of a runtime that is already loaded must not take these calls' place, nor ours its.
 */
#define HIDE(name) __asm__(".hidden " SPELL(name));

#define PASS_ON_OR(otherwise, result, name, parameters, ...)             \
    extern "C" result name parameters                                    \
    {                                                                    \
        static auto call = (result(*) parameters)find_call(SPELL(name)); \
        return call ? call(__VA_ARGS__) : otherwise;                     \
    }                                                                    \
    HIDE(name)
#define PASS_ON(...) PASS_ON_OR(hipErrorSharedObjectSymbolNotFound, hipError_t, __VA_ARGS__)

PASS_ON_OR(why_not, const char *, hipGetErrorString, (hipError_t error), error)
PASS_ON(hipGetLastError, ())
PASS_ON(hipDriverGetVersion, (int *version), version)
PASS_ON(hipRuntimeGetVersion, (int *version), version)

PASS_ON(hipGetDeviceCount, (int *count), count)
PASS_ON(hipGetDeviceProperties, (hipDeviceProp_t * all, int device), all, device)
PASS_ON(hipGetDevice, (int *device), device)
PASS_ON(hipDeviceSynchronize, ())

PASS_ON(hipStreamCreateWithFlags, (hipStream_t * stream, unsigned flags), stream, flags)
PASS_ON(hipStreamDestroy, (hipStream_t stream), stream)
PASS_ON(hipStreamSynchronize, (hipStream_t stream), stream)
PASS_ON(hipStreamWaitEvent, (hipStream_t stream, hipEvent_t event, unsigned flags), stream, event,
        flags)
PASS_ON(hipStreamIsCapturing, (hipStream_t stream, hipStreamCaptureStatus *status), stream, status)
PASS_ON(hipThreadExchangeStreamCaptureMode, (hipStreamCaptureMode * mode), mode)

PASS_ON(hipEventCreate, (hipEvent_t * event), event)
PASS_ON(hipEventCreateWithFlags, (hipEvent_t * event, unsigned flags), event, flags)
PASS_ON(hipEventDestroy, (hipEvent_t event), event)
PASS_ON(hipEventRecord, (hipEvent_t event, hipStream_t stream), event, stream)
PASS_ON(hipEventQuery, (hipEvent_t event), event)
PASS_ON(hipEventSynchronize, (hipEvent_t event), event)
PASS_ON(hipEventElapsedTime, (float *time, hipEvent_t start, hipEvent_t stop), time, start, stop)

PASS_ON(hipMalloc, (void **memory, size_t size), memory, size)
PASS_ON(hipFree, (void *memory), memory)
PASS_ON(hipHostMalloc, (void **memory, size_t size, unsigned flags), memory, size, flags)
PASS_ON(hipHostFree, (void *memory), memory)
PASS_ON(hipMemcpyAsync,
        (void *to, const void *from, size_t size, hipMemcpyKind kind, hipStream_t stream), to, from,
        size, kind, stream)
PASS_ON(hipMemsetAsync, (void *memory, int value, size_t size, hipStream_t stream), memory, value,
        size, stream)

/* The compiler writes the calls of these, to launch a kernel. */
PASS_ON(__hipPushCallConfiguration, (dim3 grid, dim3 block, size_t shared, hipStream_t stream),
        grid, block, shared, stream)
PASS_ON(__hipPopCallConfiguration, (dim3 * grid, dim3 *block, size_t *shared, hipStream_t *stream),
        grid, block, shared, stream)
PASS_ON(hipLaunchKernel,
        (const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared,
         hipStream_t stream),
        kernel, grid, block, arguments, shared, stream)

/* It also writes the calls that hand our kernels to the runtime as the module is loaded. Those wait
 * until a device is chosen, for ROCm 5 aborts at its start if it has no code for a GPU. */
static std::vector<std::function<void()>> &postponed()
{
    static std::vector<std::function<void()>> calls;
    return calls;
}

#define IN_RUNTIME(name) ((decltype(&name))find_call(#name))

/* Returns the place that will hold the runtime's handle. */
extern "C" void **__hipRegisterFatBinary(const void *code)
{
    void **handle = new void *();
    postponed().push_back([=] { *handle = IN_RUNTIME(__hipRegisterFatBinary)(code); });
    return handle;
}

extern "C" void __hipRegisterFunction(void **handle, const void *kernel, char *symbol,
                                      const char *name, unsigned limit, void *thread, void *block,
                                      void *block_size, void *grid_size, int *warp_size)
{
    postponed().push_back([=] {
        IN_RUNTIME(__hipRegisterFunction)
        ((void **)*handle, kernel, symbol, name, limit, thread, block, block_size, grid_size,
         warp_size);
    });
}

extern "C" void __hipUnregisterFatBinary(void **handle)
{
    if (*handle)
        IN_RUNTIME(__hipUnregisterFatBinary)((void **)*handle);
    delete handle;
}

extern "C" hipError_t hipSetDevice(int device)
{
    static auto call = [] {
        for (const auto &registration : postponed())
            registration();
        return IN_RUNTIME(hipSetDevice);
    }();
    return call(device);
}

HIDE(__hipRegisterFatBinary)
HIDE(__hipRegisterFunction)
HIDE(__hipUnregisterFatBinary)
HIDE(hipSetDevice)

#endif
