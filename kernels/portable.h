/* The common subset of C11 and HIP in which the pixel maths is written, once, for every backend. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Always inlined, so that constant arguments specialise the body and loops around it vectorise. */
#if defined(__HIP__) || defined(__CUDACC__)
#define INLINE static inline __host__ __device__ __attribute__((always_inline))
#else
#define INLINE static inline __attribute__((always_inline))
#endif

/* Tells AMD's compiler that a pointer is to the GPU's global memory. */
#ifdef __HIP_DEVICE_COMPILE__
#define AS_GLOBAL(pointer) \
    ((decltype(+(pointer)))(__attribute__((address_space(1))) void *)(uintptr_t)(pointer))
#else
#define AS_GLOBAL(pointer) (pointer)
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

INLINE int imin(int a, int b)
{
    return a < b ? a : b;
}

INLINE int imax(int a, int b)
{
    return a > b ? a : b;
}

INLINE int iclamp(int value, int low, int high)
{
    return imin(imax(value, low), high);
}

/* NaN becomes `low`. Each line is one SIMD maximum or minimum, which fmaxf and fminf are not. */
INLINE float fclamp(float value, float low, float high)
{
    value = value > low ? value : low;
    return value < high ? value : high;
}

/* rintf() of a value within 2^22 of zero. A GPU adds eight times as fast as it rounds. */
INLINE float round_small(float value)
{
    return value + 0x1.8p23f - 0x1.8p23f;
}

/* 1 / value to within a unit in the last place, which takes a GPU one instruction instead of ten.
 * Only for a caller whose result cannot show the difference. */
INLINE float rough_inverse(float value)
{
#ifdef __CUDA_ARCH__
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
#elif defined(__HIP_DEVICE_COMPILE__)
    return __builtin_amdgcn_rcpf(value);
#else
    return 1 / value;
#endif
}

INLINE int ceil_div(int value, int divisor)
{
    return (value + divisor - 1) / divisor;
}

/* `alignment` is a power of two. */
INLINE size_t align_up(size_t size, size_t alignment)
{
    return (size + alignment - 1) & ~(alignment - 1);
}

INLINE uint32_t float_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

INLINE float bits_float(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
