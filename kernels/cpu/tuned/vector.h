/* The level's widest vector, and the few operations on it that C cannot spell or compilers do not
 * find. The plain C branch of each is its definition. */
#pragma once

#include "kernels/element.h"

/* A window is the stretch of bytes within which one instruction can shuffle freely. */
#if defined(__AVX512VBMI__) && defined(__AVX512VNNI__)
#include <immintrin.h>
#define VECTOR_BYTES 64
#define WINDOW_BYTES 64
#define X86(operation) _mm512_##operation
typedef __m512i native_vector;
#elif defined(__AVX2__) && defined(__FMA__) && defined(__F16C__)
#include <immintrin.h>
#define VECTOR_BYTES 32
#define WINDOW_BYTES 16
#define X86(operation) _mm256_##operation
typedef __m256i native_vector;
#else
#ifdef __aarch64__
#include <arm_neon.h>
#endif
#define VECTOR_BYTES 16
#define WINDOW_BYTES 16
#endif

enum { LANES = VECTOR_BYTES / 4, WINDOWS = VECTOR_BYTES / WINDOW_BYTES };

/* A pick, or byte index, that gives zero. */
enum { PICK_ZERO = 0x80 };

typedef uint8_t byte_vector __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t short_vector __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t int_vector __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t uint_vector __attribute__((vector_size(VECTOR_BYTES)));
typedef float float_vector __attribute__((vector_size(VECTOR_BYTES)));

/* Or else the compiler may load a vector again for each instruction that uses it. */
#ifdef X86
#define KEEP_IN_REGISTER(vector) __asm__("" : "+v"(vector))
#else
#define KEEP_IN_REGISTER(vector) ((void)0)
#endif

