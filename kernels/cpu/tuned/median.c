/* The median of a window: by a sorting network if it is a square up to 9x9, and otherwise by
 * histograms for u8. Floats go by their ranks, or in a small window by bisection. */
#include "kernels/cpu/tuned/kernels.h"
#include "kernels/cpu/tuned/median_counts.h"
#include "kernels/cpu/tuned/median_ranks.h"
#include "kernels/cpu/tuned/sweep.h"

#define MEDIAN_LANES byte_vector
#include "kernels/median_network.h"

/* A network walks down BAND rows before it moves right. */
enum { BAND = 8, LARGEST_WALKED = 5, TILE_BYTES = 32 << 10, COUNTED_TILE = 512 };

enum { MOST_BISECTED = 2 * LANES, LEAST_RANKED_SIDE = 48 };

typedef struct {
    row_sweep sweep;
    ranked_tile ranked;
    column_counts columns[MAX_CHANNELS];
} median_job;

static bool has_network(const image_step *step)
{
    int side = step->window.width;
    return side == step->window.height && side >= 3 && side <= MEDIAN_WIDEST;
}

static bool is_bisected(const image_step *step)
{
    return step->window.width * step->window.height <= MOST_BISECTED;
}

/* Of a tile. A small one has few ranks between medians, but is mostly margin. */
static int ranked_side(int window_side)
{
    return imax(window_side, LEAST_RANKED_SIDE);
}

static median_job lay_out(const image_step *step, workspace_cursor *memory)
{
    image_shape shape = step->src.shape;
    int height = step->window.height, widest = TILE_BYTES / shape_pixel_bytes(shape);
    if (has_network(step))
        return (median_job){sweep_lay_out(step, widest, BAND + height - 1, BAND, memory)};
    if (shape.type == TYPE_F32 && is_bisected(step))
        return (median_job){sweep_lay_out(step, widest, height, 1, memory)};
    if (shape.type == TYPE_F32) {
        int width = step->window.width, band = ranked_side(height);
        median_job job = {sweep_lay_out(step, ranked_side(width), band + height - 1, band, memory)};
        job.ranked = ranks_lay_out((job.sweep.tile + width - 1) * job.sweep.ring_rows, memory);
        return job;
    }

    median_job job = {sweep_lay_out(step, COUNTED_TILE, height + 1, 1, memory)};
    for (int c = 0; c < shape.channels; c++)
        job.columns[c] = counts_lay_out(job.sweep.tile + step->window.width, memory);
    return job;
}

size_t LEVELED(median_workspace)(const image_step *step)
{
    workspace_cursor memory = {0};
    lay_out(step, &memory);
    return memory.next;
}

INLINE byte_vector median_min(byte_vector a, byte_vector b, int type)
{
    return vector_extreme(a, b, type, false);
}

INLINE byte_vector median_max(byte_vector a, byte_vector b, int type)
{
    return vector_extreme(a, b, type, true);
}

typedef struct {
    const uint8_t *from[BAND + MEDIAN_WIDEST - 1];
    row_target to[BAND];
    int bytes, pixel_bytes;
} band_rows;

INLINE void load_sorted(byte_vector *sorted, const band_rows *band, int y, int i, int side,
                        int type)
{
    UNROLLED
    for (int x = 0; x < side; x++)
        sorted[x] = vector_load(band->from[y] + i + x * band->pixel_bytes);
    if (side <= LARGEST_WALKED)
        median_sort(sorted, side, type);
    else
        median_merge_runs(sorted, side, 1, type);
}

