/* Bytes packed in words. Each vendor has instructions for some of this that HIP has no name for. */
#pragma once

#include "kernels/hip/job.h"

DEVICE uint32_t byte_of(const uint32_t *words, int index)
{
    /* AMD's compiler has to see that this is a byte to convert it, or multiply it, in one step. */
    if (FOR_AMD)
        return words[index / 4] >> index % 4 * 8 & 255;
    return __byte_perm(words[index / 4], 0, 0x4440 + index % 4);
}

/* The low byte of each. */
DEVICE uint32_t pack_bytes(uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
    return __byte_perm(__byte_perm(a, b, 0x40), __byte_perm(c, d, 0x40), 0x5410);
}

/* Each clamped to 0..255. Shifts must not do the packing: for gfx950, clang 22 makes them a
 * v_ashr_pk_u8_i32, and takes the half of its result that is left alone to be zero. */
DEVICE uint32_t pack_clamped(int a, int b, int c, int d)
{
#ifdef __CUDACC__
    uint32_t word;
    asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, 0;" : "=r"(word) : "r"(d), "r"(c));
    asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;" : "+r"(word) : "r"(b), "r"(a));
    return word;
#else
    return pack_bytes(iclamp(a, 0, 255), iclamp(b, 0, 255), iclamp(c, 0, 255), iclamp(d, 0, 255));
#endif
}

/* Conversion is slow, but the low bits of the floats from 2^23 count whole numbers. */
DEVICE uint32_t whole_to_low_byte(float whole)
{
    return float_bits(whole + 0x1p23f);
}

/* round_to_type(value, TYPE_U8), in the low byte. */
DEVICE uint32_t rounded_byte(float value)
{
#ifdef __CUDACC__
    uint32_t byte;
    asm("cvt.rni.sat.u8.f32 %0, %1;" : "=r"(byte) : "f"(value));
    return byte;
#else
    return whole_to_low_byte(fminf(fmaxf(value, 0), 255));
#endif
}

/* The same of four values. */
DEVICE uint32_t pack_rounded(const float *values)
{
    if (FOR_AMD)
        return pack_bytes(rounded_byte(values[0]), rounded_byte(values[1]), rounded_byte(values[2]),
                          rounded_byte(values[3]));
    return pack_clamped(__float2int_rn(values[0]), __float2int_rn(values[1]),
                        __float2int_rn(values[2]), __float2int_rn(values[3]));
}

/* The same, but towards zero. */
DEVICE uint32_t pack_truncated(const float *values)
{
    return pack_clamped(__float2int_rz(values[0]), __float2int_rz(values[1]),
                        __float2int_rz(values[2]), __float2int_rz(values[3]));
}

/* Adds the products of two int16_t with the low or the high two of the bytes that __byte_perm()
 * would pick. AMD has to widen those, and picks them as it does. Its gfx11 has no such sum. */
