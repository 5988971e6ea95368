/* The scalar unit's arithmetic. */

#include "tests/amd/bits.h"
#include "tests/amd/operation.h"

/* Most instructions set the condition code to whether their result is not zero. */
template <class T> static T tested(bool &scc, T result)
{
    scc = result != 0;
    return result;
}

/* Sums set it to whether the exact result does not fit. */
template <class T> static T narrowed(bool &scc, i64 exact)
{
    scc = exact != T(exact);
    return T(exact);
}

template <class T, class F> static void define_logic(const std::string &name, F)
{
    std::string size = "_b" + std::to_string(BITS<T>);
    scalar("s_" + name + size, [](bool &scc, T a, T b) { return tested<T>(scc, F{}(a, b)); });
    auto save_exec = [](Wave &wave, const Instruction &in) {
        T old = wave.mask_at(EXEC), mask = F{}(T(read_scalar(wave, in.from[0])), old);
        write_scalar(wave, wave.mask_operand(EXEC), tested(wave.scc, mask));
        write_scalar(wave, in.to, old);
    };
    define("s_" + name + "_saveexec" + size, {save_exec, {type_of<T>}});
}

template <class T> static void define_bits()
{
    using S = std::make_signed_t<T>;
    std::string n = std::to_string(BITS<T>);
    define_logic<T>("and", [](T a, T b) { return a & b; });
    define_logic<T>("or", [](T a, T b) { return a | b; });
    define_logic<T>("xor", [](T a, T b) { return a ^ b; });
    define_logic<T>("nand", [](T a, T b) { return ~(a & b); });
    define_logic<T>("nor", [](T a, T b) { return ~(a | b); });
    define_logic<T>("xnor", [](T a, T b) { return ~(a ^ b); });
    define_logic<T>("and_not1", [](T a, T b) { return a & ~b; });
    define_logic<T>("or_not1", [](T a, T b) { return a | ~b; });
    scalar("s_not_b" + n, [](bool &scc, T a) { return tested(scc, ~a); });

    scalar("s_mov_b" + n, [](T a) { return a; });
    scalar("s_cselect_b" + n, [](bool &scc, T a, T b) { return scc ? a : b; });
    scalar("s_cmov_b" + n, [](bool &scc, T a, T old) { return scc ? a : old; });

    scalar("s_lshl_b" + n, [](bool &scc, T a, u32 b) { return tested(scc, a << b % BITS<T>); });
    scalar("s_lshr_b" + n, [](bool &scc, T a, u32 b) { return tested(scc, a >> b % BITS<T>); });
    scalar("s_ashr_i" + n, [](bool &scc, S a, u32 b) { return tested(scc, a >> b % BITS<T>); });
    scalar("s_bfe_u" + n,
           [](bool &scc, T a, u32 b) { return tested(scc, bit_field(a, b, b >> 16 & 127)); });
    scalar("s_bfe_i" + n,
           [](bool &scc, S a, u32 b) { return tested(scc, bit_field(a, b, b >> 16 & 127)); });
    scalar("s_bfm_b" + n, [](u32 a, u32 b) { return ((T{1} << a % BITS<T>)-1) << b % BITS<T>; });

    scalar("s_brev_b" + n, [](T a) { return reversed(a); });
    scalar("s_bcnt1_i32_b" + n, [](bool &scc, T a) { return tested(scc, std::popcount(a)); });
    scalar("s_ff1_i32_b" + n + "; s_ctz_i32_b" + n, [](T a) { return trailing_zeros(a); });
    scalar("s_flbit_i32_b" + n + "; s_clz_i32_u" + n, [](T a) { return leading_zeros(a); });
    scalar("s_bitcmp0_b" + n, [](bool &scc, T a, u32 b) { return scc = ~a >> b % BITS<T> & 1; });
    scalar("s_bitcmp1_b" + n, [](bool &scc, T a, u32 b) { return scc = a >> b % BITS<T> & 1; });
    scalar("s_bitset0_b" + n, [](u32 a, T old) { return old & ~(T{1} << a % BITS<T>); });
    scalar("s_bitset1_b" + n, [](u32 a, T old) { return old | T{1} << a % BITS<T>; });
}

template <class T> static void define_arithmetic(const std::string &type)
{
    scalar("s_add" + type, [](bool &scc, T a, T b) { return narrowed<T>(scc, i64{a} + b); });
    scalar("s_sub" + type, [](bool &scc, T a, T b) { return narrowed<T>(scc, i64{a} - b); });
    scalar("s_min" + type, [](bool &scc, T a, T b) { return scc = a < b, std::min(a, b); });
    scalar("s_max" + type, [](bool &scc, T a, T b) { return scc = a > b, std::max(a, b); });
    scalar("s_mul_hi" + type, [](T a, T b) { return T(u64(a) * u64(b) >> 32); });
}

template <u32 SHIFT> static void define_shifted_sum()
{
    scalar("s_lshl" + std::to_string(SHIFT) + "_add_u32",
           [](bool &scc, u32 a, u32 b) { return narrowed<u32>(scc, (i64{a} << SHIFT) + b); });
}

void define_scalars()
{
    define_bits<u32>();
    define_bits<u64>();
    define_arithmetic<u32>("_u32");
    define_arithmetic<i32>("_i32");
    define_shifted_sum<1>();
    define_shifted_sum<2>();
    define_shifted_sum<3>();
    define_shifted_sum<4>();

    scalar("s_addc_u32; s_add_ci_u32",
           [](bool &scc, u32 a, u32 b) { return narrowed<u32>(scc, i64{a} + b + scc); });
    scalar("s_subb_u32; s_sub_ci_u32",
           [](bool &scc, u32 a, u32 b) { return narrowed<u32>(scc, i64{a} - b - scc); });
    scalar("s_addk_i32",
           [](bool &scc, i16 a, i32 old) { return narrowed<i32>(scc, i64{a} + old); });
    scalar("s_add_u64", [](u64 a, u64 b) { return a + b; });
    scalar("s_sub_u64", [](u64 a, u64 b) { return a - b; });
    scalar("s_mul_u64", [](u64 a, u64 b) { return a * b; });
    scalar("s_mul_i32", [](u32 a, u32 b) { return a * b; });
    scalar("s_mulk_i32", [](i16 a, u32 old) { return a * old; });
    scalar("s_abs_i32", [](bool &scc, i32 a) { return tested(scc, u32(std::abs(i64{a}))); });
    scalar("s_absdiff_i32",
           [](bool &scc, u32 a, u32 b) { return tested(scc, u32(std::abs(i64{i32(a - b)}))); });
    scalar("s_flbit_i32; s_cls_i32", [](i32 a) { return leading_signs(a); });

    scalar("s_movk_i32; s_sext_i32_i16", [](i16 a) { return i32{a}; });
    scalar("s_cmovk_i32", [](bool &scc, i16 a, i32 old) { return scc ? a : old; });
    scalar("s_sext_i32_i8", [](i32 a) { return bit_field(a, 0, 8); });
    scalar("s_pack_ll_b32_b16", [](u32 a, u32 b) { return (a & 0xffff) | b << 16; });
    scalar("s_pack_lh_b32_b16", [](u32 a, u32 b) { return (a & 0xffff) | b >> 16 << 16; });
    scalar("s_pack_hl_b32_b16", [](u32 a, u32 b) { return a >> 16 | b << 16; });
    scalar("s_pack_hh_b32_b16", [](u32 a, u32 b) { return a >> 16 | b >> 16 << 16; });
}
