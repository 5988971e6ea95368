/* Point operations: the store alone, and the tables that it looks bytes up in. */
#include "kernels/hip/load.h"
#include "kernels/hip/store.h"

KERNEL void fill_table(job_list list)
{
    const gpu_job &job = block_job(list);
    const image_step &step = job.step;
    if (!job.table)
        return;
    for_each_cell(TABLE_ENTRIES, step.dst.shape.channels, [&](int byte, int c) {
        float value = (float)(step.src.shape.type == TYPE_I8 ? (int8_t)byte : byte);
        value = point_chain_channel(step.ops + job.mixed_ops, step.op_count - job.mixed_ops, value,
                                    step.first_channel + c);
        element_store(job.table, c * TABLE_ENTRIES + byte, step.dst.shape.type, value);
    });
}

gpu_kernel table_kernel()
{
    return fill_table;
}

template <int CHANNELS> KERNEL void point_bytes(job_list list)
{
    __shared__ tile_memory<> source, spare;
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    store_bytes<CHANNELS, true>(job, rect, load_tile(source.bytes, job.step.src, rect),
                                spare.bytes);
}

/* Bisects FIRST..END - 1 for `code`, each of which has its own copy of the loop over the group. */
template <int FIRST, int END>
DEVICE void apply_to_group(int code, const point_op *op, float (*pixels)[MAX_CHANNELS])
{
    constexpr int MIDDLE = (FIRST + END) / 2;
    if constexpr (MIDDLE == FIRST) {
        const point_op in_registers = *op;
#pragma unroll
        for (int i = 0; i < GROUP_PIXELS; i++)
            apply_op<true>(FIRST, TYPE_U8, &in_registers, pixels[i], 0, MAX_CHANNELS);
    } else if (code < MIDDLE) {
        apply_to_group<FIRST, MIDDLE>(code, op, pixels);
    } else {
        apply_to_group<MIDDLE, END>(code, op, pixels);
    }
}

DEVICE void mix_group(pixel_group *group, const point_op *ops, int count)
{
    float pixels[GROUP_PIXELS][MAX_CHANNELS];
#pragma unroll
    for (int i = 0; i < GROUP_PIXELS; i++)
#pragma unroll
        for (int c = 0; c < MAX_CHANNELS; c++)
            pixels[i][c] = (float)group->at[i][c];

#pragma unroll 1
    for (const point_op *op = ops; op < ops + count; op++)
        apply_to_group<0, POINT_CODE_COUNT>(op->code, op, pixels);

#pragma unroll
    for (int i = 0; i < GROUP_PIXELS; i++)
#pragma unroll
        for (int c = 0; c < MAX_CHANNELS; c++)
            group->at[i][c] = whole_to_low_byte(pixels[i][c]);
}

KERNEL void point_mixed_bytes(job_list list)
{
    __shared__ tile_memory<> source, result;
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    const point_op *ops = job.step.ops;
    int op_count = job.mixed_ops;
    int channels_in = job.step.src.shape.channels, channels_out = job.step.dst.shape.channels;

    pixel_tile from = load_tile(source.bytes, job.step.src, rect);
    pixel_tile to = interleaved_tile(result.bytes, rect.width, rect.height, channels_out);
    await_tile();
    for_each_cell(ceil_div(rect.width, GROUP_PIXELS), rect.height, [&](int index, int y) {
        pixel_group group;
        with_channels(channels_in, [&](auto channels) {
            group = read_group<decltype(channels)::value>(from, index, y);
        });
        mix_group(&group, ops, op_count);
        with_channels(channels_out, [&](auto channels) {
            write_group<decltype(channels)::value, 1>(to, index, y, group);
        });
    });
    store_bytes<ANY_CHANNELS>(job, rect, to, source.bytes);
}

KERNEL void point_pixels(job_list list)
{
    __shared__ tile_memory<> source, spare;
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    store_pixels<true>(job, rect, load_tile(source.bytes, job.step.src, rect), spare.bytes);
}

void plan_point(gpu_job *job)
{
    const image_step &step = job->step;
    plan_plain_tiles(job);
    if (!job->bytewise) {
        job->kernel = point_pixels;
    } else if (job->mixed_ops) {
        job->kernel = point_mixed_bytes;
        int mixed_stride = tile_stride(job->tile_width, step.dst.shape.channels);
        job->tile_height = imin(job->tile_height, TILE_BYTES / mixed_stride);
    } else {
        job->kernel =
            by_channels(step.src.shape.channels, point_bytes<1>, point_bytes<3>, point_bytes<4>);
    }
}
