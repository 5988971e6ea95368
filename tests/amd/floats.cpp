/* Floating-point arithmetic, rounding to nearest and keeping denormals. */
#include <cmath>

#include "tests/amd/bits.h"
#include "tests/amd/operation.h"

/* A NaN gives way to a number, and -0 is less than +0. */
template <class T> static inline T least(T a, T b)
{
    bool first = a < b || std::isnan(b) || (a == b && std::copysign(T{1}, a) < 0);
    return first ? a : b;
}

template <class T> static inline T greatest(T a, T b)
{
    return -least(-a, -b);
}

template <class T> static inline T median(T a, T b, T c)
{
    if (std::isnan(a) || std::isnan(b) || std::isnan(c))
        return least(least(a, b), c);
    return greatest(least(a, b), least(greatest(a, b), c));
}

template <class T> static T flushed(T value)
{
    return std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(T{0}, value) : value;
}

/* The hardware promises either neighbour of the exact result. So that a kernel which relies on the
 * nearer one fails, half of all results are the farther. */
template <class T> static T approximate(long double exact)
{
    T nearer = T(exact);
    bool stray = std::isnormal(nearer) && nearer != exact && recast<Word<T>>(nearer) & 2;
    return flushed(stray ? std::nextafter(nearer, exact > nearer ? INFINITY : -INFINITY) : nearer);
}

/* Division is a series of refinements between v_div_scale and v_div_fixup, which only act on
 * extreme values. Here nothing is scaled, and those values are simply divided. */
template <class T> static inline T fixed_quotient(T quotient, T divisor, T dividend)
{
    auto ordinary = [](T value) { return std::abs(value) > 0x1p-40f && std::abs(value) < 0x1p40f; };
    return ordinary(divisor) && ordinary(dividend) ? quotient : dividend / divisor;
}

template <class I, class T> static inline I truncated(T value)
{
    constexpr double LEAST = std::numeric_limits<I>::min(), MOST = std::numeric_limits<I>::max();
    return std::isnan(value) ? 0 : I(std::clamp<double>(value, LEAST, MOST));
}

/* The newest Radeons have these in the scalar unit as well. */
template <class F> static void in_both_units(const std::string &name, F function)
{
    vector("v_" + name, function);
    scalar("s_" + name + "; v_s_" + name, function);
}

template <class T> static void define_arithmetic(const std::string &type)
{
    in_both_units("add" + type, [](T a, T b) { return a + b; });
    in_both_units("sub" + type, [](T a, T b) { return a - b; });
    vector("v_subrev" + type, [](T a, T b) { return b - a; });
    in_both_units("mul" + type, [](T a, T b) { return a * b; });
    for (const char *name : {"fma", "fmac", "fmaak", "fmamk", "div_fmas"})
        in_both_units(name + type, [](T a, T b, T c) { return std::fma(a, b, c); });
    vector("v_div_scale" + type, [](T a, T, T) { return Carried<T>{a, false}; });
    vector("v_div_fixup" + type, [](T a, T b, T c) { return fixed_quotient(a, b, c); });
    for (const char *name : {"rcp", "rcp_iflag"})
        in_both_units(name + type, [](T a) { return approximate<T>(1.0L / flushed(a)); });
    in_both_units("sqrt" + type, [](T a) { return approximate<T>(sqrtl(flushed(a))); });
    in_both_units("rsq" + type, [](T a) { return approximate<T>(1 / sqrtl(flushed(a))); });

    in_both_units("min" + type, [](T a, T b) { return least(a, b); });
    in_both_units("max" + type, [](T a, T b) { return greatest(a, b); });
    /* No instruction: what the decoder adds for the modifier. */
    vector("clamp" + type, [](T a) { return least(greatest(a, T{0}), T{1}); });

    in_both_units("floor" + type, [](T a) { return std::floor(a); });
    in_both_units("ceil" + type, [](T a) { return std::ceil(a); });
    in_both_units("trunc" + type, [](T a) { return std::trunc(a); });
    in_both_units("rndne" + type, [](T a) { return std::nearbyint(a); });
    vector("v_fract" + type,
           [](T a) { return std::min(a - std::floor(a), std::nextafter(T{1}, T{0})); });
    vector("v_ldexp" + type, [](T a, i32 b) { return std::ldexp(a, b); });
    vector("v_frexp_mant" + type, [](T a) {
        int exponent;
        return std::frexp(a, &exponent);
    });
    vector("v_frexp_exp_i32" + type,
           [](T a) { return std::isfinite(a) && a != 0 ? std::ilogb(a) + 1 : 0; });

    in_both_units("cvt" + type + "_i32", [](i32 a) { return T(a); });
    in_both_units("cvt" + type + "_u32", [](u32 a) { return T(a); });
    in_both_units("cvt_i32" + type, [](T a) { return truncated<i32>(a); });
    in_both_units("cvt_u32" + type, [](T a) { return truncated<u32>(a); });
}

static float from_half(u16 bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float size = exponent == 31 ? (fraction ? NAN : INFINITY)
                 : exponent     ? std::ldexp(float(1024 + fraction), exponent - 25)
                                : std::ldexp(float(fraction), -24);
    return bits >> 15 ? -size : size;
}

static u16 to_half(float value)
{
    u16 sign = std::signbit(value) << 15;
    float size = std::abs(value);
    if (!(size < 65536))
        return sign | (std::isnan(value) ? 0x7e00 : 0x7c00);
    int exponent = std::max(std::ilogb(size), -14);
    return sign | (((exponent + 14) << 10) + int(std::nearbyint(std::ldexp(size, 10 - exponent))));
}

void define_floats()
{
    define_arithmetic<float>("_f32");
    define_arithmetic<double>("_f64");
    vector("v_mad_f32; v_mac_f32; v_madak_f32; v_madmk_f32", [](float a, float b, float c) {
        return flushed(flushed(flushed(a) * flushed(b)) + flushed(c));
    });
    vector("v_min3_f32", [](float a, float b, float c) { return least(least(a, b), c); });
    vector("v_max3_f32", [](float a, float b, float c) { return greatest(greatest(a, b), c); });
    vector("v_med3_f32", [](float a, float b, float c) { return median(a, b, c); });
    vector("v_minmax_f32", [](float a, float b, float c) { return greatest(least(a, b), c); });
    vector("v_maxmin_f32", [](float a, float b, float c) { return least(greatest(a, b), c); });

    vector("v_cvt_f32_f64", [](double a) { return float(a); });
    vector("v_cvt_f64_f32", [](float a) { return double{a}; });
    in_both_units("cvt_f32_f16", [](u16 a) { return from_half(a); });
    in_both_units("cvt_f16_f32", [](float a) { return to_half(a); });
    vector("v_cvt_f32_ubyte0", [](u32 a) { return float(a & 255); });
    vector("v_cvt_f32_ubyte1", [](u32 a) { return float(a >> 8 & 255); });
    vector("v_cvt_f32_ubyte2", [](u32 a) { return float(a >> 16 & 255); });
    vector("v_cvt_f32_ubyte3", [](u32 a) { return float(a >> 24); });
    vector("v_cvt_flr_i32_f32; v_cvt_floor_i32_f32",
           [](float a) { return truncated<i32>(std::floor(a)); });
}
