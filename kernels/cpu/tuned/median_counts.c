/* Counts are cumulative, so a digit of the median is found by one comparison of vectors. */
#include "kernels/cpu/tuned/median_counts.h"

#include "kernels/cpu/tuned/vector.h"

/* The sum of a window's digit_counts. */
typedef uint16_t digit_sums __attribute__((vector_size(DIGITS * sizeof(uint16_t))));

/* What one value adds. */
INLINE digit_counts counts_of(int digit)
{
    static const uint8_t step[2 * DIGITS] = {
        [DIGITS] = 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    digit_counts counts;
    memcpy(&counts, step + DIGITS - 1 - digit, sizeof counts);
    return counts;
}

INLINE digit_counts *second_digits(column_counts columns, int first_digit)
{
    return columns.counts + (1 + first_digit) * columns.stride;
}

void counts_slide(column_counts columns, const uint8_t *entering, const uint8_t *leaving,
                  int spacing, int count)
{
    for (ptrdiff_t x = 0; x < count; x++) {
        int value = entering[x * spacing];
        digit_counts firsts = columns.counts[x] + counts_of(value / DIGITS);
        second_digits(columns, value / DIGITS)[x] += counts_of(value % DIGITS);
        if (leaving) {
            value = leaving[x * spacing];
            firsts -= counts_of(value / DIGITS);
            second_digits(columns, value / DIGITS)[x] -= counts_of(value % DIGITS);
        }
        columns.counts[x] = firsts;
    }
}

/* Sums are passed by address, as they may be wider than the level's registers. */
INLINE void add_column(digit_sums *sums, digit_counts column, int sign)
{
#ifdef X86
    digit_sums wide = (digit_sums)_mm256_cvtepu8_epi16((__m128i)column);
#else
    digit_sums wide = __builtin_convertvector(column, digit_sums);
#endif
    *sums = sign > 0 ? *sums + wide : *sums - wide;
}

/* The digit of the value that has `rank` others before it. */
INLINE int digit_at(const digit_sums *sums, uint16_t rank)
{
#ifdef X86
    return __builtin_popcount(_mm256_movemask_epi8((__m256i)(*sums <= rank))) / 2 - 1;
#else
    int digit = 0;
    for (int half = DIGITS / 2; half; half /= 2)
        digit += (*sums)[digit + half] <= rank ? half : 0;
    return digit;
#endif
}

/* Makes the sums of the window at `from` those of the window at `to`, the shorter way. */
INLINE void move_window(digit_sums *sums, const digit_counts *columns, int from, int to, int width)
{
    if (2 * (to - from) > width) {
        *sums = (digit_sums){0};
        for (int x = to; x < to + width; x++)
            add_column(sums, columns[x], 1);
        return;
    }
    for (int x = from; x < to; x++) {
        add_column(sums, columns[x + width], 1);
        add_column(sums, columns[x], -1);
    }
}

/* Only the second digits under the median's first matter, so the others are left where they were
 * last needed, and catch up when they are needed again. */
void counts_medians(column_counts columns, uint8_t *to, int spacing, int count,
                    const window_params *window)
{
    int width = window->width, middle = width * window->height / 2, left_at[DIGITS];
    digit_sums firsts = {0}, left[DIGITS] = {0};
    for (int digit = 0; digit < DIGITS; digit++)
        left_at[digit] = -width;
    move_window(&firsts, columns.counts, -width, 0, width);

    for (int x = 0; x < count;) {
        int first = digit_at(&firsts, middle);
        const digit_counts *second_columns = second_digits(columns, first);
        digit_sums seconds = left[first];
        move_window(&seconds, second_columns, left_at[first], x, width);
        do {
            digit_sums below = firsts;
            to[x * spacing] = (uint8_t)(first * DIGITS + digit_at(&seconds, middle - below[first]));
            add_column(&firsts, columns.counts[x + width], 1);
            add_column(&firsts, columns.counts[x], -1);
            add_column(&seconds, second_columns[x + width], 1);
            add_column(&seconds, second_columns[x], -1);
        } while (++x < count && digit_at(&firsts, middle) == first);
        left[first] = seconds;
        left_at[first] = x;
    }
}
