/* Decoding a JPEG's Huffman codes in the lanes of vectors.
 *
 * A stretch of the scan is cut into pieces, and each lane decodes one from a guess at its state. A
 * wrong decoder soon falls into step with the right one. Lanes only write down what they find, in
 * tiles of symbols; whoever knows the true state at the start of a tile can then take it as read.
 */
#pragma once

#include "kernels/jpeg_layout.h"

/* A table is indexed by the next 10 bits while they are low, and by all 16 at the top, since
 * canonical codes grow longer as they grow in value. */
enum {
    BRIEF_SHIFT = 6,
    LONG_CODES = 0xf800,
    FIRST_LONG_ENTRY = LONG_CODES >> BRIEF_SHIFT,
    LANE_TABLE_BITS = 12
};

INLINE int lane_code_index(int next_16_bits)
{
    return imax(next_16_bits >> BRIEF_SHIFT, next_16_bits - LONG_CODES + FIRST_LONG_ENTRY);
}

/* A cursor counts coefficients. Any advance stops at the end of its block, and only that of an end
 * may mean to go further. */
enum { ADVANCE_OF_NO_CODE = JPEG_COEFFICIENTS + 1, ADVANCE_OF_END = 255, LEAST_END_EXCESS = 128 };

typedef struct {
    uint8_t bits;    /* of the code and its value */
    uint8_t advance; /* past the zeros, and the coefficient that has the value */
    uint16_t value_mask;
} lane_code;

typedef struct {
    _Alignas(64) lane_code tables[HUFFMAN_TABLES << LANE_TABLE_BITS];
    int cycle;              /* see jpeg_table_cycle() */
    uint32_t chroma_blocks; /* a bit for each block of an MCU and the next few */
} lane_codes;

enum { MOST_LANES = 48, TILE_TOKENS = 16, MOST_TILES = 256, LANE_READ_AHEAD = 64 };

/* A coefficient. Its `cursor` is the one after it, from the start of the tile's cycle of blocks. A
 * lane that has run short of bits repeats a cursor with a value of zero, so the first counts. */
typedef struct {
    uint16_t cursor;
    int16_t value;
} lane_token;

/* The cursor of a tile in which a code cannot be right. */
enum { FAULTY_TILE = -1 };

typedef struct {
    int lanes, tiles;
    /* Where each tile begins, and the last ends. */
    _Alignas(64) int32_t bits[MOST_TILES + 1][MOST_LANES];
    int32_t cursors[MOST_TILES + 1][MOST_LANES];
    /* An odd number of tiles keeps the lanes in different sets of the cache. */
    lane_token tokens[MOST_LANES][(MOST_TILES + 1) * TILE_TOKENS];
} lane_stretch;

/* Bytes of a scan without their stuffing, and LANE_READ_AHEAD more of any value. */
typedef struct {
    const uint8_t *bytes;
    int size;
    int first_bit, first_cursor; /* the true state, in the first byte and cycle */
} lane_text;
