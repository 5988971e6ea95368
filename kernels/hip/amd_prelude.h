/* What AMD's compiler reads before each source: the device's memcpy must be declared before the
 * shared maths that calls it. nvcc does so itself. */
#pragma once

#include <hip/hip_version.h>

/* HIP's headers before version 7 need this macro, which the newest compilers no longer define. */
#if HIP_VERSION_MAJOR < 7 && __clang_major__ >= 22
#if defined(__HIP_DEVICE_COMPILE__) && !defined(__GFX9__)
#define __AMDGCN_WAVEFRONT_SIZE 32
#else
#define __AMDGCN_WAVEFRONT_SIZE 64
#endif
#endif

#include <hip/hip_runtime.h>
