/* Histograms, the curves that they give, and blending the curves of neighbouring tiles. Here a tile
 * of the tone grid is called a cell, since a tile is what a block of threads does. */
#include "kernels/hip/load.h"
#include "kernels/hip/store.h"

enum {
    COUNTED_PIXELS = 1 << 15, /* by a block, for each time that it adds to the histograms */
    BLENDED_ROW_BYTES = 512,
    MOST_QUADS = 16
};

template <int CHANNELS, typename Filter>
DEVICE void count_tile(uint32_t *counts, const pixel_tile &tile, int counted, Filter is_wanted)
{
    for_each_cell(ceil_div(tile.width, GROUP_PIXELS), tile.height, [&](int index, int y) {
        pixel_group group = read_group<CHANNELS>(tile, index, y);
#pragma unroll
        for (int i = 0; i < GROUP_PIXELS * CHANNELS; i++) {
            int pixel = i / CHANNELS, c = i % CHANNELS;
            if ((pixel == 0 || index * GROUP_PIXELS + pixel < tile.width) &&
                (c == 0 || c < counted) && is_wanted(index * GROUP_PIXELS + pixel, y))
                atomicAdd(counts + c * TONE_LEVELS + group.at[pixel][c], 1u);
        }
    });
}

/* Counts `rect`, which may be of any size. */
template <int CHANNELS>
DEVICE void count_rect(uint32_t *counts, uint8_t *memory, const image_step &step, image_rect rect)
{
    int width = imin(rect.width, MAX_TILE_ELEMENTS / CHANNELS);
    int height = divide(TILE_BYTES, divider_by(loaded_row_bytes(width, step.src.shape)));
    for (int y = 0; y < rect.height; y += height)
        for (int x = 0; x < rect.width; x += width) {
            image_rect part = {rect.x + x, rect.y + y, imin(width, rect.width - x),
                               imin(height, rect.height - y)};
            pixel_tile tile = load_tile(memory, step.src, part);
            await_tile();
            if (step.other.data) {
                const uint8_t *mask = view_at(&step.other, part.x, part.y, 0);
                ptrdiff_t stride = step.other.row_stride;
                count_tile<CHANNELS>(counts, tile, step.tone.channels,
                                     [=](int i, int j) { return __ldg(mask + j * stride + i); });
            } else {
                count_tile<CHANNELS>(counts, tile, step.tone.channels,
                                     [](int, int) { return true; });
            }
            __syncthreads();
        }
}

/* A tile is as wide as a cell, but may straddle two. */
template <int CHANNELS> KERNEL void histogram(job_list list)
{
    __shared__ tile_memory<> source;
    __shared__ uint32_t counts[CHANNELS * TONE_LEVELS];
    image_rect rect;
    const image_step &step = find_tile(list, &rect).step;
    const tone_params &tone = step.tone;

    for (int bottom = rect.y + rect.height; rect.y < bottom; rect.y += rect.height) {
        int column = rect.x / tone.tile_width, row = (step.y + rect.y) / tone.tile_height;
        rect.height = imin(bottom, (row + 1) * tone.tile_height - step.y) - rect.y;
        for (int i = (int)threadIdx.x; i < CHANNELS * TONE_LEVELS; i += BLOCK_THREADS)
            counts[i] = 0;
        count_rect<CHANNELS>(counts, source.bytes, step, rect);
        for (int i = (int)threadIdx.x; i < tone.channels * TONE_LEVELS; i += BLOCK_THREADS) {
            size_t place = tone_table(&tone, i / TONE_LEVELS, column, row) + i % TONE_LEVELS;
            if (counts[i])
                atomicAdd(in_global((uint32_t *)step.counters) + place, counts[i]);
        }
    }
}

void plan_histogram(gpu_job *job)
{
    const tone_params &tone = job->step.tone;
    job->kernel =
        by_channels(job->step.src.shape.channels, histogram<1>, histogram<3>, histogram<4>);
    job->tile_width = tone.tile_width;
    job->tile_height = even_part(tone.tile_height, ceil_div(COUNTED_PIXELS, tone.tile_width), 1);
}

/* Shares body(level) out among the block, and waits for it. */
template <typename Body> DEVICE void for_each_level(Body body)
{
    for (int level = (int)threadIdx.x; level < TONE_LEVELS; level += BLOCK_THREADS)
        body(level);
    __syncthreads();
}

