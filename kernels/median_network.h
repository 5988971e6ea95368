/* Medians of square windows up to 9x9 by minima and maxima alone, so that every lane does the same.
 *
 * Each row of a window is sorted once, for all the windows that hold it. Two windows, one above the
 * other, share all rows but one; of those rows' values only the side + 1 in the middle can be
 * either median. So a walk down a column, two rows at a time, takes 17 operations a pixel for 3x3
 * and about 60 for 5x5, once the compiler has dropped the results that nothing uses. Rows and
 * columns may swap parts throughout.
 *
 * Define MEDIAN_LANES as the type that holds the values before including this, and define the two
 * functions below. `type` is only handed on to them; it and every count should be constants. */
#pragma once

#include "kernels/portable.h"

typedef MEDIAN_LANES median_lanes;

INLINE median_lanes median_min(median_lanes a, median_lanes b, int type);
INLINE median_lanes median_max(median_lanes a, median_lanes b, int type);

INLINE void median_order(median_lanes *low, median_lanes *high, int type)
{
    median_lanes least = median_min(*low, *high, type);
    *high = median_max(*low, *high, type);
    *low = least;
}

/* Sorts 3 or 5 values; median_merge_runs() sorts more. */
INLINE void median_sort(median_lanes *values, int side, int type)
{
    if (side == 3) {
        median_order(values + 0, values + 2, type);
        median_order(values + 0, values + 1, type);
        median_order(values + 1, values + 2, type);
        return;
    }
    median_order(values + 0, values + 3, type);
    median_order(values + 1, values + 4, type);
    median_order(values + 0, values + 2, type);
    median_order(values + 1, values + 3, type);
    median_order(values + 0, values + 1, type);
    median_order(values + 2, values + 4, type);
    median_order(values + 1, values + 2, type);
    median_order(values + 3, values + 4, type);
    median_order(values + 2, values + 3, type);
}

/* Batcher's merge of two sorted runs of `count` merges their even places, and their odd places, and
 * ends in this. */
INLINE void median_interleave(median_lanes *merged, const median_lanes *evens,
                              const median_lanes *odds, int count, int type)
{
    merged[0] = evens[0];
    for (int i = 1; i < count; i++) {
        merged[2 * i - 1] = median_min(odds[i - 1], evens[i], type);
        merged[2 * i] = median_max(odds[i - 1], evens[i], type);
    }
    merged[2 * count - 1] = count % 2 ? evens[count] : odds[count - 1];
}

/* Each of these merges two sorted runs, whose values are `stride` apart. */
INLINE void median_merge_1(median_lanes merged[2], median_lanes a, median_lanes b, int type)
{
    merged[0] = median_min(a, b, type);
    merged[1] = median_max(a, b, type);
}

INLINE void median_merge_2(median_lanes merged[4], const median_lanes *a, const median_lanes *b,
                           int stride, int type)
{
    median_lanes evens[2], odds[2];
    median_merge_1(evens, a[0], b[0], type);
    median_merge_1(odds, a[stride], b[stride], type);
    median_interleave(merged, evens, odds, 2, type);
}

INLINE void median_merge_3(median_lanes merged[6], const median_lanes *a, const median_lanes *b,
                           int stride, int type)
{
    median_lanes evens[4], odds[2];
    median_merge_2(evens, a, b, 2 * stride, type);
    median_merge_1(odds, a[stride], b[stride], type);
    median_interleave(merged, evens, odds, 3, type);
}

INLINE void median_merge_5(median_lanes merged[10], const median_lanes *a, const median_lanes *b,
                           int stride, int type)
{
    median_lanes evens[6], odds[4];
    median_merge_3(evens, a, b, 2 * stride, type);
    median_merge_2(odds, a + stride, b + stride, 2 * stride, type);
    median_interleave(merged, evens, odds, 5, type);
}

/* The candidates of the two sorted rows that two 3x3 windows share. */
INLINE void median_candidates_3(median_lanes candidates[4], const median_lanes upper[3],
                                const median_lanes lower[3], int type)
{
    median_lanes merged[6];
    median_merge_3(merged, upper, lower, 1, type);
    for (int i = 0; i < 4; i++)
        candidates[i] = merged[1 + i];
}

/* The candidates of the four rows that two 5x5 windows share, given as two results of
 * median_merge_5(). The lower will serve as the upper, two rows on. */
