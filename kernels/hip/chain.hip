/* Point operations that no table can stand for. They do without a tile in shared memory: a thread
 * takes a column of pixels from one image to the other in its registers, and pays for each
 * operation's dispatch and constants once for the whole column. */
#include "kernels/hip/store.h"

enum { COLUMN_PIXELS = 8, WIDEST_TILE = 512, BYTE_COLUMNS = 1024 };

struct pixel_column {
    float at[COLUMN_PIXELS][MAX_CHANNELS];
    int first_channel, channels;
};

/* Replaces each value with change(value, channel), unless the channel's bit is set in `skipped`. */
template <typename Change>
DEVICE void for_each_channel(pixel_column *column, uint32_t skipped, Change change)
{
    skipped = skipped >> column->first_channel | ~0u << column->channels;
#pragma unroll
    for (int c = 0; c < MAX_CHANNELS; c++) {
        if (skipped >> c & 1)
            continue;
#pragma unroll
        for (int i = 0; i < COLUMN_PIXELS; i++)
            column->at[i][c] = change(column->at[i][c], column->first_channel + c);
    }
}

template <int CODE, int TYPE> DEVICE void apply_to_column(const point_op *op, pixel_column *column)
{
    if constexpr (CODE >= POINT_FIRST_MIXING) {
        const point_op in_registers = *op;
#pragma unroll
        for (int i = 0; i < COLUMN_PIXELS; i++)
            point_mix(CODE, TYPE, &in_registers, column->at[i]);
        column->channels = point_channels_after(op, column->channels);
    } else {
        int type = CODE == POINT_QUANTIZE ? op->type : TYPE;
        for_each_channel(column, op->skip_channel, [&](float x, int channel) {
            return point_channel(CODE, type, op, x, channel);
        });
    }
}

/* Bisects FIRST..END - 1 for `code`, each of which has its own copy of the loop over the column. */
template <int TYPE, int FIRST = 0, int END = POINT_CODE_COUNT>
DEVICE void dispatch(int code, const point_op *op, pixel_column *column)
{
    constexpr int MIDDLE = (FIRST + END) / 2;
    if constexpr (MIDDLE == FIRST)
        apply_to_column<FIRST, TYPE>(op, column);
    else if (code < MIDDLE)
        dispatch<TYPE, FIRST, MIDDLE>(code, op, column);
    else
        dispatch<TYPE, MIDDLE, END>(code, op, column);
}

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

/* `powers` is NULL, or stands for the operation `first`. */
DEVICE void load_column(pixel_column *column, const image_view &image, int x, int y,
                        const float *powers, const point_op *first)
{
    auto load = [&](auto *element, int i, int c) { column->at[i][c] = bits_float(__ldg(element)); };
    if (image.shape.type != TYPE_U8) {
        for_each_element<uint32_t>(image, x, y, load);
        return;
    }
    for_each_element<uint8_t>(image, x, y, load);
    uint32_t plain = powers ? first->skip_channel : ~0u;
    if (powers)
        for_each_channel(column, plain,
                         [&](float byte, int) { return in_shared(powers)[float_bits(byte)]; });
    for_each_channel(column, ~plain, [](float byte, int) { return (float)float_bits(byte); });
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

/* In TYPE_U8, a job's table follows its mixed operations. In TYPE_F32, one may begin the chain. */
template <int TYPE> KERNEL void point_chain(job_list list)
{
    __shared__ table_memory<MAX_CHANNELS> table;
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    const image_step &step = job.step;
#if FOR_AMD
    const point_op *ops = step.ops; /* A copy would not go into scalar registers. */
#else
    __shared__ point_op ops[MAX_POINT_OPS];
    for (int i = (int)threadIdx.x; i < step.op_count; i += BLOCK_THREADS)
        ops[i] = step.ops[i];
#endif
    const point_op *end = ops + (TYPE == TYPE_U8 ? job.mixed_ops : step.op_count);
    float *powers = TYPE == TYPE_F32 && starts_with_byte_power(&step) ? (float *)&table : NULL;
    for (int byte = (int)threadIdx.x; powers && byte < TABLE_ENTRIES; byte += BLOCK_THREADS)
        in_shared(powers)[byte] =
            point_channel(POINT_POWER, TYPE_F32, constant_record(step.ops), (float)byte, 0);
    const void *last = TYPE == TYPE_U8 && load_table(&table, job) ? &table : NULL;
    await_tile();

    for_each_cell(rect.width, ceil_div(rect.height, COLUMN_PIXELS), [&](int across, int down) {
        /* The last column overlaps the one above it, and stores the same values there again. */
        int y = imin(rect.y + down * COLUMN_PIXELS, step.dst.shape.height - COLUMN_PIXELS);
        int x = rect.x + across;
        pixel_column column = {{}, step.first_channel, step.src.shape.channels};
        load_column(&column, step.src, x, y, powers, ops);
#pragma unroll 1
        for (const point_op *op = ops + (powers != NULL); op < end; op++)
            dispatch<TYPE>(constant_record(op)->code, constant_record(op), &column);
        x = step.mirror ? step.dst.shape.width - 1 - x : x;
        if (TYPE == TYPE_U8)
            store_looked_up(column, step.dst, x, y, last);
        else
            store_rounded(column, step.dst, x, y);
    });
}

static bool is_all_in_floats(const image_step &step)
{
    for (int i = 0; i < step.op_count; i++) {
        const point_op &op = step.ops[i];
        bool store_rounds = op.code == POINT_LINEAR && i == step.op_count - 1;
        if (op.type != TYPE_F32 && op.code != POINT_QUANTIZE && !store_rounds)
            return false;
    }
    auto is_known = [](int type) { return type == TYPE_U8 || type == TYPE_F32; };
    return is_known(step.src.shape.type) && is_known(step.dst.shape.type);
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
    return true;
}
