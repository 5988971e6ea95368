/* The keywords, vector types and intrinsics of HIP's kernel language. */
#pragma once

#include <algorithm>
#include <math.h>
#include <string.h>
#include <type_traits>
#include <utility>

#include "tests/shim/launch.h"

#define __host__
#define __device__
#define __global__
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...)

/* One block runs at a time, so a static variable serves, and ASan guards its ends. shared.ld finds
 * it by the tag; a section attribute would be simpler, but GCC ignores those in templates. */
#define __shared__ static __attribute__((used, abi_tag("shim_shared")))

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names */
#define SHIM_VECTOR2(name, T)            \
    struct alignas(2 * sizeof(T)) name { \
        T x, y;                          \
    };                                   \
    inline name make_##name(T x, T y)    \
    {                                    \
        return {x, y};                   \
    }
#define SHIM_VECTOR4(name, T)                   \
    struct alignas(4 * sizeof(T)) name {        \
        T x, y, z, w;                           \
    };                                          \
    inline name make_##name(T x, T y, T z, T w) \
    {                                           \
        return {x, y, z, w};                    \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

SHIM_VECTOR2(uint2, unsigned)
SHIM_VECTOR4(uint4, unsigned)
SHIM_VECTOR2(float2, float)
SHIM_VECTOR4(float4, float)

inline void __syncthreads(shim::call_site site = {})
{
    shim::wait_for_block(site);
}

namespace shim
{

/* `value` as lane `source` of this group of `width` lanes has it; outside the group, our own. */
template <typename T> T shuffle(T value, int source, int width, call_site site)
{
    static_assert(std::is_arithmetic_v<T> && sizeof(T) <= sizeof(uint64_t));
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    const warp_values &offered = exchange_in_warp(bits, site);
    if (source >= 0 && source < width)
        memcpy(&value, &offered[lane() / width * width + source], sizeof value);
    return value;
}

/* Keeps an argument out of template deduction, so that it converts as with HIP's overloads. */
template <typename T> using same = std::common_type_t<T>;

} // namespace shim

template <typename T>
T __shfl_up(T value, unsigned delta, int width = warpSize, shim::call_site site = {})
{
    return shim::shuffle(value, shim::lane() % width - (int)delta, width, site);
}

template <typename T>
T __shfl_down(T value, unsigned delta, int width = warpSize, shim::call_site site = {})
{
    return shim::shuffle(value, shim::lane() % width + (int)delta, width, site);
}

template <typename T>
T __shfl_xor(T value, int mask, int width = warpSize, shim::call_site site = {})
{
    return shim::shuffle(value, (shim::lane() % width) ^ mask, width, site);
}

/* Integers only: the order of float additions would change their sum. */
template <typename T> T atomicAdd(T *address, shim::same<T> value)
{
    return __atomic_fetch_add(address, value, __ATOMIC_RELAXED);
}

template <typename T> T atomicOr(T *address, shim::same<T> value)
{
    return std::exchange(*address, *address | value);
}

template <typename T> T atomicMin(T *address, shim::same<T> value)
{
    return std::exchange(*address, std::min(*address, value));
}

template <typename T> T atomicMax(T *address, shim::same<T> value)
{
    return std::exchange(*address, std::max(*address, value));
}

template <typename T> T __ldg(const T *address)
{
    return *address;
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector)
{
    uint64_t bytes = uint64_t{high} << 32 | low;
    unsigned result = 0;
    for (int i = 0; i < 4; i++)
        result |= (unsigned)(bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
    return result;
}

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift)
{
    return (unsigned)((uint64_t{high} << 32 | low) >> (shift & 31));
}

inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift)
{
    return (unsigned)((uint64_t{high} << 32 | low) << (shift & 31) >> 32);
}

inline unsigned __umulhi(unsigned a, unsigned b)
{
    return (unsigned)(uint64_t{a} * b >> 32);
}

inline int __popc(unsigned bits)
{
    return __builtin_popcount(bits);
}

inline int __popcll(unsigned long long bits)
{
    return __builtin_popcountll(bits);
}

inline int __clz(int bits)
{
    return bits ? __builtin_clz((unsigned)bits) : 32;
}

/* Saturates, and makes 0 of NaN. */
inline int __float2int_rn(float value)
{
    return isnan(value) ? 0 : (int)fmin(fmax(rint((double)value), INT32_MIN), INT32_MAX);
}

inline int __float2int_rz(float value)
{
    return __float2int_rn(truncf(value));
}

inline float __fdividef(float dividend, float divisor)
{
    return dividend / divisor;
}
