/* Huffman codes by one look-up, whatever their length.
 *
 * Canonical codes grow longer as they grow in value. So a table is indexed by the next 8 bits of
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

/* `bits` are the stream's next 32. A value that begins with a zero is negative. */
DEVICE int symbol_value(uint32_t symbol, uint32_t bits)
{
    int all = (1 << symbol_value_bits(symbol)) - 1;
    int value = (int)(bits >> (32 - symbol_bits(symbol))) & all;
    return value > all >> 1 ? value : value - all;
}

struct huffman_lookups {
    huffman_symbol entries[HUFFMAN_TABLES * LOOKUP_ENTRIES];
    /* For each length: the 16 bits at which its codes end, and the number of codes up to there. */
    uint32_t ends[HUFFMAN_TABLES][HUFFMAN_LONGEST + 1];
    uint16_t counts[HUFFMAN_TABLES][HUFFMAN_LONGEST + 1];
};

DEVICE uint32_t look_up(const huffman_lookups &lookups, int table, uint32_t bits)
{
    int brief = (int)(bits >> 24);
    int medium = (int)(bits >> 20) - (MEDIUM_CODES >> 4) + FIRST_MEDIUM_ENTRY;
    int full = (int)(bits >> 16) - LONG_CODES + FIRST_LONG_ENTRY;
    return lookups.entries[table * LOOKUP_ENTRIES + imax(brief, imax(medium, full))];
}

/* Returns false where libjpeg would: no code may be all ones. */
DEVICE bool count_codes(huffman_lookups *lookups, const huffman_table &source, int table)
{
    uint32_t end = 0, count = 0;
    lookups->ends[table][0] = lookups->counts[table][0] = 0;
#pragma unroll
    for (int length = 1; length <= HUFFMAN_LONGEST; length++) {
        end += (uint32_t)source.counts[length - 1] << (HUFFMAN_LONGEST - length);
        count += source.counts[length - 1];
        lookups->ends[table][length] = end;
        lookups->counts[table][length] = (uint16_t)count;
    }
    return end <= 0xffff && count <= HUFFMAN_SYMBOLS;
}

/* Returns false if the entry cannot tell its codes apart, or libjpeg would refuse the symbol. */
DEVICE bool fill_entry(huffman_lookups *lookups, const huffman_table &source, int table, int entry)
{
    int seen = entry < FIRST_MEDIUM_ENTRY ? 8 : entry < FIRST_LONG_ENTRY ? 12 : 16;
    uint32_t code = seen == 8    ? entry << 8
                    : seen == 12 ? MEDIUM_CODES + ((entry - FIRST_MEDIUM_ENTRY) << 4)
                                 : LONG_CODES + entry - FIRST_LONG_ENTRY;
    const uint32_t *ends = lookups->ends[table];
    huffman_symbol *symbol = &lookups->entries[table * LOOKUP_ENTRIES + entry];
    if (code >= ends[HUFFMAN_LONGEST]) {
        *symbol = make_symbol(HUFFMAN_LONGEST, 0, NO_SUCH_CODE);
        return true;
    }
    int shorter = 0;
#pragma unroll
    for (int step = HUFFMAN_LONGEST / 2; step > 0; step /= 2)
        shorter += code >= ends[shorter + step] ? step : 0;
    int length = shorter + 1;
    uint32_t index =
        lookups->counts[table][shorter] + ((code - ends[shorter]) >> (HUFFMAN_LONGEST - length));
    int byte = source.symbols[index % HUFFMAN_SYMBOLS], zeros = byte >> 4, value_bits = byte & 15;

    bool is_dc = table == HUFFMAN_LUMA_DC || table == HUFFMAN_CHROMA_DC;
    int advance = is_dc ? 1 : value_bits > 0 || zeros == 15 ? zeros + 1 : END_OF_BLOCK;
    *symbol = make_symbol(length, value_bits, advance);
    return length <= seen && !(is_dc && zeros > 0);
}

/* By the whole block, which must then synchronise. Even a bad table leaves safe entries. */
DEVICE void build_lookups(huffman_lookups *lookups, const decoder_job &job)
{
    const huffman_table *sources = job.scan.huffman;
    int thread = (int)threadIdx.x;
    bool usable = thread >= HUFFMAN_TABLES || count_codes(lookups, sources[thread], thread);
    __syncthreads();
    for (int entry = thread; entry < LOOKUP_ENTRIES; entry += DECODER_THREADS)
#pragma unroll
        for (int table = 0; table < HUFFMAN_TABLES; table++)
            usable &= fill_entry(lookups, sources[table], table, entry);
    if (!usable)
        refuse(job);
}
