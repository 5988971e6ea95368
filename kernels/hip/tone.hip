/* Blending the curves of neighbouring tiles. Here a tile of the tone grid is called a cell, since a
 * tile is what a block of threads does. */
#include "kernels/hip/load.h"
#include "kernels/hip/store.h"

enum {
    BLENDED_ROW_BYTES = 512,
    MOST_QUADS = 16,
    MOST_ROWS = 64,
    BLENDED_BYTES = per_vendor(TILE_BYTES, 11 << 10)
};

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

/* Where a row's quads begin, and how far down between them it lies. */
struct alignas(8) row_place {
    int offset;
    float along;
};

DEVICE void place_rows(row_place *rows, const tone_params &tone, image_rect rect,
                       const quad_grid &quads)
{
    for (int y = (int)threadIdx.x; y < rect.height; y += BLOCK_THREADS) {
        tile_pair pair = tone_tiles(rect.y + y, tone.tile_height, tone.rows);
        rows[y] = {(gap_of(pair, tone.rows) - quads.top) * quads.columns * TONE_LEVELS, pair.along};
    }
}

/* A byte's bits, read as a float, are its value times 2^-149. Scaling the weights makes up for
 * that, and changes no rounding. */
DEVICE float blend_quad(uint32_t quad, float across, float down)
{
    auto blend = [&](int first) {
        return tone_blend_scaled(bits_float(byte_of(&quad, first)),
                                 bits_float(byte_of(&quad, first + 1)), across, 0x1p100f);
    };
    return tone_blend_scaled(blend(0), blend(2), down, 0x1p49f);
}

/* One channel of a group of pixels, in place, in every `step`th row from `first`. */
DEVICE void blend_group(const pixel_tile &tile, image_rect rect, const tone_params &tone,
                        const quad_grid &quads, const row_place *rows, int x, int channel,
                        int channels, int first, int step)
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
#pragma unroll 2
    for (int y = first; y < rect.height; y += step) {
        row_place row = rows[y];
        uint8_t *elements = tile_row(tile, y) + x * channels + channel;
        float blended[GROUP_PIXELS];
#pragma unroll
        for (int i = 0; i < GROUP_PIXELS; i++)
            blended[i] =
                blend_quad((words[i] + row.offset)[elements[i * channels]], along[i], row.along);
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

KERNEL void tone_blend_tiles(JOB_LIST list)
{
    __shared__ tile_memory<BLENDED_BYTES> source;
    __shared__ tile_memory<MOST_QUADS * TONE_LEVELS * sizeof(uint32_t)> tables;
    __shared__ row_place rows[MOST_ROWS];
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    const image_step &step = job.step;
    const tone_params tone = step.tone;
    int channels = step.src.shape.channels, blended = blended_channels(step);
    image_rect on_grid = rect_moved(rect, step.x, step.y);
    pixel_tile tile = load_tile(source.bytes, step.src, rect);
    quad_grid quads = load_quads((uint32_t *)tables.bytes, step, on_grid, blended);
    place_rows(rows, tone, on_grid, quads);
    await_tile();

    int groups = ceil_div(rect.width, GROUP_PIXELS);
    int turns = imax(divide(BLOCK_THREADS, divider_by(groups)), 1);
    with_channels(channels, [&](auto count) {
        for (int c = 0; c < blended; c++)
            for_each_cell(groups, turns, [&](int index, int first) {
                blend_group(tile, on_grid, tone, quads, rows, index * GROUP_PIXELS, c,
                            decltype(count)::value, first, turns);
            });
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
    job->tile_height = imin(imin(step.tone.tile_height, MOST_ROWS),
                            BLENDED_BYTES / loaded_row_bytes(job->tile_width, shape));
}
