/* Huffman codes by one look-up, whatever their length.
 *
 * A table is indexed by the next 8 bits of
 * the stream while they are low, by 12 where they are higher, and by all 16 at the very top. That
 * suits every table with up to 64 codes beyond each of the first two lengths, and nearly all
 * others. */
#pragma once

#include "kernels/hip/decode.h"

enum {
    MEDIUM_CODES = 0xe000, /* the 16 bits from which 12 are looked at */
    LONG_CODES = 0xfe00,
    FIRST_MEDIUM_ENTRY = MEDIUM_CODES >> 8,
    FIRST_LONG_ENTRY = FIRST_MEDIUM_ENTRY + ((LONG_CODES - MEDIUM_CODES) >> 4),
    LOOKUP_ENTRIES = FIRST_LONG_ENTRY + 0x10000 - LONG_CODES,

    END_OF_BLOCK = JPEG_COEFFICIENTS, /* as advances */
    NO_SUCH_CODE = 127
};

/* What a code means: how many bits it takes with its value, how many are the value, and how many
 * coefficients it advances by. */
typedef uint16_t huffman_symbol;

DEVICE huffman_symbol make_symbol(int code_bits, int value_bits, int advance)
{
    return (huffman_symbol)(advance << 9 | value_bits << 5 | (code_bits + value_bits));
}

DEVICE int symbol_bits(uint32_t symbol)
{
    return (int)(symbol & 31);
}

DEVICE int symbol_value_bits(uint32_t symbol)
{
    return (int)(symbol >> 5 & 15);
}

DEVICE int symbol_advance(uint32_t symbol)
{
    return (int)(symbol >> 9);
}

/* `bits` are the stream's next 32. */
DEVICE int symbol_value(uint32_t symbol, uint32_t bits)
{
    return signed_value(bits >> (32 - symbol_bits(symbol)), symbol_value_bits(symbol));
}

struct huffman_lookups {
    huffman_symbol entries[HUFFMAN_TABLES * LOOKUP_ENTRIES];
    code_lengths lengths[HUFFMAN_TABLES];
};

DEVICE uint32_t look_up(const huffman_lookups &lookups, int table, uint32_t bits)
{
    int brief = (int)(bits >> 24);
    int medium = (int)(bits >> 20) - (MEDIUM_CODES >> 4) + FIRST_MEDIUM_ENTRY;
    int full = (int)(bits >> 16) - LONG_CODES + FIRST_LONG_ENTRY;
    return lookups.entries[table * LOOKUP_ENTRIES + imax(brief, imax(medium, full))];
}

/* Returns false if the entry cannot tell its codes apart. */
DEVICE bool fill_entry(huffman_lookups *lookups, const huffman_table &source, int table, int entry)
{
    int seen = entry < FIRST_MEDIUM_ENTRY ? 8 : entry < FIRST_LONG_ENTRY ? 12 : 16;
    uint32_t code = seen == 8    ? entry << 8
                    : seen == 12 ? MEDIUM_CODES + ((entry - FIRST_MEDIUM_ENTRY) << 4)
                                 : LONG_CODES + entry - FIRST_LONG_ENTRY;
    huffman_code found = find_code(lookups->lengths[table], source, code);
    huffman_symbol *symbol = &lookups->entries[table * LOOKUP_ENTRIES + entry];
    if (found.length > HUFFMAN_LONGEST) {
        *symbol = make_symbol(HUFFMAN_LONGEST, 0, NO_SUCH_CODE);
        return true;
    }
    int zeros = found.symbol >> 4, value_bits = found.symbol & 15;
    bool is_dc = table == HUFFMAN_LUMA_DC || table == HUFFMAN_CHROMA_DC;
    bool ends = !is_dc && value_bits == 0 && zeros < HUFFMAN_LONGEST_RUN;
    *symbol = make_symbol(found.length, value_bits, ends ? END_OF_BLOCK : zeros + 1);
    return found.length <= seen;
}

/* By the whole block, which must then synchronise. Even a table that does not suit leaves safe
 * entries. */
DEVICE void build_lookups(huffman_lookups *lookups, const decoder_job &job)
{
    const huffman_table *sources = tables_of(job);
    int thread = (int)threadIdx.x;
    bool usable = true;
    if (thread < HUFFMAN_TABLES)
        count_codes(&lookups->lengths[thread], sources[thread]);
    __syncthreads();
    for (int entry = thread; entry < LOOKUP_ENTRIES; entry += CODEC_THREADS)
#pragma unroll
        for (int table = 0; table < HUFFMAN_TABLES; table++)
            usable &= fill_entry(lookups, sources[table], table, entry);
    if (!usable)
        refuse(job);
}