KERNEL void tone_curve(job_list list)
{
    __shared__ uint32_t totals[2][TONE_LEVELS], darkest, excess;
    image_rect rect;
    const image_step &step = find_tile(list, &rect).step;
    const uint32_t *counts = (const uint32_t *)step.data + rect.x * TONE_LEVELS;
    uint8_t *curve = (uint8_t *)step.counters + rect.x * TONE_LEVELS;

    if (threadIdx.x == 0) {
        darkest = TONE_LEVELS - 1;
        excess = 0;
    }
    __syncthreads();
    for_each_level([&](int level) {
        if (counts[level]) {
            atomicMin(&darkest, (uint32_t)level);
            atomicAdd(&excess, tone_excess(&step.tone, counts[level]));
        }
    });
    tone_rule rule = tone_rule_for(&step.tone, counts[darkest], excess);
    for_each_level([&](int level) { totals[0][level] = tone_share(&rule, level, counts[level]); });

    int side = 0;
    for (int reach = 1; reach < TONE_LEVELS; reach *= 2, side ^= 1)
        for_each_level([&](int level) {
            const uint32_t *sums = totals[side];
            totals[side ^ 1][level] = sums[level] + (level >= reach ? sums[level - reach] : 0);
        });
    for_each_level(
        [&](int level) { curve[level] = tone_level(&rule, level, totals[side][level]); });
}

void plan_tone_curves(gpu_job *job)
{
    /* There are no pixels to cut into tiles, so the curves stand in for them. */
    job->step.src.shape = shape_resized(job->step.src.shape, tone_table_count(&job->step.tone), 1);
    job->kernel = tone_curve;
    job->tile_width = job->tile_height = 1;
}

/* One thread makes the search, which is short and in order. */
KERNEL void threshold_curve(job_list list)
{
    __shared__ uint32_t counts[TONE_LEVELS];
    __shared__ threshold_rule rule;
    const image_step &step = block_job(list).step;
    for_each_level([&](int level) { counts[level] = ((const uint32_t *)step.data)[level]; });
    if (threadIdx.x == 0)
        rule = threshold_find(&step.threshold, counts);
    __syncthreads();
    for_each_level([&](int level) {
        element_store(step.counters, level, TYPE_U8, threshold_apply(&rule, (float)level, TYPE_U8));
    });
}

static void plan_one_block(gpu_job *job, gpu_kernel kernel)
{
    job->kernel = kernel;
    job->tile_width = tiled_shape(job->step).width;
    job->tile_height = tiled_shape(job->step).height;
}

void plan_threshold_curve(gpu_job *job)
{
    plan_one_block(job, threshold_curve);
}

KERNEL void copy_counts(job_list list)
{
    const image_step &step = block_job(list).step;
    const uint32_t *counts = (const uint32_t *)step.data + step.first_channel * TONE_LEVELS;
    for_each_cell(TONE_LEVELS, step.dst.shape.channels, [&](int level, int c) {
        *(uint32_t *)view_at(&step.dst, level, 0, c) = counts[c * TONE_LEVELS + level];
    });
}

void plan_counts(gpu_job *job)
{
    plan_one_block(job, copy_counts);
}

/* Gap n lies between the centres of cells n - 1 and n. */
DEVICE int gap_of(tile_pair pair, int cells)
{
    return pair.after + (pair.before == cells - 1);
}

/* A quad is the four curves around a gap across and a gap down, a byte from each in every word, so
 * that one look-up finds them all. These are the quads that a tile needs. */
struct quad_grid {
    uint32_t *words;
    int left, top, columns, rows;
};

DEVICE int gap_at(int position, int cell_size, int cells)
{
    return gap_of(tone_tiles(position, cell_size, cells), cells);
}

DEVICE quad_grid load_quads(uint32_t *words, const image_step &step, image_rect rect, int channels)
{
    const tone_params &tone = step.tone;
    int left = gap_at(rect.x, tone.tile_width, tone.columns);
    int top = gap_at(rect.y, tone.tile_height, tone.rows);
    int right = gap_at(rect.x + rect.width - 1, tone.tile_width, tone.columns);
    int bottom = gap_at(rect.y + rect.height - 1, tone.tile_height, tone.rows);
    quad_grid quads = {words, left, top, right - left + 1, bottom - top + 1};

    constexpr int CURVE_WORDS = TONE_LEVELS / 4;
    divider by_rows = divider_by(quads.rows);
    for_each_cell(quads.columns * CURVE_WORDS, channels * quads.rows, [&](int across, int down) {
        int c = divide(down, by_rows), x = left + across / CURVE_WORDS;
        int y = top + down - c * quads.rows;
        uint32_t curves[4];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            size_t table = tone_table(&tone, step.first_channel + c,
                                      iclamp(x - 1 + i % 2, 0, tone.columns - 1),
                                      iclamp(y - 1 + i / 2, 0, tone.rows - 1));
            curves[i] = __ldg((const uint32_t *)step.data + table / 4 + across % CURVE_WORDS);
        }
        auto quad = [&](int i) {
            return pack_bytes(curves[0] >> 8 * i, curves[1] >> 8 * i, curves[2] >> 8 * i,
                              curves[3] >> 8 * i);
        };
        ((uint4 *)words)[down * quads.columns * CURVE_WORDS + across] =
            make_uint4(quad(0), quad(1), quad(2), quad(3));
    });
    return quads;
}

