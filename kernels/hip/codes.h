/* Finding a Huffman code from its table's lengths. Canonical codes grow longer as they grow in
 * value. */
#pragma once

#include "kernels/hip/target.h"
#include "kernels/jpeg_layout.h"

/* For each length: the 16 bits at which its codes end, and the number of codes up to there. */
struct code_lengths {
    uint16_t ends[HUFFMAN_LONGEST + 1], counts[HUFFMAN_LONGEST + 1];
};

DEVICE void count_codes(code_lengths *lengths, const huffman_table &table)
{
    uint32_t end = 0, count = 0;
    lengths->ends[0] = lengths->counts[0] = 0;
#pragma unroll
    for (int length = 1; length <= HUFFMAN_LONGEST; length++) {
        end += (uint32_t)table.counts[length - 1] << (HUFFMAN_LONGEST - length);
        count += table.counts[length - 1];
        lengths->ends[length] = (uint16_t)end;
        lengths->counts[length] = (uint16_t)count;
    }
}

struct huffman_code {
    int length, symbol;
};

/* The code that 16 bits begin with. If there is none, it is longer than they are. */
DEVICE huffman_code find_code(const code_lengths &lengths, const huffman_table &table,
                              uint32_t bits)
{
    if (bits >= lengths.ends[HUFFMAN_LONGEST])
        return {HUFFMAN_LONGEST + 1, 0};
    int shorter = 0;
#pragma unroll
    for (int step = HUFFMAN_LONGEST / 2; step > 0; step /= 2)
        shorter += bits >= lengths.ends[shorter + step] ? step : 0;
    uint32_t rank = (bits - lengths.ends[shorter]) >> (HUFFMAN_LONGEST - 1 - shorter);
    return {shorter + 1, table.symbols[lengths.counts[shorter] + rank]};
}

/* The value that the low bits of `bits` stand for. One that begins with a zero is negative. */
DEVICE int signed_value(uint32_t bits, int value_bits)
{
    int all = (1 << value_bits) - 1, value = (int)bits & all;
    return value > all >> 1 ? value : value - all;
}
