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
#elif defined(ROCCV_PLAIN_CODE)
#define INLINE static inline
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

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define ON_GPU true
#else
#define ON_GPU false
#endif

/* Of a loop whose count is a constant once its function is inlined. Clang would obey GCC's pragma
 * before that, and then take minutes over the result. */
#if ON_GPU
#define UNROLLED _Pragma("unroll")
#elif defined(__cplusplus) || defined(__clang__) || defined(ROCCV_PLAIN_CODE)
#define UNROLLED
#else
#define UNROLLED _Pragma("GCC unroll 64")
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

/* NaN becomes `low`. Each line is one SIMD maximum or minimum, which fmaxf and fminf are not; but
 * they are NVIDIA's, which takes +0 to be above -0. */
INLINE float fclamp(float value, float low, float high)
{
#ifdef __CUDA_ARCH__
    return fminf(fmaxf(value, low), high);
#else
    value = value > low ? value : low;
    return value < high ? value : high;
#endif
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

/* dividend / divisor, where both are within 2^20 of 1 or the first is 0. A GPU then has no extremes
 * to test for, and divisions by one number share its inverse. */
INLINE float tame_quotient(float dividend, float divisor)
{
#ifdef __CUDA_ARCH__
    float inverse = rough_inverse(divisor);
    inverse = fmaf(fmaf(-divisor, inverse, 1), inverse, inverse);
    float quotient = dividend * inverse;
    return fmaf(fmaf(-divisor, quotient, dividend), inverse, quotient);
#else
    return dividend / divisor;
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