/* One vector of each row of a band, from byte `i`. */
INLINE void walk_down(const band_rows *band, int i, int side, int type)
{
    byte_vector rows[BAND + LARGEST_WALKED - 1][LARGEST_WALKED], pairs[BAND / 2 + 1][10];
    int shared = side - 1;
#pragma GCC unroll 4
    for (int y = 0; y < shared; y++)
        load_sorted(rows[y], band, y, i, side, type);
    if (side == 5)
        median_merge_5(pairs[0], rows[1], rows[2], 1, type);

#pragma GCC unroll 4
    for (int y = 0; y < BAND; y += 2) {
        byte_vector candidates[LARGEST_WALKED + 1];
        load_sorted(rows[y + shared], band, y + shared, i, side, type);
        if (side == 5) {
            median_merge_5(pairs[y / 2 + 1], rows[y + 3], rows[y + 4], 1, type);
            median_candidates_5(candidates, pairs[y / 2], pairs[y / 2 + 1], type);
        } else {
            median_candidates_3(candidates, rows[y + 1], rows[y + 2], type);
        }
        load_sorted(rows[y + side], band, y + side, i, side, type);
        for (int j = 0; j < 2; j++) {
            byte_vector median = median_select(candidates, rows[y + j * side], side, type);
            target_put(band->to[y + j], i, vector_rank_result(median, type));
        }
    }
}

/* The same for larger windows, whose sorted rows no registers would hold. */
INLINE void take_fours(const band_rows *band, int i, int side, int type)
{
    byte_vector sorted[(BAND + MEDIAN_WIDEST - 1) * MEDIAN_WIDEST];
#pragma GCC unroll 1
    for (int y = 0; y < BAND + side - 1; y++) {
        byte_vector row[MEDIAN_WIDEST];
        load_sorted(row, band, y, i, side, type);
        UNROLLED
        for (int x = 0; x < side; x++)
            sorted[y * side + x] = row[x];
    }
#pragma GCC unroll 1
    for (int y = 0; y < BAND; y += MEDIANS_AT_ONCE) {
        byte_vector medians[MEDIANS_AT_ONCE];
        median_of_four(medians, sorted + y * side, side, type);
        for (int j = 0; j < MEDIANS_AT_ONCE; j++)
            target_put(band->to[y + j], i, vector_rank_result(medians[j], type));
    }
}

INLINE void sort_band(const band_rows *band, int side, int type)
{
    for (int i = 0; i < band->bytes; i = next_span(i, VECTOR_BYTES, band->bytes))
        if (side <= LARGEST_WALKED)
            walk_down(band, i, side, type);
        else
            take_fours(band, i, side, type);
}

INLINE void sort_band_of(const band_rows *band, int side, int type)
{
    switch (side) {
    case 3: sort_band(band, 3, type); break;
    case 5: sort_band(band, 5, type); break;
    case 7: sort_band(band, 7, type); break;
    default: sort_band(band, 9, type);
    }
}

static void sort_tile(const void *context)
{
    const row_sweep *sweep = &((const median_job *)context)->sweep;
    const image_step *step = sweep->step;
    int side = step->window.width, height = step->dst.shape.height;
    bool is_u8 = step->src.shape.type == TYPE_U8;
    band_rows band = {.bytes = sweep->bytes, .pixel_bytes = shape_pixel_bytes(step->src.shape)};

    for (int y = 0; y < height; y += BAND) {
        for (int j = 0; j < BAND + side - 1; j++)
            band.from[j] = y && j < side - 1 ? sweep_row(sweep, y + j) : sweep_load(sweep, y + j);
        for (int j = 0; j < BAND; j++)
            band.to[j] = sweep_target(sweep, y + j, j, y + j + BAND + side - 1);
        if (is_u8)
            sort_band_of(&band, side, TYPE_U8);
        else
            sort_band_of(&band, side, TYPE_F32);
        for (int j = 0; j < imin(BAND, height - y); j++)
            sweep_store(sweep, band.to[j], y + j);
    }
}

static void count_tile(const void *context)
{
    const median_job *job = context;
    const row_sweep *sweep = &job->sweep;
    const image_step *step = sweep->step;
    int channels = step->src.shape.channels, height = step->window.height;
    int padded = sweep->count + step->window.width - 1;

    for (int c = 0; c < channels; c++)
        counts_clear(job->columns[c]);
    for (int y = 1 - height; y < step->dst.shape.height; y++) {
        const uint8_t *entering = sweep_load(sweep, y + height - 1);
        row_target to = sweep_target(sweep, y, 0, y + height);
        for (int c = 0; c < channels; c++) {
            counts_slide(job->columns[c], entering + c, y > 0 ? sweep_row(sweep, y - 1) + c : NULL,
                         channels, padded);
            if (y >= 0)
                counts_medians(job->columns[c], to.row + c, channels, sweep->count, &step->window);
        }
        if (y >= 0)
            sweep_store(sweep, to, y);
    }
}

