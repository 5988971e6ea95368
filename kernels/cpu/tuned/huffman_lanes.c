/* See jpeg_lanes.h. No branch depends on a symbol, and several vectors take turns, since each
 * symbol waits for the look-up of the one before. */
#include "kernels/cpu/tuned/gather.h"
#include "kernels/cpu/tuned/kernels.h"

#ifdef X86

enum { VECTORS = 3, ALL_LANES = VECTORS * LANES, STEPS_PER_FETCH = 8, QUAD = 4 };
_Static_assert((int)ALL_LANES <= MOST_LANES, "each lane has its records");

/* A longer piece repays better the way into step, but its tokens leave the cache. Lanes run on a
 * little into the next piece, and the slowest few leave the end of theirs undone. */
enum {
    PIECE_BYTES = 2048,
    LEAST_PIECE_BYTES = 96,
    OVERLAP_BYTES = 128,
    STRAGGLERS = ALL_LANES / 8
};

typedef struct {
    uint_vector high, low; /* the next bits */
    int_vector room;       /* how many of them are the scan's */
    int_vector end_bit;    /* where those end */
    int_vector cursor;
    uint_vector shortfall; /* the greatest from a block's end, as an unsigned number */
} lane_group;

/* Unlike C's, these give zero for a count of 32. */
INLINE uint_vector shift_up(uint_vector values, int_vector counts)
{
    return (uint_vector)X86(sllv_epi32)((native_vector)values, (native_vector)counts);
}

INLINE uint_vector shift_down(uint_vector values, int_vector counts)
{
    return (uint_vector)X86(srlv_epi32)((native_vector)values, (native_vector)counts);
}

#define EACH_PAIR(operation, a, b) \
    (int_vector) X86(operation)((native_vector)(a), (native_vector)(b))

INLINE uint_vector swap_bytes(uint_vector words)
{
    uint8_t order[VECTOR_BYTES];
    for (int i = 0; i < VECTOR_BYTES; i++)
        order[i] = (uint8_t)(i % PART_BYTES ^ 3);
    return (uint_vector)EACH_PAIR(shuffle_epi8, words, vector_load(order));
}

/* Loading its lanes is quicker than taking a vector apart, which the compiler would do. */
INLINE void spill(int32_t *lanes, int_vector vector)
{
    vector_store(lanes, (byte_vector)vector);
    __asm__("" : "+m"(*(int32_t(*)[LANES])lanes));
}

INLINE int_vector bit_of(const lane_group *group)
{
    return group->end_bit - group->room;
}

INLINE void fetch(lane_group *group, lane_text text)
{
    int_vector bit = bit_of(group), skipped = bit & 7;
    int32_t offsets[LANES];
    spill(offsets, EACH_PAIR(min_epi32, bit >> 3, vector_of(text.size)));
    uint_vector words[2];
    gather_two_words(words, text.bytes, offsets);
    uint_vector second = swap_bytes(words[1]);
    group->high = shift_up(swap_bytes(words[0]), skipped) | shift_down(second, 32 - skipped);
    group->low = shift_up(second, skipped);
    group->room = 64 - skipped;
    group->end_bit = bit + group->room;
}

INLINE int_vector look_up(const lane_codes *codes, uint32_t chroma_blocks, const lane_group *group)
{
    enum { CHROMA = HUFFMAN_CHROMA_DC << LANE_TABLE_BITS };
    int_vector next = (int_vector)(group->high >> 16);
    int_vector index =
        EACH_PAIR(max_epi32, next >> BRIEF_SHIFT, next - LONG_CODES + FIRST_LONG_ENTRY);
    int_vector is_ac = EACH_PAIR(min_epi32, group->cursor & (JPEG_COEFFICIENTS - 1), vector_of(1));
    uint_vector chroma = (uint_vector)vector_of((int32_t)(chroma_blocks * CHROMA));
    index |= ((int_vector)shift_down(chroma, group->cursor >> 6) & CHROMA) | is_ac
                                                                                 << LANE_TABLE_BITS;
    int32_t offsets[LANES];
    spill(offsets, index * (int)sizeof(lane_code));
    return (int_vector)gather_word((const uint8_t *)codes->tables, offsets);
}

/* Returns a token for each lane. One whose symbol is longer than its bits stays where it is. */
INLINE int_vector take_symbol(lane_group *group, int_vector code)
{
    code &= (code & 255) <= group->room;
    int_vector bits = code & 255, rest = 32 - bits, mask = code >> 16;
    int_vector value = (int_vector)shift_down(group->high, rest) & mask;
    value -= mask & (value + value < mask); /* a negative one begins with a zero */
    group->high = shift_up(group->high, bits) | shift_down(group->low, rest);
    group->low = shift_up(group->low, bits);
    group->room -= bits;

    int_vector reach = group->cursor + (code >> 8 & 255);
    int_vector block_end = (group->cursor | (JPEG_COEFFICIENTS - 1)) + 1;
    group->shortfall = (uint_vector)EACH_PAIR(max_epu32, group->shortfall, block_end - reach);
    group->cursor = EACH_PAIR(min_epi32, reach, block_end);
    return group->cursor | (int_vector)((uint_vector)value << 16);
}

