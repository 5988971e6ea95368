/* dct_inverse() is linear until it rounds, and its weights fit in 16 bits. So each pass is a
 * product of matrices, two terms to an instruction. */
#include "kernels/cpu/tuned/idct.h"

#ifdef X86

enum {
    FIRST_SHIFT = DCT_CONSTANT_BITS - DCT_EXTRA_BITS,
    SECOND_SHIFT = DCT_CONSTANT_BITS + DCT_EXTRA_BITS + 3
};

/* The inputs come in pairs: 0 and 2, 4 and 6, 1 and 3, 5 and 7. */
INLINE int first_of_pair(int pair)
{
    return pair % 2 * 4 + pair / 2;
}

void idct_open(idct_steps *steps, const uint16_t zigzag[JPEG_COEFFICIENTS])
{
    for (int i = 0; i < JPEG_COEFFICIENTS; i++) {
        int x = i % JPEG_BLOCK, y = i / JPEG_BLOCK;
        steps->steps[jpeg_slot(x, y)] = (int16_t)zigzag[jpeg_zigzag(x, y)];
    }
    for (int i = 0; i < JPEG_COEFFICIENTS; i++) {
        steps->most[i] = (int16_t)(INT16_MAX / (float)imax(steps->steps[i], 1));
        steps->least[i] = (int16_t)-steps->most[i];
    }
    for (int i = 0; i < JPEG_BLOCK; i++) {
        int32_t impulse[JPEG_BLOCK] = {0};
        impulse[first_of_pair(i / 2) + i % 2 * 2] = 1 << FIRST_SHIFT;
        dct_inverse(impulse, 1, true);
        for (int output = 0; output < 4; output++)
            steps->weights[i / 2][output][i % 2] = (int16_t)impulse[output];
    }
}

INLINE native_vector repeated(const int16_t *row)
{
    __m128i part = _mm_load_si128((const __m128i *)row);
#if VECTOR_BYTES == 64
    return _mm512_broadcast_i32x4(part);
#else
    return _mm256_broadcastsi128_si256(part);
#endif
}

INLINE native_vector load_row(const idct_steps *steps, const int16_t *const *blocks, int y)
{
    int at = y * JPEG_BLOCK;
#if VECTOR_BYTES == 64
    native_vector row = repeated(blocks[0] + at);
    UNROLLED
    for (int i = 1; i < PARTS; i++)
        row = _mm512_mask_broadcast_i32x4(row, (__mmask16)(15 << 4 * i),
                                          _mm_load_si128((const __m128i *)(blocks[i] + at)));
#else
    native_vector row =
        _mm256_loadu2_m128i((const __m128i *)(blocks[1] + at), (const __m128i *)(blocks[0] + at));
#endif
    row = X86(max_epi16)(X86(min_epi16)(row, repeated(steps->most + at)),
                         repeated(steps->least + at));
    return X86(mullo_epi16)(row, repeated(steps->steps + at));
}

/* The outputs `i` and 7 - `i`, from the pairs and their weights. */
INLINE void butterfly(native_vector *early, native_vector *late, const int_vector *pairs,
                      const int_vector *by, int shift)
{
    int_vector even = vector_of(1 << (shift - 1)), odd = {0};
    UNROLLED
    for (int i = 0; i < 2; i++) {
        even = vector_add_products(even, pairs[i], by[i]);
        odd = vector_add_products(odd, pairs[2 + i], by[2 + i]);
    }
    *early = (native_vector)((even + odd) >> shift);
    *late = (native_vector)((even - odd) >> shift);
}

INLINE int_vector pair_of_weights(const int16_t *weights)
{
    int32_t pair;
    memcpy(&pair, weights, sizeof pair);
    return vector_of(pair);
}

