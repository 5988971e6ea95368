/* The vector unit's integer arithmetic. The decoder makes packed instructions from these. */
#include "tests/amd/bits.h"
#include "tests/amd/operation.h"

using std::max, std::min;

template <class T> static void define_ordered(const std::string &type)
{
    vector("v_min" + type, [](T a, T b) { return min(a, b); });
    vector("v_max" + type, [](T a, T b) { return max(a, b); });
    vector("v_min3" + type, [](T a, T b, T c) { return min(min(a, b), c); });
    vector("v_max3" + type, [](T a, T b, T c) { return max(max(a, b), c); });
    vector("v_med3" + type, [](T a, T b, T c) { return max(min(a, b), min(max(a, b), c)); });
    vector("v_minmax" + type, [](T a, T b, T c) { return max(min(a, b), c); });
    vector("v_maxmin" + type, [](T a, T b, T c) { return min(max(a, b), c); });
    vector("v_add" + type + " clamp", [](T a, T b) { return saturated<T>(i64{a} + b); });
    vector("v_sub" + type + " clamp", [](T a, T b) { return saturated<T>(i64{a} - b); });
    vector("v_subrev" + type + " clamp", [](T a, T b) { return saturated<T>(i64{b} - a); });
}

template <class T> static void define_shifts()
{
    using S = std::make_signed_t<T>;
    std::string n = std::to_string(BITS<T>);
    vector("v_mov_b" + n, [](T a) { return a; });
    vector("v_lshlrev_b" + n, [](u32 a, T b) { return T(b << a % BITS<T>); });
    vector("v_lshrrev_b" + n, [](u32 a, T b) { return T(b >> a % BITS<T>); });
    vector("v_ashrrev_i" + n, [](u32 a, S b) { return S(b >> a % BITS<T>); });
}