INLINE void median_candidates_5(median_lanes candidates[6], const median_lanes upper[10],
                                const median_lanes lower[10], int type)
{
    median_lanes evens[10], odds[10];
    median_merge_5(evens, upper, lower, 2, type);
    median_merge_5(odds, upper + 1, lower + 1, 2, type);
    for (int i = 0; i < 3; i++)
        median_merge_1(candidates + 2 * i, odds[3 + i], evens[4 + i], type);
}

/* A window's median, from its candidates and its one remaining row, sorted. */
INLINE median_lanes median_select(const median_lanes *candidates, const median_lanes *row, int side,
                                  int type)
{
    median_lanes median = candidates[side];
    UNROLLED
    for (int i = 0; i < side; i++)
        median = median_min(median, median_max(candidates[i], row[side - 1 - i], type), type);
    return median;
}

/* The rest is for sides of 7 and 9, where four windows share their work. */
enum { MEDIANS_AT_ONCE = 4, MEDIAN_WIDEST = 9 };

INLINE void median_merge_level(median_lanes *values, int first_count, int second_count, int gap,
                               int type)
{
    int count = gap < 2 * imax(first_count, second_count) ? first_count + second_count - gap : 0;
    UNROLLED
    for (int i = 0; i < count; i++)
        if ((i - first_count) & gap)
            median_order(values + i, values + i + gap, type);
}

/* Batcher's merge of two adjacent sorted runs of at most 64. Think of each as padded to a power of
 * two, the first in front with the least values and the second behind with the greatest. */
INLINE void median_merge(median_lanes *values, int first_count, int second_count, int type)
{
    median_merge_level(values, first_count, second_count, 64, type);
    median_merge_level(values, first_count, second_count, 32, type);
    median_merge_level(values, first_count, second_count, 16, type);
    median_merge_level(values, first_count, second_count, 8, type);
    median_merge_level(values, first_count, second_count, 4, type);
    median_merge_level(values, first_count, second_count, 2, type);
    median_merge_level(values, first_count, second_count, 1, type);
}

/* Of `count` runs of `length`, merges the `runs` from `first` with as many after them. */
INLINE void median_merge_at(median_lanes *values, int count, int length, int first, int runs,
                            int type)
{
    if (first + runs < count)
        median_merge(values + first * length, runs * length,
                     imin(runs, count - first - runs) * length, type);
}

/* Merges up to nine adjacent sorted runs. In a loop, compilers would not unroll the merges. */
INLINE void median_merge_runs(median_lanes *values, int count, int length, int type)
{
    median_merge_at(values, count, length, 0, 1, type);
    median_merge_at(values, count, length, 2, 1, type);
    median_merge_at(values, count, length, 4, 1, type);
    median_merge_at(values, count, length, 6, 1, type);
    median_merge_at(values, count, length, 0, 2, type);
    median_merge_at(values, count, length, 4, 2, type);
    median_merge_at(values, count, length, 0, 4, type);
    median_merge_at(values, count, length, 0, 8, type);
}

/* Two windows, from the candidates of the rows that all four share, the two more rows that these
 * share, and each one's own. */
INLINE void median_of_two(median_lanes medians[2], const median_lanes *candidates,
                          const median_lanes *shared, const median_lanes *first,
                          const median_lanes *second, int side, int type)
{
    median_lanes values[5 * MEDIAN_WIDEST + 1];
    int count = 3 * side + 1;
    UNROLLED
    for (int i = 0; i < count + 2 * side; i++)
        values[i] = i < count ? candidates[i] : shared[i - count];
    median_merge(values + count, side, side, type);
    median_merge(values, count, 2 * side, type);
    medians[0] = median_select(values + 2 * side, first, side, type);
    medians[1] = median_select(values + 2 * side, second, side, type);
}

/* Four windows, one below the other, from their side + 3 sorted rows. */
INLINE void median_of_four(median_lanes medians[MEDIANS_AT_ONCE], const median_lanes *rows,
                           int side, int type)
{
    const median_lanes *below = rows + side * side;
    median_lanes core[(MEDIAN_WIDEST - 3) * MEDIAN_WIDEST];
    UNROLLED
    for (int i = 0; i < (side - 3) * side; i++)
        core[i] = rows[3 * side + i];
    median_merge_runs(core, side - 3, side, type);
    const median_lanes *candidates = core + (side * side - 1) / 2 - 3 * side;
    median_of_two(medians, candidates, rows + side, rows, below, side, type);
    median_of_two(medians + 2, candidates, below, rows + 2 * side, below + 2 * side, side, type);
}
