/* The median of 7x7 and 9x9 windows, by a network that takes four at a time. */
#include "kernels/hip/median.h"

enum { FOURS_ROW_BYTES = 384, FOURS_HEIGHT = 32 };

/* A lane is a float, or two adjacent bytes. */
template <typename T, int SIDE> KERNEL void median_by_fours(JOB_LIST list)
{
    constexpr int ROWS = SIDE + MEDIANS_AT_ONCE - 1, LANE_BYTES = sizeof(T) == 1 ? 2 : 4;
    constexpr int LOADED_BYTES =
        FOURS_ROW_BYTES + (SIDE + GROUP_PIXELS) * 4 * sizeof(T) + 2 * CHUNK_BYTES;
    __shared__ tile_memory<LOADED_BYTES *(FOURS_HEIGHT + SIDE - 1)> source;
    __shared__ tile_memory<FOURS_ROW_BYTES * FOURS_HEIGHT> result;
    static_assert(sizeof source >= TILE_BYTES, "the source is the store's spare");
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    pixel_tile from = load_window_tile(source.bytes, job.step, rect);
    pixel_tile to = {result.bytes, rect.width, rect.height, FOURS_ROW_BYTES, 0};
    int pixel_bytes = shape_pixel_bytes(job.step.src.shape);
    await_tile();

    int columns = ceil_div(rect.width * pixel_bytes, LANE_BYTES);
    for_each_cell(columns, ceil_div(rect.height, MEDIANS_AT_ONCE), [&](int column, int four) {
        int top = four * MEDIANS_AT_ONCE;
        uint32_t rows[ROWS * SIDE], medians[MEDIANS_AT_ONCE];
#pragma unroll
        for (int y = 0; y < ROWS; y++) {
#pragma unroll
            for (int x = 0; x < SIDE; x++) {
                const uint8_t *at = tile_row(from, top + y) + column * LANE_BYTES + x * pixel_bytes;
                rows[y * SIDE + x] =
                    sizeof(T) == 1 ? at[0] + at[1] * 0x10000u : *(const uint32_t *)at;
            }
            median_merge_runs(rows + y * SIDE, SIDE, 1, TYPE_OF<T>);
        }
        median_of_four(medians, rows, SIDE, TYPE_OF<T>);
#pragma unroll
        for (int y = 0; y < MEDIANS_AT_ONCE; y++)
            if (sizeof(T) == 1)
                tile_row<uint16_t>(to, top + y)[column] =
                    (uint16_t)__byte_perm(medians[y], 0, 0x20);
            else
                tile_row<float>(to, top + y)[column] = rank_result(bits_float(medians[y]));
    });
    store_tile<T>(job, rect, to, source.bytes);
}

template <int SIDE> static bool plan_by_fours(gpu_job *job)
{
    const image_shape &shape = job->step.src.shape;
    if (!is_square(job->step, SIDE))
        return false;
    job->kernel =
        shape.type == TYPE_U8 ? median_by_fours<uint8_t, SIDE> : median_by_fours<float, SIDE>;
    job->tile_width =
        even_width(job->step.dst.shape.width, FOURS_ROW_BYTES / shape_pixel_bytes(shape));
    job->tile_height = FOURS_HEIGHT;
    return true;
}

bool plan_median_by_fours(gpu_job *job)
{
    return plan_by_fours<7>(job) || plan_by_fours<9>(job);
}
