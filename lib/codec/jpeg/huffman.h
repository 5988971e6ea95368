/* Reading Huffman codes, and the values that follow them, from bytes that hold no stuffing. */
#pragma once

#include <stdio.h>

#include <jpeglib.h>

#include "kernels/jpeg_layout.h"
#include "lib/base/bytes.h"

enum {
    BRIEF_CODE_BITS = 10,
    /* Advances that no run of zeros has. The low bits of an end are its symbol's run. */
    NO_SUCH_CODE = JPEG_COEFFICIENTS,
    END_OF_BLOCK = 2 * JPEG_COEFFICIENTS
};

typedef struct {
    uint8_t bits; /* of the code and the value together; 0 where the code is not a brief one */
    uint8_t code_bits, value_bits;
    uint8_t advance; /* in coefficients: past the zeros, and the one that has the value */
} huffman_symbol;

typedef struct {
    huffman_symbol brief[1 << BRIEF_CODE_BITS];
    const JHUFF_TBL *table;
    bool is_dc;
    /* For each length: the 16 bits at which its codes end, and the number of codes up to there. */
    uint32_t ends[HUFFMAN_LONGEST + 1], counts[HUFFMAN_LONGEST + 1];
} huffman_lookup;

/* libjpeg has checked the table. */
void huffman_build(huffman_lookup *lookup, const JHUFF_TBL *table, bool is_dc);

huffman_symbol huffman_find_long(const huffman_lookup *lookup, uint32_t next_16_bits);

/* It reads up to 16 bytes beyond the bits that it has given. */
typedef struct {
    const uint8_t *next;
    uint64_t bits; /* from the top */
    int count;     /* always enough for a brief code */
} bit_reader;

INLINE void bits_refill(bit_reader *reader)
{
    reader->bits |= load_be64(reader->next) >> reader->count;
    reader->next += (63 - reader->count) >> 3;
    reader->count |= 56;
}

INLINE bit_reader bits_open(const uint8_t *bytes)
{
    bit_reader reader = {bytes};
    bits_refill(&reader);
    return reader;
}

INLINE size_t bits_taken(const bit_reader *reader, const uint8_t *from)
{
    return 8 * (size_t)(reader->next - from) - (size_t)reader->count;
}

/* The top `count` bits, where that may be none. */
INLINE uint64_t top_bits(uint64_t bits, int count)
{
    return bits >> 1 >> (63 - count);
}

INLINE void bits_skip(bit_reader *reader, int count)
{
    reader->bits <<= count;
    reader->count -= count;
}

INLINE int bits_take(bit_reader *reader, int count)
{
    bits_refill(reader);
    int taken = (int)top_bits(reader->bits, count);
    bits_skip(reader, count);
    return taken;
}

/* Each symbol waits for the one before, so the look-up does not wait for the refill as well. */
INLINE huffman_symbol huffman_take(bit_reader *reader, const huffman_lookup *lookup, int *value)
{
    huffman_symbol symbol = lookup->brief[top_bits(reader->bits, BRIEF_CODE_BITS)];
    bits_refill(reader);
    if (__builtin_expect(symbol.bits == 0, false))
        symbol = huffman_find_long(lookup, (uint32_t)top_bits(reader->bits, HUFFMAN_LONGEST));

    /* A negative value is stored as the complement of its size, and so begins with a zero. */
    uint64_t stored = reader->bits << symbol.code_bits, sign = (stored >> 63) - 1;
    *value = (int)((top_bits(stored ^ sign, symbol.value_bits) ^ sign) - sign);
    bits_skip(reader, symbol.bits);
    return symbol;
}
