/* Integer arithmetic that the scalar and vector units share. */
#pragma once

#include <algorithm>
#include <bit>
#include <limits>

#include "tests/amd/instruction.h"

template <class T> constexpr u32 BITS = 8 * sizeof(T);

template <class T> T saturated(i64 value)
{
    return T(std::clamp<i64>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

/* Its sign is extended if T is signed. */
template <class T> T bit_field(T value, u32 offset, u32 width)
{
    T low = value >> offset % BITS<T>;
    u32 spare = BITS<T> - std::min(width, BITS<T>);
    return width ? T(std::make_unsigned_t<T>(low) << spare) >> spare : 0;
}

template <class T> T reversed(T value)
{
    T result = 0;
    for (u32 i = 0; i < BITS<T>; i++)
        result |= (value >> i & 1) << (BITS<T> - 1 - i);
    return result;
}

/* These give -1 if there is no bit to find. */
template <class T> i32 leading_zeros(T value)
{
    return value ? std::countl_zero(value) : -1;
}

template <class T> i32 trailing_zeros(T value)
{
    return value ? std::countr_zero(value) : -1;
}

inline i32 leading_signs(i32 value)
{
    return leading_zeros(u32(value ^ value >> 31));
}
