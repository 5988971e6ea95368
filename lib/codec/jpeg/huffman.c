#include "lib/codec/jpeg/huffman.h"

static huffman_symbol symbol_at(const huffman_lookup *lookup, uint32_t index, int code_bits)
{
    int zeros = lookup->table->huffval[index] >> 4, value_bits = lookup->table->huffval[index] & 15;
    bool ends = !lookup->is_dc && value_bits == 0 && zeros < HUFFMAN_LONGEST_RUN;
    return (huffman_symbol){(uint8_t)(code_bits + value_bits), (uint8_t)code_bits,
                            (uint8_t)value_bits, (uint8_t)(zeros + (ends ? END_OF_BLOCK : 1))};
}

void huffman_build(huffman_lookup *lookup, const JHUFF_TBL *table, bool is_dc)
{
    lookup->table = table;
    lookup->is_dc = is_dc;
    lookup->ends[0] = lookup->counts[0] = 0;
    for (int length = 1; length <= HUFFMAN_LONGEST; length++) {
        uint32_t count = table->bits[length];
        lookup->ends[length] = lookup->ends[length - 1] + (count << (HUFFMAN_LONGEST - length));
        lookup->counts[length] = lookup->counts[length - 1] + count;
    }

    huffman_symbol *entry = lookup->brief;
    for (int length = 1; length <= BRIEF_CODE_BITS; length++)
        for (uint32_t i = lookup->counts[length - 1]; i < lookup->counts[length]; i++) {
            huffman_symbol symbol = symbol_at(lookup, i, length);
            for (int rest = 1 << (BRIEF_CODE_BITS - length); rest > 0; rest--)
                *entry++ = symbol;
        }
    memset(entry, 0, (size_t)(lookup->brief + COUNT_OF(lookup->brief) - entry) * sizeof *entry);
}

huffman_symbol huffman_find_long(const huffman_lookup *lookup, uint32_t next_16_bits)
{
    if (next_16_bits >= lookup->ends[HUFFMAN_LONGEST])
        return (huffman_symbol){HUFFMAN_LONGEST, HUFFMAN_LONGEST, 0, NO_SUCH_CODE};
    int shorter = BRIEF_CODE_BITS;
    for (int length = BRIEF_CODE_BITS + 1; length < HUFFMAN_LONGEST; length++)
        shorter += next_16_bits >= lookup->ends[length];
    uint32_t rank = (next_16_bits - lookup->ends[shorter]) >> (HUFFMAN_LONGEST - shorter - 1);
    return symbol_at(lookup, lookup->counts[shorter] + rank, shorter + 1);
}
