/* One block's coefficients, as each of the five kinds of scan codes them.
 *
 * A function returns false for what no encoder writes: a code that is not in the table, or a run
 * that leaves the block. A block is zeroed before its first scan. */
#pragma once

#include "lib/codec/jpeg/huffman.h"

/* What a scan holds of each block. */
typedef struct {
    int first, last;  /* coefficients, in zigzag order */
    int unit;         /* the value of their lowest bit */
    int empty_blocks; /* that are yet to be passed over */
} scan_band;

/* By the number of coefficients that are done. The end of a block and a bad code go beyond it, and
 * store their value, which is zero, in its last place, which is zero too. */
static const uint8_t place_of_latest[2 * END_OF_BLOCK] = {
    0,  0,  1,  8,  16,
    9,  2,  3,  10, 17,
    24, 32, 25, 18, 11,
    4,  5,  12, 19, 26,
    33, 40, 48, 41, 34,
    27, 20, 13, 6,  7,
    14, 21, 28, 35, 42,
    49, 56, 57, 50, 43,
    36, 29, 22, 15, 23,
    30, 37, 44, 51, 58,
    59, 52, 45, 38, 31,
    39, 46, 53, 60, 61,
    54, 47, 55, 62, [JPEG_COEFFICIENTS... 2 * END_OF_BLOCK - 1] = JPEG_COEFFICIENTS - 1};

/* Sums wrap, as libjpeg's do. */
INLINE bool take_first_dc(bit_reader *reader, const huffman_lookup *codes, int unit, unsigned *sum,
                          JCOEF *block)
{
    int difference;
    bool is_known = huffman_take(reader, codes, &difference).advance != NO_SUCH_CODE;
    *sum += (unsigned)difference;
    if (block)
        block[0] = (JCOEF)(*sum * (unsigned)unit);
    return is_known;
}

/* Of a sequential scan. With no `block`, they are only checked. */
INLINE bool take_all_ac(bit_reader *reader, const huffman_lookup *codes, JCOEF *block)
{
    int done = 1;
    while (done < JPEG_COEFFICIENTS) {
        int value;
        done += huffman_take(reader, codes, &value).advance;
        if (block)
            block[place_of_latest[done]] = (JCOEF)value;
    }
    return done == JPEG_COEFFICIENTS || done > END_OF_BLOCK;
}

INLINE void take_more_dc(bit_reader *reader, const scan_band *band, JCOEF *block)
{
    block[0] = (JCOEF)(block[0] | bits_take(reader, 1) * band->unit);
}

/* The number of blocks that end here, this one among them. */
INLINE int take_ends(bit_reader *reader, huffman_symbol end)
{
    int bits = end.advance - END_OF_BLOCK;
    return (1 << bits) + bits_take(reader, bits);
}

INLINE bool take_first_ac(bit_reader *reader, const huffman_lookup *codes, scan_band *band,
                          JCOEF *block)
{
    for (int done = band->first; band->empty_blocks == 0;) {
        int value;
        huffman_symbol symbol = huffman_take(reader, codes, &value);
        if (symbol.advance >= END_OF_BLOCK) {
            band->empty_blocks = take_ends(reader, symbol);
            break;
        }
        done += symbol.advance;
        if (done > band->last + 1)
            return false;
        block[place_of_latest[done]] = (JCOEF)(value * band->unit);
        if (done > band->last)
            return true;
    }
    band->empty_blocks--;
    return true;
}

/* Goes on past `zeros` coefficients that are still zero, and gives each other one on the way its
 * next bit. Returns how many are then done, which is beyond the band if it has too few. */
INLINE int refine_past(bit_reader *reader, const scan_band *band, JCOEF *block, int done, int zeros)
{
    while (done++ <= band->last) {
        JCOEF *coefficient = &block[place_of_latest[done]];
        int value = *coefficient;
        if (value == 0 && --zeros == 0)
            break;
        if (value != 0) {
            int more = bits_take(reader, 1) * (band->unit & ~value);
            *coefficient = (JCOEF)(value < 0 ? value - more : value + more);
        }
    }
    return done;
}

INLINE bool take_more_ac(bit_reader *reader, const huffman_lookup *codes, scan_band *band,
                         JCOEF *block)
{
    int done = band->first;
    while (band->empty_blocks == 0) {
        int sign;
        huffman_symbol symbol = huffman_take(reader, codes, &sign);
        if (symbol.advance >= END_OF_BLOCK) {
            band->empty_blocks = take_ends(reader, symbol);
            break;
        }
        done = refine_past(reader, band, block, done, symbol.advance);
        if (done > band->last + 1 || symbol.value_bits > 1)
            return false;
        block[place_of_latest[done]] = (JCOEF)(sign * band->unit);
        if (done > band->last)
            return true;
    }
    refine_past(reader, band, block, done, JPEG_COEFFICIENTS);
    band->empty_blocks--;
    return true;
}