/* A value that saturates here is sure to put a sample beyond the limit. */
INLINE void transform_columns(const idct_steps *steps, native_vector rows[JPEG_BLOCK])
{
    native_vector halves[2][JPEG_BLOCK];
    UNROLLED
    for (int half = 0; half < 2; half++) {
        int_vector pairs[4], by[4];
        UNROLLED
        for (int p = 0; p < 4; p++) {
            native_vector a = rows[first_of_pair(p)], b = rows[first_of_pair(p) + 2];
            pairs[p] = (int_vector)(half ? X86(unpackhi_epi16)(a, b) : X86(unpacklo_epi16)(a, b));
        }
        UNROLLED
        for (int y = 0; y < 4; y++) {
            UNROLLED
            for (int p = 0; p < 4; p++)
                by[p] = pair_of_weights(steps->weights[p][y]);
            butterfly(&halves[half][y], &halves[half][7 - y], pairs, by, FIRST_SHIFT);
        }
    }
    UNROLLED
    for (int y = 0; y < JPEG_BLOCK; y++)
        rows[y] = X86(packs_epi32)(halves[0][y], halves[1][y]);
}

/* Leaves the samples less 128, with the last four of each block reversed. */
INLINE native_vector transform_row(const idct_steps *steps, native_vector row)
{
    int_vector by[4], pairs[] = {(int_vector)X86(shuffle_epi32)(row, 0x00),
                                 (int_vector)X86(shuffle_epi32)(row, 0x55),
                                 (int_vector)X86(shuffle_epi32)(row, 0xaa),
                                 (int_vector)X86(shuffle_epi32)(row, 0xff)};
    UNROLLED
    for (int p = 0; p < 4; p++)
        by[p] = (int_vector)repeated((const int16_t *)steps->weights[p]);
    native_vector early, late;
    butterfly(&early, &late, pairs, by, SECOND_SHIFT);
    return X86(packs_epi32)(early, late);
}

INLINE void store_two_rows(uint8_t *to, ptrdiff_t stride, native_vector upper, native_vector lower)
{
    uint8_t order[VECTOR_BYTES];
    UNROLLED
    for (int i = 0; i < VECTOR_BYTES; i++)
        order[i] = (uint8_t)(i % PART_BYTES ^ (i & 4 ? 3 : 0));
    byte_vector samples = (byte_vector)X86(shuffle_epi8)(X86(packs_epi16)(upper, lower),
                                                         (native_vector)vector_load(order));
    samples = vector_unzip_eights(samples ^ 128);
    memcpy(to, &samples, VECTOR_BYTES / 2);
#if VECTOR_BYTES == 64
    _mm256_storeu_si256((__m256i *)(to + stride), _mm512_extracti64x4_epi64((__m512i)samples, 1));
#else
    _mm_storeu_si128((__m128i *)(to + stride), _mm256_extracti128_si256((__m256i)samples, 1));
#endif
}

bool idct_row(const idct_steps *steps, block_row blocks, uint8_t *rows, ptrdiff_t stride)
{
    short_vector all = {0};
    int is_paired = blocks.across - 1;
    for (int first = 0; first < blocks.count; first += PARTS) {
        const int16_t *group[PARTS];
        for (int i = 0; i < PARTS; i++) {
            int x = imin(first + i, blocks.count - 1);
            group[i] = blocks.first +
                       ((x >> is_paired) * blocks.mcu_blocks + (x & is_paired)) * JPEG_COEFFICIENTS;
        }
        native_vector v[JPEG_BLOCK];
        UNROLLED
        for (int y = 0; y < JPEG_BLOCK; y++)
            v[y] = load_row(steps, group, y);
        transform_columns(steps, v);
        UNROLLED
        for (int y = 0; y < JPEG_BLOCK; y += 2) {
            native_vector upper = transform_row(steps, v[y]),
                          lower = transform_row(steps, v[y + 1]);
            all |= ((short_vector)upper + JPEG_SAMPLE_LIMIT) |
                   ((short_vector)lower + JPEG_SAMPLE_LIMIT);
            store_two_rows(rows + y * stride + first * JPEG_BLOCK, stride, upper, lower);
        }
    }
    uint16_t any = 0;
    for (int i = 0; i < 2 * LANES; i++)
        any |= all[i];
    return any < 2 * JPEG_SAMPLE_LIMIT;
}

#endif
