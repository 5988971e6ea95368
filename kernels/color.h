/* Colour arithmetic, in the order of operations of torchvision, or of OpenCV where it says so. */
#pragma once

#include <float.h>

#include "kernels/element.h"
#include "kernels/elementary.h"

/* The weights sum to 0.9999, so the floor of white is 254, as in torchvision. */
INLINE float color_luma(float red, float green, float blue, int type)
{
    float luma = fmaf(blue, 0.114f, fmaf(green, 0.587f, red * 0.2989f));
    return type == TYPE_U8 ? floorf(luma) : luma;
}

/* factor * value + (1 - factor) * other, clamped, and for u8 truncated. */
INLINE float color_blend(float value, float other, float factor, float white, int type)
{
    float blend = fclamp(fmaf(other, 1 - factor, value * factor), 0, white);
    return type == TYPE_U8 ? floorf(blend) : blend;
}

/* What a pixel adds to a luma sum, in units of 1 / `scale`. Integers add up in any order. */
INLINE int32_t color_luma_units(float luma, float scale)
{
    return (int32_t)rintf(fclamp(luma * scale, -0x1p30f, 0x1p30f));
}

/* Bytes have no NaN or -0, for which a GPU's single instructions would give other bits. */
INLINE float color_greater(float a, float b, int type)
{
    return ON_GPU && type == TYPE_U8 ? fmaxf(a, b) : a > b ? a : b;
}

INLINE float color_lesser(float a, float b, int type)
{
    return ON_GPU && type == TYPE_U8 ? fminf(a, b) : a < b ? a : b;
}

/* Of numbers that have come from pixels of this type. */
INLINE float color_quotient(float dividend, float divisor, int type)
{
    return type == TYPE_U8 ? tame_quotient(dividend, divisor) : dividend / divisor;
}

/* Turns the hue of `rgb`, each 0..1, by a fraction of the circle. `type` is the image's. */
INLINE void color_turn_hue(float *rgb, float turn, int type)
{
    float r = rgb[0], g = rgb[1], b = rgb[2];
    float high = color_greater(color_greater(r, g, type), b, type);
    float low = color_lesser(color_lesser(r, g, type), b, type);
    float range = high - low, divisor = range == 0 ? 1 : range;
    float saturation = color_quotient(range, range == 0 ? 1 : high, type);

    /* How far the other two channels lie below the highest, in their order around the circle. */
    float next = color_quotient(high - (high == r ? g : high == g ? b : r), divisor, type);
    float previous = color_quotient(high - (high == r ? b : high == g ? r : g), divisor, type);
    float sixths = high == r ? 0.0f : high == g ? 2.0f : 4.0f;

    float hue = (previous + sixths - next) * (1.0f / 6) + 1;
    hue = hue - floorf(hue) + turn;
    hue = (hue - floorf(hue)) * 6;
    float sector = floorf(hue), along = saturation * (hue - sector);

    float falling = fclamp((1 - along) * high, 0, 1);
    float rising = fclamp((along + (1 - saturation)) * high, 0, 1);
    float bottom = fclamp((1 - saturation) * high, 0, 1);
    sector = sector < 6 ? sector : 0;
    rgb[0] = sector < 1   ? high
             : sector < 2 ? falling
             : sector < 4 ? bottom
             : sector < 5 ? rising
                          : high;
    rgb[1] = sector < 1 ? rising : sector < 3 ? high : sector < 4 ? falling : bottom;
    rgb[2] = sector < 2 ? bottom : sector < 3 ? rising : sector < 5 ? high : falling;
}

/* `value` times `numerator` over `divisor`, as OpenCV has it: by a table of quotients in 4096ths.
 * No number here is too long for a float. No quotient comes nearer to a tie than 1 / (2 divisor),
 * which is over twice what the rough inverse can put it out by. */
INLINE float color_table_ratio(float value, float numerator, float divisor)
{
    float quotient =
        round_small(numerator * 4096 * rough_inverse(color_greater(divisor, 1, TYPE_U8)));
    return round_small(fmaf(value * quotient, 0x1p-12f, 0x1p-13f)); /* so that halves go up */
}

/* OpenCV's RGB2HSV. Floats have hue in degrees; u8 has half of that, and saturation up to 255. */
INLINE void color_to_hsv(float *pixel, int type)
{
    float r = pixel[0], g = pixel[1], b = pixel[2];
    float high = color_greater(color_greater(r, g, type), b, type);
    float low = color_lesser(color_lesser(r, g, type), b, type);
    float range = high - low, lead = high == r ? g - b : high == g ? b - r : r - g;
    float sixths = high == r ? 0.0f : high == g ? 2.0f : 4.0f;

    bool bytes = type == TYPE_U8;
    float hue = bytes ? color_table_ratio(fmaf(sixths, range, lead), 30, range)
                      : fmaf(lead, 60 / (range + FLT_EPSILON), 60 * sixths);
    pixel[0] = hue < 0 ? hue + (bytes ? 180.0f : 360.0f) : hue;
    pixel[1] = bytes ? color_table_ratio(range, 255, high) : range / (fabsf(high) + FLT_EPSILON);
    pixel[2] = high;
}

