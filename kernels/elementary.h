/* Transcendental functions from + - * / alone. Those of libm differ between systems in the last
 * bit, which would now and then change a pixel or a draw. These are good to about 1e-15. */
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
