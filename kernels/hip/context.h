/* A thread's context, which all the libraries in a process share.
 *
 * CUDA's runtime says that a thread with no context is on device 0, and makes a context there if
 * that is selected again. Only the driver can tell the two apart, and leave a thread with none. */
#pragma once

#include "kernels/hip/vendor.h"

#if defined(__CUDACC__)

#include <dlfcn.h>

/* The runtime has loaded the driver by the time that it has found a device. */
template <typename Argument> static auto driver_call(const char *name)
{
    return (int (*)(Argument))dlsym(dlopen("libcuda.so.1", RTLD_LAZY), name);
}

static inline bool thread_has_context()
{
    static auto get_current = driver_call<void **>("cuCtxGetCurrent");
    void *context = NULL;
    get_current(&context);
    return context;
}

static inline void leave_context()
{
    static auto set_current = driver_call<void *>("cuCtxSetCurrent");
    set_current(NULL);
}

#elif defined(__HIP__)

/* In ROCm a thread always has a device, and selecting one sets nothing up. */
static inline bool thread_has_context()
{
    return true;
}

static inline void leave_context()
{
}

#endif
