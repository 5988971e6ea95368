/* HOG. A thread sums one column of a cell, and then one of its bins. */
#include "kernels/hip/tile.h"

enum { COLUMN_SUMS = per_vendor(4608, 7168), BLOCKS_ACROSS = 64, BLOCKS_DOWN = BLOCK_THREADS / 64 };

static_assert(COLUMN_SUMS >= MOST_HOG_BINS * MOST_HOG_CELL, "a tile holds at least one cell");

template <typename T> KERNEL void hog_cells(JOB_LIST list)
{
    __shared__ float sums[COLUMN_SUMS]; /* by row of cells, bin and column */
    image_rect rect;
    const image_step &step = find_tile(list, &rect).step;
    hog_params hog = step.hog;
    const hog_vector *starts = constants_of<hog_vector>(step);
    int columns = rect.width / hog.bins * hog.cell, left = rect.x / hog.bins * hog.cell;
    with_channels(step.src.shape.channels, [&](auto channels) {
        for_each_cell(columns, rect.height, [&](int x, int row) {
            int own = row * hog.bins * columns + x, top = (rect.y + row) * hog.cell;
            for (int bin = 0; bin < hog.bins; bin++)
                sums[own + bin * columns] = 0;
            for (int y = top; y < top + hog.cell; y++) {
                hog_vector gradient =
                    hog_gradient_at(&step.src, TYPE_OF<T>, decltype(channels)::value, left + x, y);
                sums[own + hog_bin(gradient, starts, hog.bins) * columns] +=
                    sqrtf(hog_squared_length(gradient));
            }
        });
    });
    __syncthreads();
    divider by_bins = divider_by(hog.bins);
    for_each_cell(rect.width, rect.height, [&](int x, int row) {
        int cell = divide(x, by_bins), bin = x - cell * hog.bins;
        ((float *)view_row(&step.dst, rect.y + row))[rect.x + x] =
            hog_cell_mean(sums + (row * hog.bins + bin) * columns + cell * hog.cell, hog.cell);
    });
}

void plan_hog_cells(gpu_job *job)
{
    hog_params hog = job->step.hog;
    int most = COLUMN_SUMS / (hog.bins * hog.cell);
    int across = even_part(job->step.dst.shape.width / hog.bins,
                           iclamp(BLOCK_THREADS / hog.cell, 1, most), 1);
    job->kernel = job->step.src.shape.type == TYPE_U8 ? hog_cells<uint8_t> : hog_cells<float>;
    job->tile_width = across * hog.bins;
    job->tile_height = most / across;
    job->least_height = 1;
}

KERNEL void hog_blocks(JOB_LIST list)
{
    __shared__ hog_scales scales[BLOCKS_DOWN][BLOCKS_ACROSS];
    image_rect rect;
    const image_step &step = find_tile(list, &rect).step;
    hog_params hog = step.hog;
    int length = hog_block_length(hog), row_length = hog.block * hog.bins, first = rect.x / length;
    for_each_cell(rect.width / length, rect.height, [&](int x, int y) {
        scales[y][x] = hog_scales_of(&step.src, hog, first + x, rect.y + y);
    });
    __syncthreads();
    divider by_length = divider_by(length), by_row = divider_by(row_length);
    for (int y = 0; y < rect.height; y++)
        for (int x = (int)threadIdx.x; x < rect.width; x += BLOCK_THREADS) {
            int block = divide(x, by_length), place = x - block * length,
                row = divide(place, by_row);
            const float *values = hog_cells_at(&step.src, hog, first + block, rect.y + y + row);
            ((float *)view_row(&step.dst, rect.y + y))[rect.x + x] =
                hog_normalized(values[place - row * row_length], scales[y][block]);
        }
}

void plan_hog_blocks(gpu_job *job)
{
    constexpr int MOST_DIVIDED = 1 << 15;
    int length = hog_block_length(job->step.hog);
    job->kernel = hog_blocks;
    job->tile_width = imin(BLOCKS_ACROSS, MOST_DIVIDED / length) * length;
    job->tile_height = BLOCKS_DOWN;
    job->least_height = 1;
}