static void rank_tile(const void *context)
{
    const median_job *job = context;
    const row_sweep *sweep = &job->sweep;
    const image_step *step = sweep->step;
    int margin = step->window.height - 1, band = ranked_side(step->window.height);
    const float *from[2 * MAX_WINDOW];
    float *to[MAX_WINDOW];
    ranked_rows rows = {from, to, .spacing = step->src.shape.channels, .width = sweep->count};

    for (int y = 0; y < step->dst.shape.height; y += band) {
        rows.height = imin(band, step->dst.shape.height - y);
        for (int j = 0; j < rows.height + margin; j++)
            from[j] = (const float *)(y && j < margin ? sweep_row(sweep, y + j)
                                                      : sweep_load(sweep, y + j));
        for (int j = 0; j < rows.height; j++)
            to[j] = (float *)sweep_target(sweep, y + j, j, y).row;
        for (rows.channel = 0; rows.channel < rows.spacing; rows.channel++)
            ranks_medians(job->ranked, rows, &step->window);
        for (int j = 0; j < rows.height; j++)
            sweep_store(sweep, (row_target){(uint8_t *)to[j]}, y + j);
    }
}

/* Between the bits of floats and integers that are in the same order, either way. */
INLINE int_vector reorder(int_vector bits)
{
    return bits ^ (bits >> 31 & INT32_MAX);
}

/* The median is the greatest number that no more than half of the window is below. This finds it
 * bit by bit, for the LANES windows from `corner`, in whichever order the ring has their rows. */
static byte_vector bisect(const row_sweep *sweep, const uint8_t *corner)
{
    window_params window = sweep->step->window;
    int pixel_bytes = shape_pixel_bytes(sweep->step->src.shape);
    int_vector median = vector_of(INT32_MIN);
    for (uint32_t bit = 1u << 31; bit; bit >>= 1) {
        int_vector trial = median ^ (int32_t)bit, below = {0};
        for (int y = 0; y < window.height; y++)
            for (int x = 0; x < window.width; x++)
                below -=
                    (int_vector)vector_load(corner + y * sweep->stride + x * pixel_bytes) < trial;
        median ^= (below <= window.width * window.height / 2) & (int32_t)bit;
    }
    return vector_rank_result((byte_vector)reorder(median), TYPE_F32);
}

static void bisect_tile(const void *context)
{
    const row_sweep *sweep = &((const median_job *)context)->sweep;
    const image_step *step = sweep->step;
    int pixel_bytes = shape_pixel_bytes(step->src.shape), height = step->window.height;
    int bytes = imax(sweep->count * pixel_bytes, VECTOR_BYTES);

    for (int y = 1 - height; y < step->dst.shape.height; y++) {
        uint8_t *row = sweep_load(sweep, y + height - 1);
        for (int i = 0; i < bytes + (step->window.width - 1) * pixel_bytes; i += VECTOR_BYTES)
            vector_store(row + i, (byte_vector)reorder((int_vector)vector_load(row + i)));
        if (y < 0)
            continue;
        row_target to = sweep_target(sweep, y, 0, y + height);
        for (int i = 0; i < bytes; i = next_span(i, VECTOR_BYTES, bytes))
            target_put(to, i, bisect(sweep, sweep->ring + i));
        sweep_store(sweep, to, y);
    }
}

void LEVELED(median)(const image_step *step, void *workspace)
{
    median_job job = lay_out(step, &(workspace_cursor){(uintptr_t)workspace});
    bool is_u8 = step->src.shape.type == TYPE_U8;
    sweep_run(&job.sweep,
              has_network(step)   ? sort_tile
              : is_u8             ? count_tile
              : is_bisected(step) ? bisect_tile
                                  : rank_tile,
              &job);
}
