/* What the compilers cannot work out for themselves. No hint changes a result. */
#pragma once

#include "kernels/hip/target.h"

/* A pointer that was read from memory might be to any kind, so its loads are slower, "flat" ones.
 *
 * On AMD, a kernel seldom has to say: the rows of every image_view are global, and so are the
 * pointers that it reads from its job, unless a lambda hides where they came from. NVIDIA's
 * compiler has to be told of each. */
template <typename T> DEVICE T *in_global(T *pointer)
{
#ifdef __CUDACC__
    __builtin_assume(__isGlobal(pointer));
#endif
    return AS_GLOBAL(pointer);
}

#ifdef __HIP_DEVICE_COMPILE__

/* Of global memory that nothing writes while the kernel runs. What all lanes want of it is read
 * once, into scalar registers. */
template <typename T> DEVICE const T *in_constant(const T *pointer)
{
    /* Through an integer, or the two casts would cancel. */
    return (const T *)(const __attribute__((address_space(4))) T *)(uintptr_t)pointer;
}

/* The same of a structure. Unless it is seen to be aligned, its bytes are read in each lane. */
template <typename T> DEVICE const T *constant_record(const T *record)
{
    return in_constant((const T *)((uintptr_t)record & -alignof(T)));
}

/* Where a kernel's first argument lies. Taking its address could copy it into scratch memory. */
#define first_argument(argument) ((const uint8_t *)__builtin_amdgcn_kernarg_segment_ptr())

/* For a pointer to shared memory that might have been NULL. */
template <typename T> DEVICE T *in_shared(T *pointer)
{
    return (T *)(__attribute__((address_space(3))) T *)(uint32_t)(uintptr_t)pointer;
}

/* Of numbers within 2^23 of zero, which are multiplied faster than any others. */
DEVICE int small_product(int a, int b)
{
    return __mul24(a, b);
}

/* A value that fits in `bits`, with its sign, so that its products can be seen to be small. */
DEVICE int of_bits(int value, int bits)
{
    return (int)((uint32_t)value << (32 - bits)) >> (32 - bits);
}

/* Has these values computed by this line. In long unrolled code, the compiler would otherwise begin
 * everything at once, and run out of registers. */
DEVICE void compute_now(const int32_t *values, int count, int stride)
{
#pragma unroll
    for (int i = 0; i < count; i++)
        asm volatile("" ::"v"(values[i * stride]) : "memory");
    __builtin_amdgcn_sched_barrier(0);
}

/* Hides where a value came from, so that nothing that follows from it is computed early and kept in
 * a register. */
DEVICE int afresh(int value)
{
    asm volatile("" : "+v"(value));
    return value;
}

/* AMD's selector has a byte where NVIDIA's has four bits. */
DEVICE uint32_t amd_byte_perm(uint32_t low, uint32_t high, uint32_t order)
{
    uint32_t selector =
        (order & 7) | (order & 0x70) << 4 | (order & 0x700) << 8 | (order & 0x7000) << 12;
    return __builtin_amdgcn_perm(high, low, selector);
}

/* HIP has these by name only: it picks bytes one by one, its __ldg() is a plain load, and its fast
 * division is the full one. */
#define __byte_perm amd_byte_perm
#define __ldg(pointer) (*in_constant(pointer))
#define __fdividef(dividend, divisor) ((dividend)*__builtin_amdgcn_rcpf(divisor))

#else

/* Macros, because even a function that does nothing changes the code that nvcc makes. */
#define in_constant(pointer) (pointer)
#define constant_record(record) (record)
#define first_argument(argument) ((const uint8_t *)&(argument))
#define in_shared(pointer) (pointer)
#define small_product(a, b) ((a) * (b))
#define of_bits(value, bits) (value)
#define compute_now(values, count, stride) ((void)0)
#define afresh(value) (value)

#endif