template <bool HIGH>
DEVICE uint32_t add_products(uint32_t sum, uint32_t weights, uint32_t low, uint32_t high = 0,
                             uint32_t order = 0x3210)
{
#if defined(__HIP_DEVICE_COMPILE__) && __has_builtin(__builtin_amdgcn_sdot2)
    typedef short halves __attribute__((ext_vector_type(2)));
    constexpr uint32_t ZEROS_BETWEEN = 0x0c000c00;
    order >>= HIGH ? 8 : 0;
    uint32_t pair =
        __builtin_amdgcn_perm(high, low, ZEROS_BETWEEN | (order & 7) | (order & 0x70) << 12);
    return __builtin_amdgcn_sdot2(__builtin_bit_cast(halves, weights),
                                  __builtin_bit_cast(halves, pair), (int)sum, false);
#elif defined(__CUDACC__)
    uint32_t bytes = order == 0x3210 ? low : __byte_perm(low, high, order);
    if (HIGH)
        asm("dp2a.hi.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(weights), "r"(bytes));
    else
        asm("dp2a.lo.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(weights), "r"(bytes));
    return sum;
#else
    uint32_t words[] = {low, high};
    order >>= HIGH ? 8 : 0;
    return sum + (int16_t)weights * byte_of(words, (int)(order & 7)) +
           (int16_t)(weights >> 16) * byte_of(words, (int)(order >> 4 & 7));
#endif
}

/* The same for each channel of two pixels, which begin `low` and run on into `high`. */
template <int CHANNELS>
DEVICE void add_two_pixels(uint32_t *sums, uint32_t weights, uint32_t low, uint32_t high)
{
#pragma unroll
    for (int c = 0; c < CHANNELS; c += 2) {
        uint32_t order = 0x1100 + 0x1010 * CHANNELS + 0x1111 * c;
        sums[c] = add_products<false>(sums[c], weights, low, high, order);
        if (c + 1 < CHANNELS)
            sums[c + 1] = add_products<true>(sums[c + 1], weights, low, high, order);
    }
}

/* whole_to_low_byte() the other way. AMD converts as fast as it adds. */
DEVICE float exact_float(uint8_t byte)
{
    return FOR_AMD ? (float)byte : bits_float(float_bits(0x1p23f) | byte) - 0x1p23f;
}

DEVICE float exact_float(float element)
{
    return element;
}

/* The same of a byte among words. */
DEVICE float float_of(const uint32_t *words, int index)
{
    if (FOR_AMD)
        return (float)byte_of(words, index);
    return bits_float(__byte_perm(words[index / 4], float_bits(0x1p23f), 0x7440 + index % 4)) -
           0x1p23f;
}

/* Between a float's bits and an integer that sorts as it does, in either direction. */
DEVICE int32_t sortable(int32_t bits)
{
    return bits ^ (bits >> 31 & INT32_MAX);
}

/* Of an address or a stride, from a whole number of chunks. */
DEVICE int misalignment(uintptr_t bytes)
{
    return (int)(bytes % CHUNK_BYTES);
}

/* COUNT words from any address in shared memory. It reads one more. */
template <int COUNT> DEVICE void read_words(uint32_t *words, const uint8_t *from)
{
#ifdef __CUDACC__
    /* Or else the compiler may lose track of the memory, and use slower loads that suit any. */
    uint32_t address = (uint32_t)__cvta_generic_to_shared(from);
    const uint32_t *aligned = (const uint32_t *)__cvta_shared_to_generic(address & ~3u);
#else
    uint32_t address = (uint32_t)(uintptr_t)from;
    const uint32_t *aligned = (const uint32_t *)(from - address % 4);
#endif
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        words[i] = __funnelshift_r(aligned[i], aligned[i + 1], 8 * address);
}

/* The 16 bytes that begin `shift` bytes into `low` and run on into `high`. */
DEVICE uint4 shift_chunk(uint4 low, uint4 high, int shift)
{
    uint32_t words[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
    /* Between values. A choice between elements can become an index, which needs scratch. */
    auto choose = [](bool is_first, uint32_t first, uint32_t second) {
        return is_first ? first : second;
    };
#pragma unroll
    for (int i = 0; i < 6; i++)
        words[i] = choose(shift & 8, words[i + 2], words[i]);
#pragma unroll
    for (int i = 0; i < 5; i++)
        words[i] = choose(shift & 4, words[i + 1], words[i]);
#pragma unroll
    for (int i = 0; i < 4; i++)
        words[i] = __funnelshift_r(words[i], words[i + 1], 8 * shift);
    return make_uint4(words[0], words[1], words[2], words[3]);
}

/* Copying a chunk from global to shared memory, in two halves so that many can be under way. */
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800

enum { COPIES_AT_ONCE = 1 };

struct chunk_copy {
};

DEVICE chunk_copy begin_copy(void *to, const void *from)
{
    uint32_t place = (uint32_t)__cvta_generic_to_shared(to);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(place), "l"(from));
    return {};
}

DEVICE void end_copy(chunk_copy)
{
}

DEVICE void await_copies()
{
    asm volatile("cp.async.wait_all;" ::: "memory");
}

#else

enum { COPIES_AT_ONCE = per_vendor(4, 2) };

struct chunk_copy {
    uint4 *to;
    uint4 chunk;
};

DEVICE chunk_copy begin_copy(void *to, const void *from)
{
    return {(uint4 *)to, *(const uint4 *)from};
}

DEVICE void end_copy(const chunk_copy &copy)
{
    if (copy.to)
        *in_shared(copy.to) = copy.chunk;
}

DEVICE void await_copies()
{
}

#endif