INLINE byte_vector vector_load(const void *from)
{
    byte_vector vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

INLINE void vector_store(void *to, byte_vector vector)
{
    memcpy(to, &vector, sizeof vector);
}

/* Past the caches, if the level can. `to` is aligned to a vector. */
INLINE void vector_stream(void *to, byte_vector vector)
{
#if VECTOR_BYTES == 64
    _mm512_stream_si512(to, (__m512i)vector);
#elif VECTOR_BYTES == 32
    _mm256_stream_si256(to, (__m256i)vector);
#else
    vector_store(to, vector);
#endif
}

INLINE int_vector vector_of(int32_t value)
{
    return (int_vector){0} + value;
}

INLINE float_vector vector_of_float(float value)
{
    return (float_vector)vector_of((int32_t)float_bits(value));
}

/* Each window from its own offset. */
INLINE byte_vector vector_load_windows(const uint8_t *from, const int offsets[WINDOWS])
{
#if VECTOR_BYTES == 32
    return (byte_vector)_mm256_loadu2_m128i((const __m128i *)(from + offsets[1]),
                                            (const __m128i *)(from + offsets[0]));
#else
    return vector_load(from + offsets[0]);
#endif
}

/* In order, where they overlap. */
INLINE void vector_store_windows(uint8_t *to, const int offsets[WINDOWS], byte_vector vector)
{
#if VECTOR_BYTES == 32
    _mm_storeu_si128((__m128i *)(to + offsets[0]), _mm256_castsi256_si128((__m256i)vector));
    _mm_storeu_si128((__m128i *)(to + offsets[1]), _mm256_extracti128_si256((__m256i)vector, 1));
#else
    vector_store(to + offsets[0], vector);
#endif
}

/* Each byte becomes the one that its pick names in the same window. */
INLINE byte_vector vector_pick(byte_vector bytes, byte_vector picks)
{
#if VECTOR_BYTES == 64
    __mmask64 wanted = _mm512_testn_epi8_mask((__m512i)picks, _mm512_set1_epi8((char)PICK_ZERO));
    return (byte_vector)_mm512_maskz_permutexvar_epi8(wanted, (__m512i)picks, (__m512i)bytes);
#elif VECTOR_BYTES == 32
    return (byte_vector)_mm256_shuffle_epi8((__m256i)bytes, (__m256i)picks);
#elif defined(__aarch64__)
    return (byte_vector)vqtbl1q_u8((uint8x16_t)bytes, (uint8x16_t)picks);
#else
    uint8_t from[VECTOR_BYTES], to[VECTOR_BYTES];
    vector_store(from, bytes);
    vector_store(to, picks);
    for (int i = 0; i < VECTOR_BYTES; i++)
        to[i] = to[i] & PICK_ZERO ? 0 : from[to[i] % WINDOW_BYTES];
    return vector_load(to);
#endif
}

/* Each lane becomes the one that its pick names, or zero if that is negative. */
INLINE int_vector vector_pick_lanes(int_vector lanes, int_vector picks)
{
#if VECTOR_BYTES == 64
    __mmask16 wanted = _mm512_cmpge_epi32_mask((__m512i)picks, _mm512_setzero_si512());
    return (int_vector)_mm512_maskz_permutexvar_epi32(wanted, (__m512i)picks, (__m512i)lanes);
#elif VECTOR_BYTES == 32
    return (int_vector)_mm256_permutevar8x32_epi32((__m256i)lanes, (__m256i)picks) & (picks >= 0);
#else
    int_vector at = picks & 3;
    return (int_vector){lanes[at[0]], lanes[at[1]], lanes[at[2]], lanes[at[3]]} & (picks >= 0);
#endif
}

/* Adds to each lane the two products of its int16_t halves in `a` and `b`. */
INLINE int_vector vector_add_products(int_vector sum, int_vector a, int_vector b)
{
#if VECTOR_BYTES == 64
    return (int_vector)_mm512_dpwssd_epi32((__m512i)sum, (__m512i)a, (__m512i)b);
#elif VECTOR_BYTES == 32
    return sum + (int_vector)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#else
    int_vector low_a = (int_vector)((uint_vector)a << 16) >> 16;
    int_vector low_b = (int_vector)((uint_vector)b << 16) >> 16;
    return sum + low_a * low_b + (a >> 16) * (b >> 16);
#endif
}

/* The upper 16 bits of each product. */
INLINE short_vector vector_high_products(short_vector a, short_vector b)
{
#ifdef X86
    return (short_vector)X86(mulhi_epu16)((native_vector)a, (native_vector)b);
#else
    uint_vector x = (uint_vector)a, y = (uint_vector)b;
    return (short_vector)((x & 0xffff) * (y & 0xffff) >> 16 | ((x >> 16) * (y >> 16) & 0xffff0000));
#endif
}

/* Left to itself, a compiler finds the slower instruction for counts that are all the same. */
INLINE int_vector vector_shift_right(int_vector values, int_vector counts)
{
#ifdef X86
    return (int_vector)X86(srav_epi32)((native_vector)values, (native_vector)counts);
#else
    return values >> counts;
#endif
}

INLINE float_vector vector_fma(float_vector a, float_vector b, float_vector sum)
{
#ifdef X86
    return X86(fmadd_ps)(a, b, sum);
#elif defined(__aarch64__)
    return vfmaq_f32(sum, a, b);
#else
    for (int i = 0; i < LANES; i++)
        sum[i] = fmaf(a[i], b[i], sum[i]);
    return sum;
#endif
}

/* The lesser of each pair of u8 or f32 elements, or the greater. */
INLINE byte_vector vector_extreme(byte_vector a, byte_vector b, int type, bool greater)
{
    float_vector x = (float_vector)a, y = (float_vector)b;
#ifdef X86
    if (type == TYPE_F32)
        return (byte_vector)(greater ? X86(max_ps)(x, y) : X86(min_ps)(x, y));
    return (byte_vector)(greater ? X86(max_epu8)((native_vector)a, (native_vector)b)
                                 : X86(min_epu8)((native_vector)a, (native_vector)b));
#else
#ifdef __aarch64__
    if (type == TYPE_U8)
        return (byte_vector)(greater ? vmaxq_u8(a, b) : vminq_u8(a, b));
#endif
    byte_vector first = type == TYPE_F32 ? (byte_vector)(greater ? x > y : x < y)
                                         : (byte_vector)(greater ? a > b : a < b);
    return (a & first) | (b & ~first);
#endif
}

/* Rounds to integers that saturate to round_to_type(values, TYPE_U8). */
INLINE int_vector vector_round_for_u8(float_vector values)
{
#ifdef X86
    return (int_vector)X86(cvtps_epi32)(X86(min_ps)(vector_of_float(255), values));
#else
    int_vector rounded = {0};
    for (int i = 0; i < LANES; i++)
        rounded[i] = (int32_t)round_to_type(values[i], TYPE_U8);
    return rounded;
#endif
}

/* Gives each byte of `low` a lane, with that of `high` as its upper int16_t. The lanes come in the
 * order that vector_pack() undoes. */
INLINE void vector_unpack_pairs(int_vector pairs[4], byte_vector low, byte_vector high)
{
#ifdef X86
    native_vector zero = {0};
    native_vector first = X86(unpacklo_epi8)((native_vector)low, (native_vector)high);
    native_vector second = X86(unpackhi_epi8)((native_vector)low, (native_vector)high);
    pairs[0] = (int_vector)X86(unpacklo_epi8)(first, zero);
    pairs[1] = (int_vector)X86(unpackhi_epi8)(first, zero);
    pairs[2] = (int_vector)X86(unpacklo_epi8)(second, zero);
    pairs[3] = (int_vector)X86(unpackhi_epi8)(second, zero);
#else
    int32_t lanes[VECTOR_BYTES];
    for (int i = 0; i < VECTOR_BYTES; i++)
        lanes[i] = low[i] | high[i] << 16;
    memcpy(pairs, lanes, sizeof lanes);
#endif
}

/* Saturates to bytes. Each 16 bytes take four lanes from each vector in turn. */
INLINE byte_vector vector_pack(const int_vector values[4])
{
#ifdef X86
    return (byte_vector)X86(packus_epi16)(
        X86(packs_epi32)((native_vector)values[0], (native_vector)values[1]),
        X86(packs_epi32)((native_vector)values[2], (native_vector)values[3]));
#else
    int32_t lanes[VECTOR_BYTES];
    uint8_t bytes[VECTOR_BYTES];
    memcpy(lanes, values, sizeof lanes);
    for (int i = 0; i < VECTOR_BYTES; i++)
        bytes[i] = (uint8_t)iclamp(lanes[i], 0, 255);
    return vector_load(bytes);
#endif
}

/* Saturates to bytes, in order. */
INLINE byte_vector vector_narrow(const int_vector values[4])
{
#if VECTOR_BYTES == 64
    int_vector order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return (byte_vector)_mm512_permutexvar_epi32((__m512i)order, (__m512i)vector_pack(values));
#elif VECTOR_BYTES == 32
    int_vector order = {0, 4, 1, 5, 2, 6, 3, 7};
    return (byte_vector)_mm256_permutevar8x32_epi32((__m256i)vector_pack(values), (__m256i)order);
#else
    return vector_pack(values);
#endif
}

/* Most shuffles keep to the parts of a vector. */
enum { PART_BYTES = 16, PARTS = VECTOR_BYTES / PART_BYTES };

INLINE byte_vector vector_load_parts(const uint8_t *from, ptrdiff_t stride)
{
#if VECTOR_BYTES == 64
    __m512i parts = _mm512_castsi128_si512(_mm_loadu_si128((const __m128i *)from));
    UNROLLED
    for (int i = 1; i < PARTS; i++)
        parts = _mm512_mask_broadcast_i32x4(parts, (__mmask16)(15 << 4 * i),
                                            _mm_loadu_si128((const __m128i *)(from + i * stride)));
    return (byte_vector)parts;
#else
    return vector_load_windows(from, (const int[]){0, (int)stride});
#endif
}

INLINE void vector_store_parts(uint8_t *to, ptrdiff_t stride, byte_vector vector)
{
#if VECTOR_BYTES == 64
    _mm_storeu_si128((__m128i *)to, _mm512_castsi512_si128((__m512i)vector));
    _mm_storeu_si128((__m128i *)(to + stride), _mm512_extracti32x4_epi32((__m512i)vector, 1));
    _mm_storeu_si128((__m128i *)(to + 2 * stride), _mm512_extracti32x4_epi32((__m512i)vector, 2));
    _mm_storeu_si128((__m128i *)(to + 3 * stride), _mm512_extracti32x4_epi32((__m512i)vector, 3));
#else
    vector_store_windows(to, (const int[]){0, (int)stride}, vector);
#endif
}

/* In each part, interleaves the first or the second halves of two vectors, whose cells have `size`
 * bytes: four or eight. */
INLINE int_vector vector_zip(int_vector a, int_vector b, int half, int size)
{
#ifdef X86
    native_vector x = (native_vector)a, y = (native_vector)b;
    if (size == 4)
        return (int_vector)(half ? X86(unpackhi_epi32)(x, y) : X86(unpacklo_epi32)(x, y));
    return (int_vector)(half ? X86(unpackhi_epi64)(x, y) : X86(unpacklo_epi64)(x, y));
#else
    int i = 2 * half;
    return size == 4 ? (int_vector){a[i], b[i], a[i + 1], b[i + 1]}
                     : (int_vector){a[i], a[i + 1], b[i], b[i + 1]};
#endif
}

/* Transposes the square of such cells that lies in each part of PART_BYTES / `size` vectors. */
INLINE void vector_transpose_parts(int_vector *rows, int size)
{
    int half = PART_BYTES / size / 2;
    UNROLLED
    for (int bit = 1; bit <= half; bit *= 2) {
        int_vector zipped[4];
        UNROLLED
        for (int i = 0; i < 2 * half; i++)
            zipped[i] = vector_zip(rows[i / 2], rows[half + i / 2], i % 2, size);
        UNROLLED
        for (int i = 0; i < 2 * half; i++)
            rows[i] = zipped[i];
    }
}

#ifdef X86
/* The first eight bytes of each sixteen, and then the others. */
INLINE byte_vector vector_unzip_eights(byte_vector bytes)
{
#if VECTOR_BYTES == 64
    return (byte_vector)_mm512_permutexvar_epi64((__m512i){0, 2, 4, 6, 1, 3, 5, 7}, (__m512i)bytes);
#else
    return (byte_vector)_mm256_permute4x64_epi64((__m256i)bytes, _MM_SHUFFLE(3, 1, 2, 0));
#endif
}
#endif

/* Values that are below 256 to bytes, in order. */
INLINE byte_vector vector_narrow_shorts(const short_vector values[2])
{
#ifdef X86
    return vector_unzip_eights(
        (byte_vector)X86(packus_epi16)((native_vector)values[0], (native_vector)values[1]));
#else
    uint16_t lanes[VECTOR_BYTES];
    uint8_t bytes[VECTOR_BYTES];
    memcpy(lanes, values, sizeof lanes);
    for (int i = 0; i < VECTOR_BYTES; i++)
        bytes[i] = (uint8_t)lanes[i];
    return vector_load(bytes);
#endif
}

INLINE int_vector vector_load_u16(const uint16_t *from)
{
#if VECTOR_BYTES == 64
    return (int_vector)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)from));
#elif VECTOR_BYTES == 32
    return (int_vector)_mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)from));
#else
    return (int_vector){from[0], from[1], from[2], from[3]};
#endif
}

/* LANES bytes as floats. */
INLINE float_vector vector_load_u8(const uint8_t *from)
{
#if VECTOR_BYTES == 64
    return _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)from)));
#elif VECTOR_BYTES == 32
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)from)));
#else
    return __builtin_convertvector((int_vector){from[0], from[1], from[2], from[3]}, float_vector);
#endif
}
