/* The median of floats, in a time that hardly grows with the window. A block sorts all that its
 * tile covers. A thread then goes down a column, and walks along the sorted values from one median
 * to the next, counting those that lie in its window. */
#include "kernels/hip/median.h"

enum { SIDE = 64, PLACES = SIDE * SIDE, NARROWEST_TILE = 4 };

/* A value that sorts as the float does, above its place among those that the tile covers. */
typedef long long placed_value;

/* The places beyond `covered` sort last. */
DEVICE void load_channel(placed_value *values, int count, const image_view &image,
                         image_rect covered, int c)
{
#pragma unroll 4
    for (int place = (int)threadIdx.x; place < count; place += BLOCK_THREADS) {
        int right = place % SIDE, down = place / SIDE;
        int x = iclamp(covered.x + right, 0, image.shape.width - 1);
        int y = iclamp(covered.y + down, 0, image.shape.height - 1);
        int32_t bits = __ldg((const int32_t *)view_row(&image, y) + x * image.shape.channels + c);
        bool is_covered = right < covered.width && down < covered.height;
        values[place] = (is_covered ? sortable(bits) : INT32_MAX) * (1LL << 32) + place;
    }
}

/* Steps of a bitonic sort. A thread takes eight values through the gaps of `bit` + 2 to `bit`,
 * leaving out those from `level` up. Runs of 2^level go up and down in turn. */
DEVICE void merge_eights(placed_value *values, int count, int level, int bit)
{
    __syncthreads();
#pragma unroll 1
    for (int eight = (int)threadIdx.x; eight < count / 8; eight += BLOCK_THREADS) {
        int first = (eight >> bit << (bit + 3)) | (eight & ((1 << bit) - 1));
        placed_value own[8];
#pragma unroll
        for (int i = 0; i < 8; i++)
            own[i] = values[first + (i << bit)];
#pragma unroll
        for (int step = 2; step >= 0; step--) {
            if (bit + step >= level)
                continue;
#pragma unroll
            for (int i = 0; i < 8; i++) {
                if (i >> step & 1)
                    continue;
                placed_value low = own[i], high = own[i + (1 << step)];
                bool swaps = (low > high) != (bool)((first + (i << bit)) >> level & 1);
                own[i] = swaps ? high : low;
                own[i + (1 << step)] = swaps ? low : high;
            }
        }
#pragma unroll
        for (int i = 0; i < 8; i++)
            values[first + (i << bit)] = own[i];
    }
}

DEVICE void sort_values(placed_value *values, int count)
{
#pragma unroll 1
    for (int level = 1; 1 << level <= count; level++)
#pragma unroll 1
        for (int bit = (level - 1) / 3 * 3; bit >= 0; bit -= 3)
            merge_eights(values, count, level, bit);
    __syncthreads();
}

/* The windows whose corners are column `x` of the tile, in `rows` of them from `top`. */
template <typename Put>
DEVICE void walk_column(const placed_value *sorted, const uint16_t *ranks, window_params window,
                        int x, int top, int rows, Put put)
{
    int middle = window.width * window.height / 2, below = 0;
    int rank = ranks[(top + window.height / 2) * SIDE + x + window.width / 2];
    auto count_row = [&](int y) {
        int count = 0;
#pragma unroll 4
        for (int i = 0; i < window.width; i++)
            count += ranks[y * SIDE + x + i] < rank;
        return count;
    };
    for (int y = top; y < top + window.height - 1; y++)
        below += count_row(y);
    for (int y = top; y < top + rows; y++) {
        auto is_inside = [&](int at) {
            uint32_t place = (uint32_t)sorted[at];
            return place % SIDE - x < (uint32_t)window.width &&
                   place / SIDE - y < (uint32_t)window.height;
        };
        below += count_row(y + window.height - 1);
        /* One loop for both ways, since a warp waits for its longest walk. */
        bool rises = below <= middle;
        for (int left = rises ? middle - below + 1 : below - middle, at = rank - rises; left > 0;) {
            rank = at += rises ? 1 : -1;
            left -= is_inside(at);
        }
        put(y, bits_float(sortable((int32_t)(sorted[rank] >> 32))));
        below = middle - count_row(y);
    }
}

KERNEL void median_by_ranks(JOB_LIST list)
{
    __shared__ placed_value values[PLACES];
    __shared__ uint16_t ranks[PLACES];
    image_rect rect;
    const image_step &step = find_tile(list, &rect).step;
    const window_params window = {step.window.width, step.window.height, {}};
    image_rect covered = {step.x + rect.x, step.y + rect.y, rect.width + window.width - 1,
                          rect.height + window.height - 1};
    int strips = imin(BLOCK_THREADS / rect.width, rect.height),
        rows = ceil_div(rect.height, strips);
    int count = covered.height * SIDE <= PLACES / 8 ? PLACES / 8 : PLACES; /* a power of eight */
    for (int c = 0; c < step.src.shape.channels; c++) {
        load_channel(values, count, step.src, covered, c);
        sort_values(values, count);
        for (int rank = (int)threadIdx.x; rank < count; rank += BLOCK_THREADS)
            ranks[values[rank] & (PLACES - 1)] = (uint16_t)rank;
        __syncthreads();
        for_each_cell(rect.width, ceil_div(rect.height, rows), [&](int x, int strip) {
            int top = strip * rows;
            walk_column(values, ranks, window, x, top, imin(rows, rect.height - top),
                        [&](int y, float median) {
                            float made[] = {rank_result(median)};
                            store_floats(step, made, rect.x + x, rect.y + y, c, 1);
                        });
        });
        __syncthreads();
    }
}

bool plan_median_by_ranks(gpu_job *job)
{
    const window_params &window = job->step.window;
    if (imax(window.width, window.height) > SIDE + 1 - NARROWEST_TILE)
        return false;
    job->kernel = median_by_ranks;
    job->tile_width = SIDE + 1 - window.width;
    job->tile_height = job->least_height = SIDE + 1 - window.height;
    return true;
}