/* One channel of a group of pixels, in place, in every `step`th row from `first`. */
DEVICE void blend_group(const pixel_tile &tile, image_rect rect, const tone_params &tone,
                        const quad_grid &quads, int x, int channel, int channels, int first,
                        int step)
{
    const uint32_t *words[GROUP_PIXELS];
    float along[GROUP_PIXELS];
#pragma unroll
    for (int i = 0; i < GROUP_PIXELS; i++) {
        tile_pair pair =
            tone_tiles(rect.x + imin(x + i, rect.width - 1), tone.tile_width, tone.columns);
        int quad = channel * quads.rows * quads.columns + gap_of(pair, tone.columns) - quads.left;
        words[i] = quads.words + quad * TONE_LEVELS;
        along[i] = pair.along;
    }
    for (int y = first; y < rect.height; y += step) {
        tile_pair rows = tone_tiles(rect.y + y, tone.tile_height, tone.rows);
        int offset = (gap_of(rows, tone.rows) - quads.top) * quads.columns * TONE_LEVELS;
        uint8_t *elements = tile_row(tile, y) + x * channels + channel;
        float blended[GROUP_PIXELS];
#pragma unroll
        for (int i = 0; i < GROUP_PIXELS; i++) {
            uint32_t quad = words[i][offset + elements[i * channels]];
            auto curve = [&](int which) { return (float)byte_of(&quad, which); };
            blended[i] = tone_blend(tone_blend(curve(0), curve(1), along[i]),
                                    tone_blend(curve(2), curve(3), along[i]), rows.along);
        }
#pragma unroll
        for (int i = 0; i < GROUP_PIXELS; i++)
            elements[i * channels] = (uint8_t)whole_to_low_byte(blended[i]);
    }
}

/* The channels of the step that have curves. */
INLINE int blended_channels(const image_step &step)
{
    return iclamp(step.tone.channels - step.first_channel, 0, step.src.shape.channels);
}

KERNEL void tone_blend_tiles(job_list list)
{
    __shared__ tile_memory<> source;
    __shared__ tile_memory<MOST_QUADS * TONE_LEVELS * sizeof(uint32_t)> tables;
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    const image_step &step = job.step;
    const tone_params tone = step.tone;
    int channels = step.src.shape.channels, blended = blended_channels(step);
    image_rect on_grid = rect_moved(rect, step.x, step.y);
    pixel_tile tile = load_tile(source.bytes, step.src, rect);
    quad_grid quads = load_quads((uint32_t *)tables.bytes, step, on_grid, blended);
    await_tile();

    int groups = ceil_div(rect.width, GROUP_PIXELS);
    int turns = imax(divide(BLOCK_THREADS, divider_by(groups)), 1);
    for (int c = 0; c < blended; c++)
        for_each_cell(groups, turns, [&](int index, int first) {
            blend_group(tile, on_grid, tone, quads, index * GROUP_PIXELS, c, channels, first,
                        turns);
        });
    store_tile<uint8_t>(job, rect, tile, tables.bytes);
}

/* A tile no longer than n cells meets at most n + 1 gaps. */
void plan_tone_tiles(gpu_job *job)
{
    const image_step &step = job->step;
    const image_shape &shape = step.src.shape;
    int cells_across = MOST_QUADS / 2 / imax(blended_channels(step), 1) - 1;
    job->kernel = tone_blend_tiles;
    job->tile_width = imin(cells_across * step.tone.tile_width,
                           even_width(shape.width, BLENDED_ROW_BYTES / shape.channels));
    job->tile_height =
        imin(step.tone.tile_height, TILE_BYTES / loaded_row_bytes(job->tile_width, shape));
}
