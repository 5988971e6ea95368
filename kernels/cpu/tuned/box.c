/* The mean of a window of u8. Each column has a running sum, which takes the entering row in and
 * the leaving row out. A small window adds up its columns; a large one has a running sum of them.
 */
#include "kernels/cpu/tuned/kernels.h"
#include "kernels/cpu/tuned/sweep.h"

enum { TILE_BYTES = 8 << 10, VECTORS = 4 };

/* Between these areas, sums fit in 16 bits, and a 16-bit reciprocal divides them exactly. */
enum { LEAST_SMALL_AREA = 2, MOST_SMALL_AREA = 128, WIDEST_SMALL = 11 };

/* A running sum begins among these, left of the first column. */
enum { EMPTY_COLUMNS = (MAX_WINDOW + 1) * MAX_CHANNELS + BLOCK };

typedef struct {
    row_sweep sweep;
    size_t column_bytes;
    uint16_t *columns;
} box_job;

static box_job lay_out(const image_step *step, workspace_cursor *memory)
{
    int widest = TILE_BYTES / step->src.shape.channels;
    box_job job = {sweep_lay_out(step, widest, step->window.height + 1, 2, memory)};
    job.column_bytes = (EMPTY_COLUMNS + job.sweep.stride) * sizeof(uint16_t);
    job.columns = workspace_take(memory, job.column_bytes);
    return job;
}

size_t LEVELED(box_workspace)(const image_step *step)
{
    workspace_cursor memory = {0};
    lay_out(step, &memory);
    return memory.next;
}

static void slide_columns(uint16_t *restrict columns, const uint8_t *entering,
                          const uint8_t *leaving, int count)
{
    for (int i = 0; i < count; i += BLOCK)
        for (int j = 0; j < BLOCK; j++)
            columns[i + j] += entering[i + j] - leaving[i + j];
}

static void average_small(row_target to, const uint16_t *columns, int bytes, int channels,
                          int width, int area)
{
    enum { SHORTS = VECTOR_BYTES / sizeof(uint16_t) };
    int shift = ilogbf((float)(area - 1));
    short_vector reciprocal = (short_vector){0} + (uint16_t)ceil_div(1 << (16 + shift), area);
    for (int i = 0; i < bytes; i = next_span(i, VECTORS * SHORTS, bytes)) {
        short_vector sums[VECTORS];
        for (int j = 0; j < VECTORS; j++)
            sums[j] = (short_vector)vector_load(columns + i + j * SHORTS) + (uint16_t)(area / 2);
        for (int x = 1; x < width; x++)
            for (int j = 0; j < VECTORS; j++)
                sums[j] += (short_vector)vector_load(columns + i + x * channels + j * SHORTS);
        for (int j = 0; j < VECTORS; j++)
            sums[j] = vector_high_products(sums[j], reciprocal) >> shift;
        for (int j = 0; j < VECTORS; j += 2)
            target_put(to, i + j * SHORTS, vector_narrow_shorts(sums + j));
    }
}

/* Each lane's sum with the earlier lanes of its channel, and with that channel's last in `before`.
 */
INLINE int_vector accumulate(int_vector values, int_vector before, int channels)
{
    int_vector lane = {0};
#pragma GCC unroll 16
    for (int i = 0; i < LANES; i++)
        lane[i] = i;
#pragma GCC unroll 4
    for (int distance = channels; distance < LANES; distance *= 2)
        values += vector_pick_lanes(values, lane - distance);
    return values + vector_pick_lanes(before, LANES - channels + lane % channels);
}

/* box_mean() of each. The quotient of floats, rounded down, is that or one less. */
INLINE int_vector means_of(int_vector sums, int area)
{
    float_vector quotients = __builtin_convertvector(sums, float_vector) * (1.0f / (float)area);
    int_vector means = __builtin_convertvector(quotients, int_vector);
    return means - (sums - means * area >= area - area / 2);
}

INLINE void average_large(row_target to, const uint16_t *columns, int bytes, int channels,
                          int width, int area)
{
    const uint16_t *entering = columns + (width - 1) * channels, *leaving = columns - channels;
    int_vector sums = {0};
    for (int i = -whole_blocks((width - 1) * channels); i < bytes; i += VECTOR_BYTES) {
        int_vector means[VECTORS];
#pragma GCC unroll 4
        for (int j = 0; j < VECTORS; j++) {
            int at = i + j * LANES;
            sums = accumulate(vector_load_u16(entering + at) - vector_load_u16(leaving + at), sums,
                              channels);
            means[j] = means_of(sums, area);
        }
        if (i + VECTOR_BYTES > bytes)
            memcpy(to.row + i, (byte_vector[]){vector_narrow(means)}, bytes - i);
        else if (i >= 0)
            target_put(to, i, vector_narrow(means));
    }
}

static void average_row(const image_step *step, row_target to, const uint16_t *columns, int bytes)
{
    int channels = step->src.shape.channels, width = step->window.width;
    int area = width * step->window.height;
    if (area >= LEAST_SMALL_AREA && area <= MOST_SMALL_AREA && width <= WIDEST_SMALL)
        average_small(to, columns, bytes, channels, width, area);
    else if (channels == 1)
        average_large(to, columns, bytes, 1, width, area);
    else if (channels == 3)
        average_large(to, columns, bytes, 3, width, area);
    else
        average_large(to, columns, bytes, channels, width, area);
}

static void compare_row(uint8_t *restrict to, const uint8_t *middles, const uint8_t *means,
                        byte_comparison by, int count)
{
    for (int i = 0; i < count; i = next_block(i, count))
        for (int j = 0; j < BLOCK; j++)
            to[i + j] = compare_bytes(by, middles[i + j], means[i + j]);
}

static void make_tile(const void *context)
{
    const box_job *job = context;
    const row_sweep *sweep = &job->sweep;
    const image_step *step = sweep->step;
    int height = step->window.height;
    int padded = sweep->bytes + (step->window.width - 1) * step->src.shape.channels;
    uint16_t *columns = job->columns + EMPTY_COLUMNS;

    /* Until the window is full, what leaves it is the one row of the ring that is not yet loaded.
     */
    memset(sweep_row(sweep, height), 0, sweep->stride);
    memset(job->columns, 0, job->column_bytes);
    for (int y = 1 - height; y < step->dst.shape.height; y++) {
        slide_columns(columns, sweep_load(sweep, y + height - 1),
                      sweep_row(sweep, y > 0 ? y - 1 : height), padded);
        if (y < 0)
            continue;
        row_target to = sweep_target(sweep, y, 0, y + height);
        row_target means =
            step->box.compares ? (row_target){sweep->spares + sweep->stride, to.upcoming} : to;
        average_row(step, means, columns, sweep->bytes);
        if (step->box.compares)
            compare_row(to.row, sweep_row(sweep, y + height / 2) + step->window.width / 2,
                        means.row, byte_comparison_of(&step->box.comparison), sweep->bytes);
        sweep_store(sweep, to, y);
    }
}

void LEVELED(box)(const image_step *step, void *workspace)
{
    box_job job = lay_out(step, &(workspace_cursor){(uintptr_t)workspace});
    sweep_run(&job.sweep, make_tile, &job);
}
