/* Where the runs of a row's foreground begin and end. */
#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "kernels/components.h"

enum { EDGE_BLOCK = 64 };

/* A bit for each of EDGE_BLOCK levels. */
INLINE uint64_t bits_within(const uint8_t *levels, uint8_t low, uint8_t high)
{
    uint8_t marks[EDGE_BLOCK];
    uint64_t bits = 0;
    for (int i = 0; i < EDGE_BLOCK; i++)
        marks[i] = level_is_within(levels[i], low, high) ? UINT8_MAX : 0;
#ifdef __SSE2__
    for (int i = 0; i < EDGE_BLOCK; i += 16)
        bits |= (uint64_t)_mm_movemask_epi8(_mm_loadu_si128((const __m128i *)(marks + i))) << i;
#else
    for (int i = 0; i < EDGE_BLOCK; i += 8) {
        uint64_t eight;
        memcpy(&eight, marks + i, sizeof eight);
        bits |= (eight & 0x8040201008040201) * 0x0101010101010101 >> 56 << i;
    }
#endif
    return bits;
}

/* Writes the first x of each run and the x after its last, and returns how many those are: at most
 * `width` + 1. */
INLINE int find_edges(const uint8_t *row, int width, uint8_t low, uint8_t high, uint16_t *edges)
{
    int count = 0;
    for (int x = 0; x < width; x += EDGE_BLOCK) {
        uint64_t bits;
        if (x + EDGE_BLOCK <= width) {
            bits = bits_within(row + x, low, high);
        } else {
            uint8_t rest[EDGE_BLOCK] = {0};
            memcpy(rest, row + x, (size_t)(width - x));
            bits = bits_within(rest, low, high) & (((uint64_t)1 << (width - x)) - 1);
        }
        for (bits ^= bits << 1 | (count & 1); bits; bits &= bits - 1)
            edges[count++] = (uint16_t)(x + __builtin_ctzll(bits));
    }
    if (count & 1)
        edges[count++] = (uint16_t)width;
    return count;
}
