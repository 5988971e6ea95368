/* Shuffles look up many bytes at once where a table fits in registers, and outrun gathers. */
#include "kernels/cpu/tuned/lookup.h"

#include "kernels/cpu/tuned/row.h"

#if VECTOR_BYTES == 64

/* Each byte of the entries has a table of its own, which is four vectors. */
void lookup_open(lookup_table *table, const void *entries, int size)
{
    table->size = size;
    table->has_rules = false;
    if (size == 1)
        memcpy(table->bytes, entries, LOOKUP_ENTRIES);
    else
        row_split((row_planes){table->bytes, LOOKUP_ENTRIES}, entries, LOOKUP_ENTRIES, size, 1);
}

INLINE __m512i look_up_byte(const uint8_t *table, int byte, __m512i indices)
{
    const __m512i *quarter = (const __m512i *)(table + byte * LOOKUP_ENTRIES);
    return _mm512_mask_blend_epi8(_mm512_movepi8_mask(indices),
                                  _mm512_permutex2var_epi8(quarter[0], indices, quarter[1]),
                                  _mm512_permutex2var_epi8(quarter[2], indices, quarter[3]));
}

INLINE void look_up_block(const uint8_t *restrict table, uint8_t *restrict to,
                          const uint8_t *restrict from, int size)
{
    __m512i indices = _mm512_loadu_si512(from);
    if (size == 1) {
        _mm512_storeu_si512(to, look_up_byte(table, 0, indices));
        return;
    }

    /* Unpacking works within 16 bytes, so the indices are dealt out to suit it. */
    int_vector for_two = {0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15};
    int_vector for_four = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    indices = _mm512_permutexvar_epi32((__m512i)(size == 2 ? for_two : for_four), indices);
    __m512i halves[2][2];
    for (int half = 0; half < size / 2; half++) {
        __m512i low = look_up_byte(table, 2 * half, indices);
        __m512i high = look_up_byte(table, 2 * half + 1, indices);
        halves[half][0] = _mm512_unpacklo_epi8(low, high);
        halves[half][1] = _mm512_unpackhi_epi8(low, high);
    }
    for (int i = 0; i < 2; i++)
        if (size == 2) {
            _mm512_storeu_si512(to + 64 * i, halves[0][i]);
        } else {
            _mm512_storeu_si512(to + 128 * i, _mm512_unpacklo_epi16(halves[0][i], halves[1][i]));
            _mm512_storeu_si512(to + 128 * i + 64,
                                _mm512_unpackhi_epi16(halves[0][i], halves[1][i]));
        }
}

#else

/* Fits a rule to as many entries from `first` as it can, and returns where they end. */
static int fit_rule(bit_rule *rule, const uint8_t *entries, int first)
{
    int x = first, varied = 0, keep = 0;
    for (; x < LOOKUP_ENTRIES; x++) {
        int moved = x ^ first, changed = entries[x] ^ entries[first];
        int wider = keep | (changed & moved & ~varied);
        if (changed != (moved & wider))
            break;
        keep = wider;
        varied |= moved;
    }
    *rule = (bit_rule){(uint8_t)first, (uint8_t)keep, (uint8_t)(entries[first] ^ (first & keep))};
    return x;
}

static bool fit_rules(bit_rule rules[2], const uint8_t *entries)
{
    int first = imin(fit_rule(&rules[0], entries, 0), LOOKUP_ENTRIES - 1);
    return fit_rule(&rules[1], entries, first) == LOOKUP_ENTRIES;
}

void lookup_open(lookup_table *table, const void *entries, int size)
{
    table->size = size;
    table->has_rules = size == 1 && fit_rules(table->rules, entries);
    memcpy(table->bytes, entries, (size_t)LOOKUP_ENTRIES * size);
#if VECTOR_BYTES == 32
    /* Within each half, every 16 entries hold how they differ from the 16 before. */
    for (int half = 0; half < LOOKUP_ENTRIES && size == 1; half += 128)
        for (int i = 16; i < 128; i++)
            table->bytes[half + i] ^= ((const uint8_t *)entries)[half + i - 16];
#endif
}

#if VECTOR_BYTES == 32
/* The differences add up until the index, counted down, turns negative and picks zeros. */
INLINE byte_vector look_up_bytes(const uint8_t *table, byte_vector indices)
{
    byte_vector picks = indices & 127, halves[2] = {0};
    for (int i = 0; i < 128; i += 16, picks -= 16)
        for (int half = 0; half < 2; half++) {
            __m128i entries = _mm_load_si128((const __m128i *)(table + 128 * half + i));
            halves[half] ^= vector_pick((byte_vector)_mm256_broadcastsi128_si256(entries), picks);
        }
    return (byte_vector)_mm256_blendv_epi8((__m256i)halves[0], (__m256i)halves[1],
                                           (__m256i)indices);
}
#endif

INLINE void look_up_block(const uint8_t *table, uint8_t *to, const uint8_t *from, int size)
{
#if VECTOR_BYTES == 32
    if (size == 1) {
        for (int i = 0; i < BLOCK; i += VECTOR_BYTES)
            vector_store(to + i, look_up_bytes(table, vector_load(from + i)));
        return;
    }
#endif
#pragma GCC unroll 8
    for (int i = 0; i < BLOCK; i++)
        memcpy(to + i * size, table + from[i] * size, (size_t)size);
}

#endif

INLINE void look_up_row(const uint8_t *restrict table, uint8_t *restrict to, const uint8_t *from,
                        int count, int size)
{
    for (int i = 0; i < count; i = next_block(i, count))
        look_up_block(table, to + i * size, from + i, size);
}

static void follow_rules(bit_rule low, bit_rule high, uint8_t *restrict to, const uint8_t *from,
                         int count)
{
    for (int x = 0; x < count; x = next_block(x, count))
        for (int i = 0; i < BLOCK; i += VECTOR_BYTES) {
            byte_vector levels = vector_load(from + x + i);
            byte_vector is_high = (byte_vector)(levels >= high.first);
            vector_store(to + x + i, (((levels & high.keep) ^ high.flip) & is_high) |
                                         (((levels & low.keep) ^ low.flip) & ~is_high));
        }
}

void lookup_row(const lookup_table *table, void *to, const uint8_t *from, int count)
{
    if (table->has_rules) {
        follow_rules(table->rules[0], table->rules[1], to, from, count);
        return;
    }
    switch (table->size) {
    case 1: look_up_row(table->bytes, to, from, count, 1); break;
    case 2: look_up_row(table->bytes, to, from, count, 2); break;
    default: look_up_row(table->bytes, to, from, count, 4); break;
    }
}
