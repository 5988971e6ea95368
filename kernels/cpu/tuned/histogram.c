/* The histograms of a grid of tiles. Each tile is counted privately and then added atomically,
 * because the strips of one image may run at the same time. */
#include "kernels/cpu/tuned/kernels.h"

/* Neighbours are often equal, and would wait for each other if they counted in the same bank. The
 * padding keeps a level's counters from looking alike to the processor, by their low address bits.
 */
enum { BANKS = 4, BANK_SIZE = TONE_LEVELS + 16, ROWS_AHEAD = 2 };

typedef struct {
    uint32_t bank[BANKS][BANK_SIZE];
} level_counts;

static void count_row(level_counts *restrict counts, const uint8_t *restrict levels,
                      ptrdiff_t stride, int count)
{
    for (; count >= 2 * BANKS; count -= 2 * BANKS, levels += stride * 2 * BANKS)
        for (int i = 0; i < 2 * BANKS; i++)
            counts->bank[i % BANKS][levels[i * stride]]++;
    for (int i = 0; i < count; i++)
        counts->bank[i % BANKS][levels[i * stride]]++;
}

static void count_masked_row(level_counts *restrict counts, const uint8_t *restrict levels,
                             ptrdiff_t stride, const uint8_t *restrict mask, int count)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < (size_t)count; i++, levels += stride)
        counts->bank[i % BANKS][*levels] += mask[i] != 0;
}

static void add_counts(uint32_t *histogram, const level_counts *counts)
{
    for (int level = 0; level < TONE_LEVELS; level++) {
        uint32_t sum = 0;
        for (int i = 0; i < BANKS; i++)
            sum += counts->bank[i][level];
        if (sum)
            __atomic_fetch_add(&histogram[level], sum, __ATOMIC_RELAXED);
    }
}

static void count_tile(const image_step *step, image_rect rect, int column, int row)
{
    const tone_params *tone = &step->tone;
    image_view tile = view_crop(step->src, rect);
    int stride = shape_interleave(tile.shape);
    level_counts counts[MAX_CHANNELS];
    memset(counts, 0, sizeof *counts * tone->channels);
    for (int y = 0; y < tile.shape.height; y++) {
        /* The rows of a tile are too short for the processor to guess the next. */
        if (tone->columns > 1 && y + ROWS_AHEAD < tile.shape.height)
            prefetch(view_row(&tile, y + ROWS_AHEAD), shape_row_bytes(tile.shape));
        for (int c = 0; c < tone->channels; c++)
            if (step->other.data)
                count_masked_row(&counts[c], view_at(&tile, 0, y, c), stride,
                                 view_at(&step->other, rect.x, rect.y + y, 0), rect.width);
            else
                count_row(&counts[c], view_at(&tile, 0, y, c), stride, rect.width);
    }
    for (int c = 0; c < tone->channels; c++)
        add_counts((uint32_t *)step->counters + tone_table(tone, c, column, row), &counts[c]);
}

void LEVELED(histogram)(const image_step *step, void *workspace)
{
    (void)workspace;
    const tone_params *tone = &step->tone;
    for (int y = 0, end; y < step->src.shape.height; y = end) {
        int row = (step->y + y) / tone->tile_height;
        end = imin((row + 1) * tone->tile_height - step->y, step->src.shape.height);
        for (int column = 0; column < tone->columns; column++) {
            image_rect tile = {column * tone->tile_width, y, tone->tile_width, end - y};
            count_tile(step, tile, column, row);
        }
    }
}
