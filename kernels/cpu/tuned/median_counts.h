/* Medians of u8 in a time that does not grow with the window, after Perreault and Hébert: each
 * column of a window has a histogram, and a window's is the sum of its columns'. */
#pragma once

#include "kernels/cpu/tuned/level.h"

#define counts_slide LEVELED(counts_slide)
#define counts_medians LEVELED(counts_medians)

enum { DIGITS = 16 };

/* For each hexadecimal digit, how many values have a lower one. */
typedef uint8_t digit_counts __attribute__((vector_size(DIGITS)));

/* One channel's columns, in 1 + DIGITS rows: one that counts first digits, and then for each first
 * digit, one that counts the second. */
typedef struct {
    digit_counts *counts;
    ptrdiff_t stride;
} column_counts;

INLINE size_t counts_bytes(ptrdiff_t stride)
{
    return (1 + DIGITS) * stride * sizeof(digit_counts);
}

INLINE column_counts counts_lay_out(int columns, workspace_cursor *memory)
{
    return (column_counts){workspace_take(memory, counts_bytes(columns)), columns};
}

INLINE void counts_clear(column_counts columns)
{
    memset(columns.counts, 0, counts_bytes(columns.stride));
}

/* Moves `count` columns down a row, whose values are `spacing` apart. `leaving` may be NULL. */
void counts_slide(column_counts columns, const uint8_t *entering, const uint8_t *leaving,
                  int spacing, int count);

/* The medians of the first `count` windows. */
void counts_medians(column_counts columns, uint8_t *to, int spacing, int count,
                    const window_params *window);
