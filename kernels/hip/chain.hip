/* Point operations that no table can stand for. They do without a tile in shared memory: a thread
 * takes a column of pixels from one image to the other in its registers. */
#include "kernels/hip/chain.h"

enum { COLUMN_PIXELS = 8, WIDEST_TILE = 512, BYTE_COLUMNS = 1024 };

using pixel_column = pixel_set<COLUMN_PIXELS>;

/* Calls body(element, i, c) on the column that begins at (x, y). */
template <typename T, typename Body>
DEVICE void for_each_element(const image_view image, int x, int y, Body body)
{
    auto walk = [&](auto channels, int interleave, ptrdiff_t channel_stride) {
        uint8_t *pixel = in_global(view_row(&image, y)) + x * interleave * (int)sizeof(T);
#pragma unroll
        for (int i = 0; i < COLUMN_PIXELS; i++, pixel += image.row_stride)
#pragma unroll
            for (int c = 0; c < decltype(channels)::value; c++)
                body((T *)(pixel + c * channel_stride), i, c);
    };
    with_channels(image.shape.channels, [&](auto channels) {
        constexpr int COUNT = decltype(channels)::value;
        if (COUNT > 1 && image.shape.planar)
            walk(channels, 1, image.plane_stride);
        else
            walk(channels, COUNT, sizeof(T));
    });
}

/* Its values are then the bits of the image's elements. */
DEVICE void load_column(pixel_column *column, const image_view &image, int x, int y)
{
    auto load = [&](auto *element, int i, int c) { column->at[i][c] = bits_float(__ldg(element)); };
    if (image.shape.type == TYPE_U8)
        for_each_element<uint8_t>(image, x, y, load);
    else
        for_each_element<uint32_t>(image, x, y, load);
}

DEVICE void store_rounded(const pixel_column &column, const image_view &image, int x, int y)
{
    if (image.shape.type == TYPE_U8)
        for_each_element<uint8_t>(image, x, y, [&](uint8_t *element, int i, int c) {
            *element = (uint8_t)rounded_byte(column.at[i][c]);
        });
    else
        for_each_element<float>(image, x, y,
                                [&](float *element, int i, int c) { *element = column.at[i][c]; });
}

/* The column holds bytes, and `table` is NULL or the job's. */
DEVICE void store_looked_up(const pixel_column &column, const image_view &image, int x, int y,
                            const void *table)
{
    auto byte = [&](int i, int c) { return (uint8_t)whole_to_low_byte(column.at[i][c]); };
    auto look_up = [&](auto *element, int i, int c) {
        *element = ((decltype(element))in_shared(table))[c * TABLE_ENTRIES + byte(i, c)];
    };
    if (!table)
        for_each_element<uint8_t>(image, x, y,
                                  [&](uint8_t *element, int i, int c) { *element = byte(i, c); });
    else if (type_size(image.shape.type) == 1)
        for_each_element<uint8_t>(image, x, y, look_up);
    else if (type_size(image.shape.type) == 2)
        for_each_element<uint16_t>(image, x, y, look_up);
    else
        for_each_element<uint32_t>(image, x, y, look_up);
}

template <int TYPE> KERNEL void point_chain(JOB_LIST list)
{
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    const image_step &step = job.step;
    int cells = rect.width * ceil_div(rect.height, COLUMN_PIXELS), x = 0, y = 0;
    divider by_width = divider_by(rect.width);
    pixel_column column = {};
    auto load = [&](int cell) {
        int down = divide(cell, by_width);
        x = rect.x + cell - down * rect.width;
        /* The last column overlaps the one above it, and stores the same values there again. */
        y = imin(rect.y + down * COLUMN_PIXELS, step.dst.shape.height - COLUMN_PIXELS);
        column = {{}, step.first_channel, step.src.shape.channels};
        load_column(&column, step.src, x, y);
    };
    /* The first pixels are on their way while the block loads its operations. */
    int cell = (int)threadIdx.x;
    if (cell < cells)
        load(cell);
    loaded_chain chain = load_chain<TYPE>(job);
    await_tile();

#pragma unroll 1
    while (cell < cells) {
        if (step.src.shape.type == TYPE_U8)
            widen_bytes(&column, chain);
        apply_ops<TYPE>(chain.first, chain.end, &column);
        x = step.mirror ? step.dst.shape.width - 1 - x : x;
        if (TYPE == TYPE_U8)
            store_looked_up(column, step.dst, x, y, chain.table);
        else
            store_rounded(column, step.dst, x, y);
        if ((cell += BLOCK_THREADS) < cells)
            load(cell);
    }
}

bool plan_chain(gpu_job *job)
{
    if (job->step.dst.shape.height < COLUMN_PIXELS ||
        !(job->bytewise || is_all_in_floats(job->step)))
        return false;
    job->kernel = job->bytewise ? point_chain<TYPE_U8> : point_chain<TYPE_F32>;
    /* Bytes are bound by instructions, so a thread spreads finding its job over several columns.
     * Floats are bound by memory, which is fastest when blocks are short and stay close together.
     */
    int columns = job->step.src.shape.type == TYPE_U8 ? (int)BYTE_COLUMNS : BLOCK_THREADS;
    job->tile_width = even_width(job->step.dst.shape.width, imin(columns, WIDEST_TILE));
    job->tile_height = columns / job->tile_width * COLUMN_PIXELS;
    job->least_height = ceil_div(BLOCK_THREADS, job->tile_width) * COLUMN_PIXELS;
    return true;
}
