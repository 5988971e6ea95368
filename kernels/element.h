/* Reading and writing one element of any type. Stages compute in float, in the image's own units.
 */
#pragma once

#include "kernels/image.h"

/* The 16-bit float conversions work on bits, so no compiler can fuse a multiplication into them. */
INLINE float half_to_float(uint16_t half)
{
    uint32_t sign = (uint32_t)(half & 0x8000) << 16, magnitude = (uint32_t)(half & 0x7fff) << 13;
    uint32_t finite = float_bits(bits_float(magnitude) * 0x1p112f);
    return bits_float(sign | (magnitude >= 0x0f800000 ? magnitude | 0x7f800000 : finite));
}

INLINE uint16_t float_to_half(float value)
{
    uint32_t bits = float_bits(value), magnitude = bits & 0x7fffffff;
    /* Adding one half leaves a subnormal's rounded mantissa in the low bits. */
    uint32_t subnormal = float_bits(bits_float(magnitude) + 0.5f) - 0x3f000000;
    uint32_t normal = (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
    uint32_t half = magnitude > 0x7f800000    ? 0x7e00
                    : magnitude >= 0x47800000 ? 0x7c00
                    : magnitude < 0x38800000  ? subnormal
                                              : normal;
    return (uint16_t)((bits >> 16 & 0x8000) | half);
}

INLINE float bfloat_to_float(uint16_t bfloat)
{
    return bits_float((uint32_t)bfloat << 16);
}

INLINE uint16_t float_to_bfloat(float value)
{
    uint32_t bits = float_bits(value);
    bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
    return (uint16_t)(is_nan ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

/* The values of black and white. */
INLINE float type_black(int type)
{
    return type == TYPE_I8 ? -128.0f : 0.0f;
}

INLINE float type_white(int type)
{
    return type == TYPE_U8 ? 255.0f : type == TYPE_I8 ? 127.0f : type == TYPE_U16 ? 65535.0f : 1.0f;
}

/* The nearest value that `type` holds: integers saturate, ties go to even, and NaN becomes 0. */
INLINE float round_to_type(float value, int type)
{
    switch (type) {
    case TYPE_F32: return value;
    case TYPE_F16: return half_to_float(float_to_half(value));
    case TYPE_BF16: return bfloat_to_float(float_to_bfloat(value));
    case TYPE_I8: return rintf(fclamp(isnan(value) ? 0.0f : value, -128.0f, 127.0f)) + 0.0f;
    default: return rintf(fclamp(value, 0.0f, type_white(type)));
    }
}

INLINE float element_load(const void *elements, ptrdiff_t index, int type)
{
    switch (type) {
    case TYPE_U8: return (float)((const uint8_t *)elements)[index];
    case TYPE_I8: return (float)((const int8_t *)elements)[index];
    case TYPE_U16: return (float)((const uint16_t *)elements)[index];
    case TYPE_F16: return half_to_float(((const uint16_t *)elements)[index]);
    case TYPE_BF16: return bfloat_to_float(((const uint16_t *)elements)[index]);
    case TYPE_U32:
    case TYPE_I32: return (float)((const uint32_t *)elements)[index];
    default: return ((const float *)elements)[index];
    }
}

/* Stores round_to_type(value, type). */
INLINE void element_store(void *elements, ptrdiff_t index, int type, float value)
{
    switch (type) {
    case TYPE_U8: ((uint8_t *)elements)[index] = (uint8_t)round_to_type(value, TYPE_U8); break;
    case TYPE_I8: ((int8_t *)elements)[index] = (int8_t)round_to_type(value, TYPE_I8); break;
    case TYPE_U16: ((uint16_t *)elements)[index] = (uint16_t)round_to_type(value, TYPE_U16); break;
    case TYPE_F16: ((uint16_t *)elements)[index] = float_to_half(value); break;
    case TYPE_BF16: ((uint16_t *)elements)[index] = float_to_bfloat(value); break;
    default: ((float *)elements)[index] = value; break;
    }
}

INLINE float view_load(const image_view *view, int x, int y, int channel)
{
    return element_load(view_at(view, x, y, channel), 0, view->shape.type);
}

INLINE void view_store(const image_view *view, int x, int y, int channel, float value)
{
    element_store(view_at(view, x, y, channel), 0, view->shape.type, value);
}
