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

/* The pixels that a thread takes through the operations together, which then cost one dispatch. */
struct float_group {
    float at[GROUP_PIXELS][MAX_CHANNELS];
    int first_channel, channels;
};

/* Replaces each value that `op` does not skip with change(value, channel). */
template <typename Change>
DEVICE void for_each_channel(const point_op *op, float_group *group, Change change)
{
#pragma unroll
    for (int c = 0; c < MAX_CHANNELS; c++) {
        int channel = group->first_channel + c;
        if (c >= group->channels || op->skip_channel >> channel & 1)
            continue;
#pragma unroll
        for (int i = 0; i < GROUP_PIXELS; i++)
            group->at[i][c] = change(group->at[i][c], channel);
    }
}

template <int CODE, int TYPE> DEVICE void apply_to_group(const point_op *op, float_group *group)
{
    if constexpr (CODE >= POINT_FIRST_MIXING) {
        const point_op in_registers = *op;
#pragma unroll
        for (int i = 0; i < GROUP_PIXELS; i++)
            point_mix(CODE, TYPE, &in_registers, group->at[i]);
    } else {
        int type = CODE == POINT_QUANTIZE ? op->type : TYPE;
        for_each_channel(op, group, [&](float x, int channel) {
            return point_channel(CODE, type, op, x, channel);
        });
    }
}

/* Bisects FIRST..END - 1 for `code`, each of which has its own copy of the loop over the group. */
template <int TYPE, int FIRST = 0, int END = POINT_CODE_COUNT>
DEVICE void dispatch(int code, const point_op *op, float_group *group)
{
    constexpr int MIDDLE = (FIRST + END) / 2;
    if constexpr (MIDDLE == FIRST)
        apply_to_group<FIRST, TYPE>(op, group);
    else if (code < MIDDLE)
        dispatch<TYPE, FIRST, MIDDLE>(code, op, group);
    else
        dispatch<TYPE, MIDDLE, END>(code, op, group);
}

template <int TYPE> DEVICE void apply_chain(const point_op *ops, int count, float_group *group)
{
#pragma unroll 1
    for (const point_op *op = ops; op < ops + count; op++)
        dispatch<TYPE>(op->code, op, group);
}

DEVICE void mix_group(pixel_group *group, const point_op *ops, int count)
{
    float_group pixels = {{}, 0, MAX_CHANNELS};
#pragma unroll
    for (int i = 0; i < GROUP_PIXELS; i++)
#pragma unroll
        for (int c = 0; c < MAX_CHANNELS; c++)
            pixels.at[i][c] = exact_float((uint8_t)group->at[i][c]);

    apply_chain<TYPE_U8>(ops, count, &pixels);

#pragma unroll
    for (int i = 0; i < GROUP_PIXELS; i++)
#pragma unroll
        for (int c = 0; c < MAX_CHANNELS; c++)
            group->at[i][c] = whole_to_low_byte(pixels.at[i][c]);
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

/* Calls body(shape), whose type, u8 or f32, is then a compile-time constant. */
template <typename Body> DEVICE void with_type(image_shape shape, Body body)
{
    if (shape.type == TYPE_U8) {
        shape.type = TYPE_U8;
        body(shape);
    } else {
        shape.type = TYPE_F32;
        body(shape);
    }
}

DEVICE void tabulate_power(float *powers, const point_op *op)
{
    for (int byte = (int)threadIdx.x; byte < TABLE_ENTRIES; byte += BLOCK_THREADS)
        powers[byte] = point_channel(POINT_POWER, TYPE_F32, op, (float)byte, 0);
}

DEVICE void look_up_powers(const float *powers, const point_op *op, float_group *group)
{
    for_each_channel(op, group,
                     [&](float byte, int) { return powers[(uint8_t)whole_to_low_byte(byte)]; });
}

/* A group's pixels lie a quarter of a row apart, so that a warp's are neighbours in the banks. */
KERNEL void point_floats(job_list list)
{
    __shared__ tile_memory<> source, spare;
    __shared__ float powers[TABLE_ENTRIES];
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    const image_step &step = job.step;
    pixel_tile tile = load_tile(source.bytes, step.src, rect);
    const image_shape from_shape = step.src.shape, to_shape = step.dst.shape;
    const point_op *ops = step.ops;
    int op_count = step.op_count, first_channel = step.first_channel;
    int channels = job.mixed_ops ? (int)MAX_CHANNELS : from_shape.channels;
    int groups = ceil_div(rect.width, GROUP_PIXELS), mirror_about = mirror_axis(step, rect);
    int tabulated = starts_with_byte_power(&step);
    if (tabulated)
        tabulate_power(powers, ops);

    store_bands(step, rect, tile, spare.bytes, op_count > 0, [&](pixel_tile from, pixel_tile to) {
        for_each_cell(groups, from.height, [&](int x, int y) {
            float_group group = {{}, first_channel, channels};
            with_type(from_shape, [&](image_shape shape) {
#pragma unroll
                for (int i = 0; i < GROUP_PIXELS; i++)
                    read_pixel(from, shape, x + i * groups, y, group.at[i]);
            });
            if (tabulated)
                look_up_powers(powers, ops, &group);
            apply_chain<TYPE_F32>(ops + tabulated, op_count - tabulated, &group);
            int first = mirror_about ? mirror_about - x : x,
                apart = mirror_about ? -groups : groups;
            with_type(to_shape, [&](image_shape shape) {
#pragma unroll
                for (int i = 0; i < GROUP_PIXELS; i++)
                    write_pixel(to, shape, first + i * apart, y, group.at[i]);
            });
        });
    });
}

KERNEL void point_pixels(job_list list)
{
    __shared__ tile_memory<> source, spare;
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    store_pixels<true>(job, rect, load_tile(source.bytes, job.step.src, rect), spare.bytes);
}

static bool suits_point_floats(const image_step &step)
{
    for (int i = 0; i < step.op_count; i++) {
        const point_op &op = step.ops[i];
        bool store_rounds = op.code == POINT_LINEAR && i == step.op_count - 1;
        if (op.type != TYPE_F32 && op.code != POINT_QUANTIZE && !store_rounds)
            return false;
    }
    auto is_computed_in = [](int type) { return type == TYPE_U8 || type == TYPE_F32; };
    return is_computed_in(step.src.shape.type) && is_computed_in(step.dst.shape.type);
}

void plan_point(gpu_job *job)
{
    const image_step &step = job->step;
    plan_plain_tiles(job);
    if (!job->bytewise) {
        job->kernel = suits_point_floats(step) ? point_floats : point_pixels;
    } else if (job->mixed_ops) {
        job->kernel = point_mixed_bytes;
        int mixed_stride = tile_stride(job->tile_width, step.dst.shape.channels);
        job->tile_height = imin(job->tile_height, TILE_BYTES / mixed_stride);
        if (job->mixed_ops == 1 && starts_with_byte_matrix(step.src.shape, step.ops, 1))
            plan_byte_matrix(job);
    } else {
        job->kernel =
            by_channels(step.src.shape.channels, point_bytes<1>, point_bytes<3>, point_bytes<4>);
    }
}
