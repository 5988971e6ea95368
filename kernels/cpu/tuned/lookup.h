/* Tables from a byte to an element of 1, 2 or 4 bytes. */
#pragma once

#include "kernels/cpu/tuned/level.h"

#define lookup_open LEVELED(lookup_open)
#define lookup_row LEVELED(lookup_row)

enum { LOOKUP_ENTRIES = 256 };

/* x becomes (x & keep) ^ flip, from `first` on. Negatives, posters and thresholds are two of these.
 */
typedef struct {
    uint8_t first, keep, flip;
} bit_rule;

typedef struct {
    _Alignas(CACHE_LINE) uint8_t bytes[LOOKUP_ENTRIES * sizeof(float)]; /* in the level's order */
    int size;
    bool has_rules; /* which stand for the table, at the levels where that is quicker */
    bit_rule rules[2];
} lookup_table;

void lookup_open(lookup_table *table, const void *entries, int size);

/* `count` is BLOCK or more. */
void lookup_row(const lookup_table *table, void *to, const uint8_t *from, int count);

/* POINT_LOOK_UP on one channel. */
INLINE void lookup_curve(const point_op *op, int channel, uint8_t *to, const uint8_t *from,
                         int count)
{
    lookup_table table;
    lookup_open(&table, (const uint8_t *)op->data + channel * LOOKUP_ENTRIES, 1);
    lookup_row(&table, to, from, count);
}