INLINE void color_from_hsv(float *pixel, int type)
{
    float sixths = pixel[0] * (type == TYPE_U8 ? 1.0f / 30 : 1.0f / 60), high = pixel[2];
    float range = pixel[1] * (type == TYPE_U8 ? 1.0f / 255 : 1.0f) * high;
    sixths = fmaf(floorf(sixths * (1.0f / 6)), -6, sixths);
    /* A channel is full within a sixth of its own hue, and empty within a sixth of the opposite. */
    float shortfall[] = {2 - fabsf(sixths - 3), fabsf(sixths - 2) - 1, fabsf(sixths - 4) - 1};
    for (int c = 0; c < 3; c++)
        pixel[c] = round_to_type(fmaf(fclamp(shortfall[c], 0, 1), -range, high), type);
}

/* A power law with a straight toe, such as sRGB's. */
typedef struct {
    float knee, toe_slope, toe_offset;          /* up to the knee: a line */
    float scale, shift, exponent, gain, offset; /* gain (scale x + shift)^exponent + offset */
    float most;                                 /* of the result, whose least is 0 */
} power_curve;

INLINE float color_power(const power_curve *curve, float x)
{
    float octaves = curve->exponent * portable_log2f(fmaf(curve->scale, x, curve->shift));
    float power = fmaf(curve->gain, portable_exp2f(octaves), curve->offset);
    float toe = fmaf(curve->toe_slope, x, curve->toe_offset);
    return fclamp(x > curve->knee ? power : toe, 0, curve->most);
}

/* From light in 0..1 to sRGB's levels. */
INLINE power_curve color_srgb_curve(float white)
{
    power_curve curve = {0.0031308f,     12.92f * white,  0,    1, 0, 1 / 2.4f,
                         1.055f * white, -0.055f * white, white};
    return curve;
}

/* Lab's curve is a cube root that turns straight below LAB_KNEE. */
#define LAB_KNEE 0.008856f
#define LAB_SLOPE 7.787f
#define LAB_BLACK (16.0f / 116)

INLINE float color_lab_root(float x)
{
    float root = portable_cbrtf(x), toe = fmaf(LAB_SLOPE, x, LAB_BLACK);
    return x > LAB_KNEE ? root : toe;
}

INLINE float color_lab_cube(float x)
{
    float cube = x * x * x, toe = (x - LAB_BLACK) * (1 / LAB_SLOPE);
    return cube > LAB_KNEE ? cube : toe;
}

/* OpenCV's weights of red, green and blue in luma. */
#define LUMA_RED 0.299f
#define LUMA_GREEN 0.587f
#define LUMA_BLUE 0.114f

/* OpenCV's RGB2GRAY on integers. */
INLINE uint32_t color_opencv_gray(uint32_t red, uint32_t green, uint32_t blue)
{
    return (red * 9798 + green * 19235 + blue * 3735 + (1 << 14)) >> 15;
}

/* A sum with weights in 16384ths, rounded half up. The weights go in two halves, which keeps the
 * sums of YCrCb within 16 bits, where vectors have twice the lanes. */
INLINE int16_t color_weighted(int a, int a_weight, int b, int b_weight, int c, int c_weight)
{
    int16_t low = (int16_t)(a * (a_weight & 127) + b * (b_weight & 127) + c * (c_weight & 127));
    int16_t high = (int16_t)(a * (a_weight >> 7) + b * (b_weight >> 7) + c * (c_weight >> 7));
    return (int16_t)((int16_t)(high + (low >> 7) + 64) >> 7);
}

/* `value` plus such a sum of two terms, saturated. */
INLINE uint8_t color_corrected(int value, int a, int a_weight, int b, int b_weight)
{
    return (uint8_t)iclamp((int16_t)(value + color_weighted(a, a_weight, b, b_weight, 0, 0)), 0,
                           255);
}

/* OpenCV's RGB2YCrCb on u8, and its YCrCb2RGB. */
INLINE void color_to_ycrcb(uint8_t *pixel)
{
    int luma = color_weighted(pixel[0], 4899, pixel[1], 9617, pixel[2], 1868);
    pixel[1] = color_corrected(128, pixel[0] - luma, 11682, 0, 0);
    pixel[2] = color_corrected(128, pixel[2] - luma, 9241, 0, 0);
    pixel[0] = (uint8_t)luma;
}

INLINE void color_from_ycrcb(uint8_t *pixel)
{
    int luma = pixel[0], red = pixel[1] - 128, blue = pixel[2] - 128;
    pixel[0] = color_corrected(luma, red, 22987, 0, 0);
    pixel[1] = color_corrected(luma, red, -11698, blue, -5636);
    pixel[2] = color_corrected(luma, blue, 29049, 0, 0);
}
