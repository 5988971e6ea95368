#include "kernels/cpu/tuned/matrix.h"

enum { WINDOW_PIXELS = WINDOW_BYTES / 4 };

static void open_result_picks(row_matrix *rows, const byte_matrix *matrix, int first_row)
{
    uint8_t picks[VECTOR_BYTES], constants[VECTOR_BYTES];
    for (int i = 0; i < VECTOR_BYTES; i++) {
        int pixel = i % WINDOW_BYTES / rows->to_channels % WINDOW_PIXELS;
        int c = i % WINDOW_BYTES % rows->to_channels;
        /* The order of vector_pack(). */
        picks[i] = (uint8_t)(matrix->shift ? pixel / 4 * 16 + c * 4 + pixel % 4 : PICK_ZERO);
        constants[i] = (uint8_t)matrix->offset[first_row + c];
        for (int from = 0; from < rows->from_channels && !matrix->shift; from++)
            if (matrix->weight[first_row + c][from])
                picks[i] = (uint8_t)(pixel * rows->from_channels + from);
    }
    rows->result_picks = vector_load(picks);
    rows->constants = vector_load(constants);
}

void matrix_open(row_matrix *rows, const byte_matrix *matrix, int from_channels, int first_row,
                 int to_channels)
{
    *rows = (row_matrix){from_channels, to_channels, matrix->shift};
    open_result_picks(rows, matrix, first_row);
    for (int pair = 0; pair < 2; pair++) {
        uint8_t picks[VECTOR_BYTES];
        for (int i = 0; i < VECTOR_BYTES; i++) {
            int pixel = i % WINDOW_BYTES / 4, c = 2 * pair + i % 4 / 2;
            picks[i] =
                (uint8_t)(i % 2 || c >= from_channels ? PICK_ZERO : pixel * from_channels + c);
        }
        rows->pair_picks[pair] = vector_load(picks);
        for (int c = 0; c < to_channels; c++) {
            int32_t weights;
            memcpy(&weights, &matrix->weight[first_row + c][2 * pair], sizeof weights);
            rows->weights[c][pair] = vector_of(weights);
            rows->offsets[c] = vector_of(matrix->offset[first_row + c]);
        }
    }
}

INLINE byte_vector load_pixels(const row_matrix *rows, const uint8_t *from, int x)
{
    return vector_load_windows(from + x * rows->from_channels,
                               (const int[]){0, WINDOW_PIXELS * rows->from_channels});
}

INLINE void store_pixels(const row_matrix *rows, uint8_t *to, int x, byte_vector pixels)
{
    vector_store_windows(to + x * rows->to_channels,
                         (const int[]){0, WINDOW_PIXELS * rows->to_channels}, pixels);
}

INLINE int_vector weigh(const row_matrix *rows, int c, byte_vector pixels)
{
    int_vector sums = rows->offsets[c];
    for (int pair = 0; pair < 2; pair++)
        sums = vector_add_products(sums, (int_vector)vector_pick(pixels, rows->pair_picks[pair]),
                                   rows->weights[c][pair]);
    return vector_shift_right(sums, vector_of(rows->shift));
}

INLINE void make_gray(const row_matrix *rows, uint8_t *restrict to, const uint8_t *from, int count)
{
    for (int x = 0; x < count; x += VECTOR_BYTES) {
        int_vector sums[4];
        for (int i = 0; i < 4; i++)
            sums[i] = weigh(rows, 0, load_pixels(rows, from, x + i * LANES));
        vector_store(to + x, vector_narrow(sums));
    }
}

INLINE void make_colors(const row_matrix *rows, uint8_t *restrict to, const uint8_t *from,
                        int count, int channels)
{
    for (int x = 0; x < count; x += LANES) {
        byte_vector pixels = load_pixels(rows, from, x);
        int_vector sums[4] = {0};
        for (int c = 0; c < channels; c++)
            sums[c] = weigh(rows, c, pixels);
        store_pixels(rows, to, x, vector_pick(vector_pack(sums), rows->result_picks));
    }
}

/* `count` is whole blocks. It may read and write a window beyond them. */
static void make_blocks(const row_matrix *restrict rows, uint8_t *restrict to, const uint8_t *from,
                        int count)
{
    if (rows->to_channels == 1)
        make_gray(rows, to, from, count);
    else if (rows->shift == 0)
        for (int x = 0; x < count; x += LANES)
            store_pixels(rows, to, x,
                         vector_pick(load_pixels(rows, from, x), rows->result_picks) |
                             rows->constants);
    else if (rows->to_channels == 2)
        make_colors(rows, to, from, count, 2);
    else if (rows->to_channels == 3)
        make_colors(rows, to, from, count, 3);
    else
        make_colors(rows, to, from, count, 4);
}

void matrix_row(const row_matrix *rows, uint8_t *to, const uint8_t *from, int count)
{
    int direct = imax(count - WINDOW_BYTES, 0) & -BLOCK, rest = count - direct;
    make_blocks(rows, to, from, direct);

    /* The end of the row goes through buffers that have room to spare. */
    enum { BYTES = 2 * BLOCK * MAX_CHANNELS + WINDOW_BYTES };
    _Alignas(CACHE_LINE) uint8_t before[BYTES], after[BYTES];
    memcpy(before, from + direct * rows->from_channels, (size_t)rest * rows->from_channels);
    make_blocks(rows, after, before, whole_blocks(rest));
    memcpy(to + direct * rows->to_channels, after, (size_t)rest * rows->to_channels);
}
