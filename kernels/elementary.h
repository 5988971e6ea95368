/* Transcendental functions from + - * / alone. Those of libm differ between systems in the last
 * bit, which would now and then change a pixel or a draw. The doubles are good to about 1e-15.
 * The floats, whose polynomials are least-squares fits, are for loops over pixels: about 1e-6. */
#pragma once

#include "kernels/portable.h"

#define PI 3.14159265358979323846
#define LN_2 0.69314718055994530942

INLINE double portable_exp(double x)
{
    x = x < -700 ? -700 : x > 700 ? 700 : x;
    double octaves = (double)(int)(x * (1 / LN_2) + (x < 0 ? -0.5 : 0.5));
    double r = x - octaves * LN_2, r2 = r * r;
    /* The Pade approximant of order 6: its numerator and denominator differ in one sign. */
    double even = 665280 + r2 * (75600 + r2 * (840 + r2));
    double odd = r * (332640 + r2 * (10080 + r2 * 42));

    uint64_t bits = (uint64_t)((int)octaves + 1023) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return (even + odd) / (even - odd) * power;
}

/* `x` is positive and normal. */
INLINE double portable_log(double x)
{
    /* x = mantissa * 2^octaves, with the mantissa within a factor sqrt(2) of 1. */
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    int octaves = (int)((bits + 0x00095f619980c433u) >> 52) - 1023;
    bits -= (uint64_t)octaves << 52;
    double mantissa;
    memcpy(&mantissa, &bits, sizeof mantissa);

    double s = (mantissa - 1) / (mantissa + 1), series = 0;
    for (int n = 19; n > 0; n -= 2)
        series = series * (s * s) + 1.0 / n;
    return 2 * s * series + octaves * LN_2;
}

/* sin(pi x), exactly 0 at whole numbers. |x| is below 2^31. */
INLINE double portable_sinpi(double x)
{
    int half_turns = (int)(x + (x < 0 ? -0.5 : 0.5));
    double angle = (x - half_turns) * PI, series = 1;
    for (int n = 21; n > 1; n -= 2)
        series = 1 - series * (angle * angle) * (1.0 / (n * (n - 1)));
    return half_turns & 1 ? -angle * series : angle * series;
}

/* `x` is positive and normal. */
INLINE float portable_log2f(float x)
{
    /* x = (1 + f) * 2^octaves, with 1 + f within a factor sqrt(2) of 1. */
    int32_t octaves = (int32_t)((float_bits(x) + 0x004afb0d) >> 23) - 127;
    float f = bits_float(float_bits(x) - ((uint32_t)octaves << 23)) - 1;
    float series = fmaf(fmaf(fmaf(0.16769313f, f, -0.26776844f), f, 0.2961796f), f, -0.35954647f);
    series = fmaf(fmaf(fmaf(series, f, 0.48061119f), f, -0.72135969f), f, 1.4426965f);
    return fmaf(series, f, (float)octaves);
}

/* `x` is positive and normal. A guess at the inverse, unlike one at the root, needs no division to
 * be put right. */
INLINE float portable_cbrtf(float x)
{
    int32_t third_of_bits = (int32_t)((float)(int32_t)float_bits(x) * (1.0f / 3));
    float inverse = bits_float(0x54a21d2a - (uint32_t)third_of_bits);
    float root = x * inverse * inverse, e = fmaf(-root, inverse, 1);
    /* (1 - e)^(-2/3), for |e| up to 0.105. */
    float series = fmaf(fmaf(fmaf(0.42314044f, e, 0.45856225f), e, 0.49385723f), e, 0.55553627f);
    return root * fmaf(fmaf(series, e, 0.66666657f), e, 1);
}

/* It saturates at the least and greatest normal powers of two. */
INLINE float portable_exp2f(float x)
{
    /* The addition rounds to whole octaves, and leaves them, biased, in the low bits. */
    const float magic = 0x1p23f + 127;
    x = fclamp(x, -126, 127);
    float shifted = x + magic, r = x - (shifted - magic);
    float series = fmaf(fmaf(0.0013324005f, r, 0.0096662049f), r, 0.055505239f);
    series = fmaf(fmaf(fmaf(series, r, 0.24022352f), r, 0.69314714f), r, 1);
    return series * bits_float(float_bits(shifted) << 23);
}