/* Gives each of a vector's lanes its tokens of four steps. */
INLINE void store_quad(lane_stretch *stretch, int first_lane, int step, int_vector *tokens)
{
    vector_transpose_parts(tokens, sizeof(lane_token));
    UNROLLED
    for (int i = 0; i < QUAD; i++)
        vector_store_parts((uint8_t *)stretch->tokens + (first_lane + i) * sizeof *stretch->tokens +
                               step * sizeof(lane_token),
                           QUAD * sizeof *stretch->tokens, (byte_vector)tokens[i]);
}

INLINE void run_tile(const lane_codes *codes, lane_text text, lane_stretch *stretch, int tile,
                     lane_group *groups)
{
    uint32_t chroma_blocks = codes->chroma_blocks;
#pragma GCC unroll 1
    for (int step = 0; step < TILE_TOKENS; step += QUAD) {
        int_vector tokens[VECTORS][QUAD];
        UNROLLED
        for (int v = 0; v < VECTORS; v++)
            if (step % STEPS_PER_FETCH == 0)
                fetch(&groups[v], text);
        UNROLLED
        for (int i = 0; i < QUAD; i++) {
            UNROLLED
            for (int v = 0; v < VECTORS; v++)
                tokens[v][i] = take_symbol(&groups[v], look_up(codes, chroma_blocks, &groups[v]));
        }
        UNROLLED
        for (int v = 0; v < VECTORS; v++)
            store_quad(stretch, v * LANES, tile * TILE_TOKENS + step, tokens[v]);
    }
}

INLINE int count_true(int_vector truths)
{
#if VECTOR_BYTES == 64
    return __builtin_popcount(_mm512_movepi32_mask((__m512i)truths));
#else
    return __builtin_popcount((unsigned)_mm256_movemask_ps((__m256)truths));
#endif
}

/* Notes whether the tile was sound, and where the next begins. */
INLINE void end_tile(const lane_codes *codes, lane_stretch *stretch, int tile, int first_lane,
                     lane_group *group)
{
    enum { SHIFT = 8 }; /* enough to divide the blocks of a tile exactly */
    int32_t *cursors = stretch->cursors[tile] + first_lane;
    int_vector is_faulty = group->shortfall > (uint32_t)-LEAST_END_EXCESS;
    vector_store(cursors, vector_load(cursors) | (byte_vector)(is_faulty & FAULTY_TILE));
    group->shortfall = (uint_vector){0};

    int_vector cycles = (group->cursor >> 6) * ceil_div(1 << SHIFT, codes->cycle) >> SHIFT;
    group->cursor -= cycles * (codes->cycle * JPEG_COEFFICIENTS);
    vector_store(stretch->cursors[tile + 1] + first_lane, (byte_vector)group->cursor);
    vector_store(stretch->bits[tile + 1] + first_lane, (byte_vector)bit_of(group));
}

void LEVELED(run_lanes)(const lane_codes *codes, lane_text text, lane_stretch *stretch)
{
    int stretches = (text.size + ALL_LANES * PIECE_BYTES / 2) / (ALL_LANES * PIECE_BYTES);
    int piece_bytes = text.size / imax(stretches, 1) / ALL_LANES;
    stretch->lanes = piece_bytes >= LEAST_PIECE_BYTES ? ALL_LANES : 0;
    if (stretch->lanes == 0)
        return;
    for (int lane = 0; lane < ALL_LANES; lane++) {
        stretch->bits[0][lane] = lane > 0 ? 8 * piece_bytes * lane : text.first_bit;
        stretch->cursors[0][lane] = lane > 0 ? 0 : text.first_cursor;
    }
    lane_group groups[VECTORS];
    int_vector goals[VECTORS];
    for (int v = 0; v < VECTORS; v++) {
        groups[v] =
            (lane_group){.end_bit = (int_vector)vector_load(stretch->bits[0] + v * LANES),
                         .cursor = (int_vector)vector_load(stretch->cursors[0] + v * LANES)};
        goals[v] = groups[v].end_bit + 8 * (piece_bytes + OVERLAP_BYTES);
    }

    int tile = 0;
    for (int unfinished = ALL_LANES; unfinished > STRAGGLERS && tile < MOST_TILES; tile++) {
        run_tile(codes, text, stretch, tile, groups);
        unfinished = 0;
        UNROLLED
        for (int v = 0; v < VECTORS; v++) {
            end_tile(codes, stretch, tile, v * LANES, &groups[v]);
            unfinished += count_true(bit_of(&groups[v]) < goals[v]);
        }
    }
    stretch->tiles = tile;
}

#endif
