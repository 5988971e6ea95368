/* Comparisons, of both units. The decoder makes v_cmpx from v_cmp. */
#include <cmath>

#include "tests/amd/operation.h"

template <class T, class F> static void define_vector(const std::string &name)
{
    vector("v_cmp_" + name, [](T a, T b) -> bool { return F{}(a, b); });
}

template <class T, class Short, class F> static void define_scalar(const std::string &name)
{
    scalar("s_cmp_" + name, [](bool &scc, T a, T b) { return scc = F{}(a, b); });
    scalar("s_cmpk_" + name, [](bool &scc, T a, Short b) { return scc = F{}(a, T{b}); });
}

template <class F> static void define_for_integers(const std::string &name, F)
{
    define_vector<u16, F>(name + "_u16");
    define_vector<i16, F>(name + "_i16");
    define_vector<u32, F>(name + "_u32");
    define_vector<i32, F>(name + "_i32");
    define_vector<u64, F>(name + "_u64");
    define_vector<i64, F>(name + "_i64");
    std::string scalar_name = name == "ne" ? "lg" : name;
    define_scalar<u32, u16, F>(scalar_name + "_u32");
    define_scalar<i32, i16, F>(scalar_name + "_i32");
    define_scalar<u64, u16, F>(scalar_name + "_u64");
}

/* A relation and its opposite differ in what they say of NaN too. */
template <class F> static void define_for_floats(const std::string &name, F)
{
    using Not = decltype([](auto a, auto b) { return !F{}(a, b); });
    std::string opposite = name == "o" ? "u" : "n" + name;
    define_vector<float, F>(name + "_f32");
    define_vector<double, F>(name + "_f64");
    define_vector<float, Not>(opposite + "_f32");
    define_vector<double, Not>(opposite + "_f64");
    scalar("s_cmp_" + name + "_f32", [](bool &scc, float a, float b) { return scc = F{}(a, b); });
    scalar("s_cmp_" + opposite + "_f32",
           [](bool &scc, float a, float b) { return scc = !F{}(a, b); });
}

template <class F> static void define_for_all(const std::string &name, F relation)
{
    define_for_integers(name, relation);
    define_for_floats(name, relation);
}

/* The bits are for signalling and quiet NaN, and then from minus to plus infinity. */
template <class T> static bool is_in_classes(T value, u32 classes)
{
    constexpr int QUIET_BIT = std::numeric_limits<T>::digits - 2;
    if (std::isnan(value))
        return classes >> (recast<Word<T>>(value) >> QUIET_BIT & 1) & 1;
    int size = std::isinf(value) ? 3 : std::isnormal(value) ? 2 : value != 0;
    return classes >> (std::signbit(value) ? 5 - size : 6 + size) & 1;
}

void define_comparisons()
{
    define_for_all("lt", [](auto a, auto b) { return a < b; });
    define_for_all("le", [](auto a, auto b) { return a <= b; });
    define_for_all("eq", [](auto a, auto b) { return a == b; });
    define_for_all("ge", [](auto a, auto b) { return a >= b; });
    define_for_all("gt", [](auto a, auto b) { return a > b; });
    define_for_integers("ne", [](auto a, auto b) { return a != b; });
    define_for_floats("lg", [](auto a, auto b) { return std::islessgreater(a, b); });
    define_for_floats("o", [](auto a, auto b) { return !std::isunordered(a, b); });
    vector("v_cmp_class_f32", [](float a, u32 b) { return is_in_classes(a, b); });
    vector("v_cmp_class_f64", [](double a, u32 b) { return is_in_classes(a, b); });
}