/* Bit 4a + 2b + c of the truth table. */
static inline u32 by_truth_table(u32 a, u32 b, u32 c, u32 table)
{
    u32 result = 0;
#pragma GCC unroll 8
    for (int row = 0; row < 8; row++)
        result |=
            -(table >> row & 1) & (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
}

template <class T> static void define_wrapping()
{
    std::string n = std::to_string(BITS<T>);
    vector("v_add_u" + n + "; v_add_i" + n, [](T a, T b) { return T(a + b); });
    vector("v_sub_u" + n + "; v_sub_i" + n, [](T a, T b) { return T(a - b); });
    vector("v_subrev_u" + n, [](T a, T b) { return T(b - a); });
    vector("v_mul_lo_u" + n, [](T a, T b) { return T(u32{a} * b); });
    vector("v_not_b" + n, [](T a) { return T(~a); });
    vector("v_and_b" + n, [](T a, T b) { return T(a & b); });
    vector("v_or_b" + n, [](T a, T b) { return T(a | b); });
    vector("v_xor_b" + n, [](T a, T b) { return T(a ^ b); });
    vector("v_bitop3_b" + n, [](T a, T b, T c, u32 d) { return T(by_truth_table(a, b, c, d)); });
    vector("v_cndmask_b" + n, [](T a, T b, bool c) { return c ? b : a; });
}

static inline Carried<u32> sum(u32 a, u32 b, bool carry)
{
    return {a + b + carry, bool((a > ~b) | (carry & (a == ~b)))};
}

static inline Carried<u32> difference(u32 a, u32 b, bool borrow)
{
    return {a - b - borrow, bool((a < b) | (borrow & (a == b)))};
}

static void define_sums()
{
    vector("v_add_co_u32", [](u32 a, u32 b) { return sum(a, b, false); });
    vector("v_sub_co_u32", [](u32 a, u32 b) { return difference(a, b, false); });
    vector("v_subrev_co_u32", [](u32 a, u32 b) { return difference(b, a, false); });
    vector("v_addc_co_u32; v_add_co_ci_u32", [](u32 a, u32 b, bool c) { return sum(a, b, c); });
    vector("v_subb_co_u32; v_sub_co_ci_u32",
           [](u32 a, u32 b, bool c) { return difference(a, b, c); });
    vector("v_subbrev_co_u32; v_subrev_co_ci_u32",
           [](u32 a, u32 b, bool c) { return difference(b, a, c); });
    vector("v_add3_u32", [](u32 a, u32 b, u32 c) { return a + b + c; });
    vector("v_xad_u32", [](u32 a, u32 b, u32 c) { return (a ^ b) + c; });
    vector("v_add_lshl_u32", [](u32 a, u32 b, u32 c) { return (a + b) << c % 32; });
    vector("v_lshl_add_u32", [](u32 a, u32 b, u32 c) { return (a << b % 32) + c; });
    vector("v_lshl_add_u64", [](u64 a, u32 b, u64 c) { return (a << b % 8) + c; });
}

template <class T> static inline i64 low_24(T value)
{
    return bit_field(value, 0, 24);
}

template <class T, class Short, class Long> static void define_products(const std::string &sign)
{
    std::string type = "_" + sign + "32", of_24 = type + "_" + sign + "24";
    vector("v_mul_hi" + type, [](T a, T b) { return T(Long{a} * b >> 32); });
    vector("v_mul" + of_24, [](T a, T b) { return u32(low_24(a)) * u32(low_24(b)); });
    vector("v_mul_hi" + of_24, [](T a, T b) { return T(low_24(a) * low_24(b) >> 32); });
    vector("v_mad" + of_24, [](T a, T b, u32 c) { return u32(low_24(a)) * u32(low_24(b)) + c; });
    vector("v_mad" + type + "_" + sign + "16",
           [](Short a, Short b, u32 c) { return u32(a) * b + c; });
    vector("v_mad_" + sign + "16; v_mad_legacy_" + sign + "16",
           [](Short a, Short b, Short c) { return Short(u32(a) * b + c); });
    vector("v_mad_" + sign + "16 clamp",
           [](Short a, Short b, Short c) { return saturated<Short>(i64{a} * b + c); });
    vector("v_mad_" + sign + "64" + type, [](T a, T b, Long c) {
        Long product = Long{a} * b;
        return Carried<u64>{u64(product) + c, bool((__int128{product} + c) >> 64 & 1)};
    });
}

/* Adds up `term` of the fields of two words. */
template <u32 WIDTH, class A, class B, class F> static inline u32 over_fields(A a, B b, F term)
{
    u32 total = 0;
#pragma GCC unroll 8
    for (u32 at = 0; at < 32; at += WIDTH)
        total += term(bit_field(a, at, WIDTH), bit_field(b, at, WIDTH));
    return total;
}

template <u32 WIDTH, class A, class B> static void define_dot(const std::string &names)
{
    vector(names, [](A a, B b, u32 c) {
        return c + over_fields<WIDTH>(a, b, [](u32 x, u32 y) { return x * y; });
    });
}

template <u32 WIDTH> static void define_sum_of_differences()
{
    vector("v_sad_u" + std::to_string(WIDTH), [](u32 a, u32 b, u32 c) {
        return c + over_fields<WIDTH>(a, b, [](u32 x, u32 y) { return max(x, y) - min(x, y); });
    });
}

/* Selectors below 8 name a byte, the next four the sign of an odd byte, and the rest 0 or 255. */
static inline u32 permuted(u32 high, u32 low, u32 selectors)
{
    u32 result = 0;
#pragma GCC unroll 4
    for (int at = 0; at < 32; at += 8) {
        u32 selector = selectors >> at & 255, index = selector < 8 ? selector : 2 * selector + 1;
        u32 byte = (index & 4 ? high : low) >> index % 4 * 8 & 255;
        u32 fill = selector < 12 ? byte >> 7 : selector > 12;
        result |= (selector < 8 ? byte : fill * 255) << at;
    }
    return result;
}

template <class T> static inline u32 pack_saturated(i64 low, i64 high)
{
    using U = std::make_unsigned_t<T>;
    return U(saturated<T>(low)) | u32{U(saturated<T>(high))} << BITS<T>;
}

static void define_fields()
{
    define_dot<8, u32, u32>("v_dot4_u32_u8; v_dot4_i32_iu8");
    define_dot<8, i32, u32>("v_dot4_i32_iu8 neg_lo:[1,0,0]");
    define_dot<8, u32, i32>("v_dot4_i32_iu8 neg_lo:[0,1,0]");
    define_dot<8, i32, i32>("v_dot4_i32_iu8 neg_lo:[1,1,0]; v_dot4_i32_i8; v_dot4c_i32_i8");
    define_dot<16, u32, u32>("v_dot2_u32_u16");
    define_dot<16, i32, i32>("v_dot2_i32_i16; v_dot2c_i32_i16");
    define_sum_of_differences<8>();
    define_sum_of_differences<16>();
    define_sum_of_differences<32>();

    vector("v_perm_b32", [](u32 a, u32 b, u32 c) { return permuted(a, b, c); });
    vector("v_alignbit_b32", [](u32 a, u32 b, u32 c) { return a << 1 << ~c % 32 | b >> c % 32; });
    vector("v_alignbyte_b32",
           [](u32 a, u32 b, u32 c) { return u32((u64{a} << 32 | b) >> c % 4 * 8); });
    vector("v_pack_b32_f16", [](u16 a, u16 b) { return a | u32{b} << 16; });
    vector("v_cvt_u32_u16", [](u16 a) { return u32{a}; });
    vector("v_cvt_i32_i16", [](i16 a) { return i32{a}; });
    vector("v_cvt_pk_u16_u32", [](u32 a, u32 b) { return pack_saturated<u16>(a, b); });
    vector("v_cvt_pk_i16_i32", [](i32 a, i32 b) { return pack_saturated<i16>(a, b); });
    vector("v_sat_pk_u8_i16", [](i32 a) { return u16(pack_saturated<uint8_t>(i16(a), a >> 16)); });
    vector("v_ashr_pk_u8_i32", [](i32 a, i32 b, u32 c) {
        return u16(pack_saturated<uint8_t>(a >> c % 32, b >> c % 32));
    });
    vector("v_ashr_pk_i8_i32", [](i32 a, i32 b, u32 c) {
        return u16(pack_saturated<int8_t>(a >> c % 32, b >> c % 32));
    });
}

static void define_bits()
{
    vector("v_xnor_b32", [](u32 a, u32 b) { return ~(a ^ b); });
    vector("v_or3_b32", [](u32 a, u32 b, u32 c) { return a | b | c; });
    vector("v_xor3_b32", [](u32 a, u32 b, u32 c) { return a ^ b ^ c; });
    vector("v_and_or_b32", [](u32 a, u32 b, u32 c) { return (a & b) | c; });
    vector("v_lshl_or_b32", [](u32 a, u32 b, u32 c) { return a << b % 32 | c; });
    vector("v_bfi_b32", [](u32 a, u32 b, u32 c) { return (a & b) | (~a & c); });
    vector("v_bfe_u32", [](u32 a, u32 b, u32 c) { return bit_field(a, b, c % 32); });
    vector("v_bfe_i32", [](i32 a, u32 b, u32 c) { return bit_field(a, b, c % 32); });
    vector("v_bfm_b32", [](u32 a, u32 b) { return ((1u << a % 32) - 1) << b % 32; });
    vector("v_bfrev_b32", [](u32 a) { return reversed(a); });
    vector("v_bcnt_u32_b32", [](u32 a, u32 b) { return std::popcount(a) + b; });
    vector("v_ffbh_u32; v_clz_i32_u32", [](u32 a) { return leading_zeros(a); });
    vector("v_ffbl_b32; v_ctz_i32_b32", [](u32 a) { return trailing_zeros(a); });
    vector("v_ffbh_i32; v_cls_i32", [](i32 a) { return leading_signs(a); });
}

void define_integers()
{
    define_ordered<u16>("_u16");
    define_ordered<i16>("_i16");
    define_ordered<u32>("_u32");
    define_ordered<i32>("_i32");
    define_shifts<u16>();
    define_shifts<u32>();
    define_shifts<u64>();
    define_wrapping<u16>();
    define_wrapping<u32>();
    define_sums();
    define_products<u32, u16, u64>("u");
    define_products<i32, i16, i64>("i");
    define_fields();
    define_bits();
}
