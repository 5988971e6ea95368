/* The median of a window, in one of three ways: by a sorting network if it is 3x3 or 5x5, and
 * otherwise by histograms for u8, and by bisection for f32. */
#include "kernels/cpu/tuned/kernels.h"
#include "kernels/cpu/tuned/median_counts.h"
#include "kernels/cpu/tuned/sweep.h"

#define MEDIAN_LANES byte_vector
#include "kernels/median_network.h"

/* A network walks down BAND rows before it moves right. */
enum { BAND = 8, LARGEST_NETWORK = 5, TILE_BYTES = 32 << 10, COUNTED_TILE = 512 };

typedef struct {
    row_sweep sweep;
    column_counts columns[MAX_CHANNELS];
} median_job;

static bool has_network(const image_step *step)
{
    int side = step->window.width;
    return side == step->window.height && (side == 3 || side == 5);
}

static median_job lay_out(const image_step *step, workspace_cursor *memory)
{
    image_shape shape = step->src.shape;
    int height = step->window.height, widest = TILE_BYTES / shape_pixel_bytes(shape);
    if (has_network(step))
        return (median_job){sweep_lay_out(step, widest, BAND + height - 1, BAND, memory)};
    if (shape.type == TYPE_F32)
        return (median_job){sweep_lay_out(step, widest, height, 1, memory)};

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
    const uint8_t *from[BAND + LARGEST_NETWORK - 1];
    row_target to[BAND];
    int bytes, pixel_bytes;
} band_rows;

INLINE void load_sorted(byte_vector *sorted, const band_rows *band, int y, int i, int side,
                        int type)
{
    for (int x = 0; x < side; x++)
        sorted[x] = vector_load(band->from[y] + i + x * band->pixel_bytes);
    median_sort(sorted, side, type);
}

/* One vector of each row of a band, from byte `i`. */
INLINE void walk_down(const band_rows *band, int i, int side, int type)
{
    byte_vector rows[BAND + LARGEST_NETWORK - 1][LARGEST_NETWORK], pairs[BAND / 2 + 1][10];
    int shared = side - 1;
#pragma GCC unroll 4
    for (int y = 0; y < shared; y++)
        load_sorted(rows[y], band, y, i, side, type);
    if (side == 5)
        median_merge_5(pairs[0], rows[1], rows[2], 1, type);

#pragma GCC unroll 4
    for (int y = 0; y < BAND; y += 2) {
        byte_vector candidates[LARGEST_NETWORK + 1];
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

INLINE void sort_band(const band_rows *band, int side, int type)
{
    for (int i = 0; i < band->bytes; i = next_span(i, VECTOR_BYTES, band->bytes))
        walk_down(band, i, side, type);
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
        if (is_u8 && side == 3)
            sort_band(&band, 3, TYPE_U8);
        else if (is_u8)
            sort_band(&band, 5, TYPE_U8);
        else if (side == 3)
            sort_band(&band, 3, TYPE_F32);
        else
            sort_band(&band, 5, TYPE_F32);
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
    sweep_run(&job.sweep, has_network(step) ? sort_tile : is_u8 ? count_tile : bisect_tile, &job);
}
