/* Point operations on several pixels in a thread's registers, which pay once for each operation's
 * dispatch and constants. */
#pragma once

#include "kernels/hip/store.h"

/* With fewer than four CHANNELS, no operation may change their number. */
template <int PIXELS, int CHANNELS = MAX_CHANNELS> struct pixel_set {
    float at[PIXELS][MAX_CHANNELS];
    int first_channel, channels;
};

/* Replaces each value with change(value, channel), unless the channel's bit is set in `skipped`. */
template <int PIXELS, int CHANNELS, typename Change>
DEVICE void for_each_channel(pixel_set<PIXELS, CHANNELS> *set, uint32_t skipped, Change change)
{
    skipped = skipped >> set->first_channel | ~0u << set->channels;
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
        if (skipped >> c & 1)
            continue;
#pragma unroll
        for (int i = 0; i < PIXELS; i++)
            set->at[i][c] = change(set->at[i][c], set->first_channel + c);
    }
}

INLINE constexpr bool needs_fourth_channel(int code)
{
    return code == POINT_PREMULTIPLY || code == POINT_UNPREMULTIPLY;
}

template <int CODE, int TYPE, int PIXELS, int CHANNELS>
DEVICE void apply_to_set(const point_op *op, pixel_set<PIXELS, CHANNELS> *set)
{
    if constexpr (CODE < POINT_FIRST_MIXING) {
        int type = CODE == POINT_QUANTIZE ? op->type : TYPE;
        for_each_channel(set, op->skip_channel, [&](float x, int channel) {
            return point_channel(CODE, type, op, x, channel);
        });
    } else if constexpr (CHANNELS == MAX_CHANNELS || !needs_fourth_channel(CODE)) {
        const point_op in_registers = *op;
#pragma unroll
        for (int i = 0; i < PIXELS; i++)
            point_mix(CODE, TYPE, &in_registers, set->at[i]);
        if (CHANNELS == MAX_CHANNELS)
            set->channels = point_channels_after(op, set->channels);
    }
}

/* Bisects FIRST..END - 1 for `code`, each of which has its own copy of the loop over the pixels. */
template <int TYPE, int FIRST = 0, int END = POINT_CODE_COUNT, typename Set>
DEVICE void dispatch(int code, const point_op *op, Set *set)
{
    constexpr int MIDDLE = (FIRST + END) / 2;
    if constexpr (MIDDLE == FIRST)
        apply_to_set<FIRST, TYPE>(op, set);
    else if (code < MIDDLE)
        dispatch<TYPE, FIRST, MIDDLE>(code, op, set);
    else
        dispatch<TYPE, MIDDLE, END>(code, op, set);
}

template <int TYPE, typename Set>
DEVICE void apply_ops(const point_op *first, const point_op *end, Set *set)
{
#pragma unroll 1
    for (const point_op *op = first; op < end; op++)
        dispatch<TYPE>(constant_record(op)->code, constant_record(op), set);
}

/* What a block keeps of its job. In TYPE_U8, the job's table follows its mixed operations. In
 * TYPE_F32, a table may stand for the first. */
struct loaded_chain {
    const point_op *first, *end;
    const float *powers; /* or NULL; for the operation before `first` */
    const void *table;   /* or NULL */
};

/* It is complete after await_tile(). */
template <int TYPE> DEVICE loaded_chain load_chain(const gpu_job &job)
{
    __shared__ table_memory<MAX_CHANNELS> table;
    const image_step &step = job.step;
    const point_op *ops = ops_of(step);
    float *powers = TYPE == TYPE_F32 && starts_with_byte_power(&step, ops) ? (float *)&table : NULL;
    for (int byte = (int)threadIdx.x; powers && byte < TABLE_ENTRIES; byte += BLOCK_THREADS)
        in_shared(powers)[byte] =
            point_channel(POINT_POWER, TYPE_F32, constant_record(ops), (float)byte, 0);
#if !FOR_AMD /* where a copy would not go into scalar registers */
    constexpr int OP_CHUNKS = sizeof *ops / CHUNK_BYTES;
    __shared__ uint4 copy[MAX_POINT_OPS * OP_CHUNKS];
    if ((int)threadIdx.x < step.op_count * OP_CHUNKS)
        copy[threadIdx.x] = ((const uint4 *)ops)[threadIdx.x];
    ops = (const point_op *)copy;
#endif
    return {ops + (powers != NULL), ops + (TYPE == TYPE_U8 ? job.mixed_ops : step.op_count), powers,
            TYPE == TYPE_U8 && load_table(&table, job) ? &table : NULL};
}

/* From the bits of bytes to floats. */
template <typename Set> DEVICE void widen_bytes(Set *set, const loaded_chain &chain)
{
    uint32_t plain = chain.powers ? chain.first[-1].skip_channel : ~0u;
    if (chain.powers)
        for_each_channel(
            set, plain, [&](float byte, int) { return in_shared(chain.powers)[float_bits(byte)]; });
    for_each_channel(set, ~plain, [](float byte, int) { return (float)float_bits(byte); });
}

/* Whether a job's operations suit TYPE_F32. */
static inline bool is_all_in_floats(const image_step &step)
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
