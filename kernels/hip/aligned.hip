/* Point operations from bytes to bytes, where every row of both images is whole, aligned chunks.
 * That is the usual case, and in it a thread moves its chunks with no help from shared memory. */
#include "kernels/hip/chain.h"

enum {
    CHUNKS_AT_ONCE = per_vendor(6, 4), /* that a thread looks up */
    RUN_PIXELS = 8,                    /* of three channels; more would take too many registers */
    RUN_WORDS = RUN_PIXELS * 3 / 4,
    RUNS_EACH = per_vendor(8, 2)
};

/* A tile's rows, as cells of so many bytes. */
struct cell_grid {
    const uint8_t *from;
    uint8_t *to;
    ptrdiff_t from_stride, to_stride;
    int columns, count;
    divider by_columns;
};

DEVICE cell_grid cells_of(const image_step &step, image_rect rect, int channels, int bytes)
{
    int columns = rect.width * channels / bytes;
    return {in_global(view_row(&step.src, rect.y)) + rect.x * channels,
            in_global(view_row(&step.dst, rect.y)) + rect.x * channels,
            step.src.row_stride,
            step.dst.row_stride,
            columns,
            columns * rect.height,
            divider_by(columns)};
}

struct cell_place {
    int column, y;
};

DEVICE cell_place place_of(const cell_grid &grid, int cell)
{
    int y = divide(cell, grid.by_columns);
    return {cell - small_product(y, grid.columns), y};
}

/* Every PERIODth byte has the same channel. */
template <int PERIOD> KERNEL void look_up_chunks(JOB_LIST list)
{
    __shared__ table_memory<1> table;
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    int channels = job.step.src.shape.channels;
    cell_grid grid = cells_of(job.step, rect, channels, CHUNK_BYTES);
    cell_place places[CHUNKS_AT_ONCE];
    uint4 chunks[CHUNKS_AT_ONCE];
#pragma unroll
    for (int i = 0; i < CHUNKS_AT_ONCE; i++) {
        places[i] = place_of(grid, imin((int)threadIdx.x + i * BLOCK_THREADS, grid.count - 1));
        chunks[i] = ((const uint4 *)(grid.from + places[i].y * grid.from_stride))[places[i].column];
    }
    load_table(&table, job);
    await_tile();

#pragma unroll
    for (int i = 0; i < CHUNKS_AT_ONCE; i++) {
        uint32_t curves[PERIOD], words[] = {chunks[i].x, chunks[i].y, chunks[i].z, chunks[i].w};
#pragma unroll
        for (int byte = 0; byte < PERIOD; byte++)
            curves[byte] = TABLE_ENTRIES * (PERIOD == 3 ? (uint32_t)(places[i].column + byte) % 3
                                                        : byte & (channels - 1));
        auto entry = [&](int byte) -> uint32_t {
            uint32_t index = __byte_perm(words[byte / 4], curves[byte % PERIOD], 0x7650 + byte % 4);
            return ((const uint8_t *)&table)[index];
        };
        auto word = [&](int at) {
            return pack_bytes(entry(at), entry(at + 1), entry(at + 2), entry(at + 3));
        };
        if ((int)threadIdx.x + i * BLOCK_THREADS < grid.count)
            ((uint4 *)(grid.to + places[i].y * grid.to_stride))[places[i].column] =
                make_uint4(word(0), word(4), word(8), word(12));
    }
}

using pixel_run = pixel_set<RUN_PIXELS, 3>;

struct run_words {
    uint2 parts[3];
};

DEVICE void unpack(pixel_run *run, const run_words &packed, const loaded_chain &chain)
{
    uint32_t words[RUN_WORDS];
    memcpy(words, &packed, sizeof words);
    if (!chain.powers) {
#pragma unroll
        for (int i = 0; i < 3 * RUN_PIXELS; i++)
            run->at[i / 3][i % 3] = float_of(words, i);
        return;
    }
#pragma unroll
    for (int i = 0; i < 3 * RUN_PIXELS; i++)
        run->at[i / 3][i % 3] = bits_float(byte_of(words, i));
    widen_bytes(run, chain);
}

/* `table` is NULL or the job's. */
DEVICE run_words pack(const pixel_run &run, const void *table)
{
    uint32_t words[RUN_WORDS];
    auto value = [&](int i) { return run.at[i / 3][i % 3]; };
    auto entry = [&](int i) -> uint32_t {
        uint8_t byte = (uint8_t)whole_to_low_byte(value(i));
        return in_shared((const uint8_t *)table)[i % 3 * TABLE_ENTRIES + byte];
    };
    if (table) {
#pragma unroll
        for (int i = 0; i < 3 * RUN_PIXELS; i += 4)
            words[i / 4] = pack_bytes(entry(i), entry(i + 1), entry(i + 2), entry(i + 3));
    } else {
#pragma unroll
        for (int i = 0; i < 3 * RUN_PIXELS; i += 4) {
            float values[] = {value(i), value(i + 1), value(i + 2), value(i + 3)};
            words[i / 4] = pack_rounded(values);
        }
    }
    run_words packed;
    memcpy(&packed, words, sizeof packed);
    return packed;
}

#ifdef __CUDA_ARCH__

static __device__ __noinline__ float exact_srgb(float light)
{
    const power_curve curve = color_srgb_curve(UINT8_MAX);
    return color_power(&curve, light);
}

/* A number that rounds to the same byte as sRGB's curve does. The card's logarithm and exponential
 * take a third of the time of ours, and differ from them by under 0.0007 of a level. */
DEVICE float roughly_srgb(float light)
{
    const power_curve curve = color_srgb_curve(UINT8_MAX);
    float base = __saturatef(light), power;
    asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(base));
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(power * curve.exponent));
    float level =
        base > curve.knee ? fmaf(curve.gain, power, curve.offset) : curve.toe_slope * base;
    return fabsf(level - round_small(level)) > 0.5f - 0x1p-9f ? exact_srgb(light) : level;
}

#else

DEVICE float roughly_srgb(float light)
{
    const power_curve curve = color_srgb_curve(UINT8_MAX);
    return color_power(&curve, light);
}

#endif

template <int TYPE> KERNEL void point_runs(JOB_LIST list)
{
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    cell_grid grid = cells_of(job.step, rect, 3, sizeof(run_words));
    auto load = [&](int cell) {
        cell_place place = place_of(grid, imin(cell, grid.count - 1));
        return ((const run_words *)(grid.from + place.y * grid.from_stride))[place.column];
    };
    run_words next = load((int)threadIdx.x);
    loaded_chain chain = load_chain<TYPE>(job);
    bool ends_in_srgb = TYPE == TYPE_F32 && job.ends_in_srgb;
    await_tile();

#pragma unroll 1
    for (int cell = (int)threadIdx.x; cell < grid.count; cell += BLOCK_THREADS) {
        pixel_run run = {{}, 0, 3};
        unpack(&run, next, chain);
        if (cell + BLOCK_THREADS < grid.count)
            next = load(cell + BLOCK_THREADS);
        apply_ops<TYPE>(chain.first, chain.end - (ends_in_srgb ? 2 : 0), &run);
        if (ends_in_srgb)
            for_each_channel(&run, 0, [](float light, int) { return roughly_srgb(light); });
        cell_place place = place_of(grid, cell);
        ((run_words *)(grid.to + place.y * grid.to_stride))[place.column] = pack(run, chain.table);
    }
}

static bool is_whole_chunks(const image_view &image)
{
    return image.shape.type == TYPE_U8 && !image.shape.planar &&
           ((uintptr_t)image.data | image.row_stride | shape_row_bytes(image.shape)) %
                   CHUNK_BYTES ==
               0;
}

static bool keeps_three_channels(const image_step &step)
{
    for (const point_op *op = step.ops; op < step.ops + step.op_count; op++)
        if (point_channels_after(op, 3) != 3 || needs_fourth_channel(op->code))
            return false;
    return step.src.shape.channels == 3;
}

/* Whether the last two operations are sRGB's curve and a plain rounding, of all three channels. */
static bool ends_in_srgb(const image_step &step)
{
    if (step.op_count < 3)
        return false;
    const point_op &bend = step.ops[step.op_count - 2], &round = step.ops[step.op_count - 1];
    const power_curve srgb = color_srgb_curve(UINT8_MAX);
    auto is_plain = [&](int c) { return round.a[c] == 1 && round.b[c] == 0; };
    return bend.code == POINT_POWER && memcmp(&bend.power, &srgb, sizeof srgb) == 0 && // NOLINT
           round.code == POINT_LINEAR && is_plain(0) && is_plain(1) && is_plain(2) &&
           !((bend.skip_channel | round.skip_channel) & 7);
}

/* Tiles are nearly `cells` of `bytes`, and at least one for each thread. */
static void plan_cells(gpu_job *job, int cells, int bytes)
{
    const image_shape &shape = job->step.src.shape;
    job->tile_width = even_width(shape.width, BLOCK_THREADS * bytes / shape.channels);
    int columns = job->tile_width * shape.channels / bytes;
    job->tile_height = cells / columns;
    job->least_height = imax(BLOCK_THREADS / columns, 1);
}

bool plan_aligned(gpu_job *job)
{
    const image_step &step = job->step;
    if (step.mirror || !step.op_count || !is_whole_chunks(step.src) || !is_whole_chunks(step.dst))
        return false;
    if (job->bytewise && !job->mixed_ops) {
        job->kernel = step.src.shape.channels == 3 ? look_up_chunks<3> : look_up_chunks<4>;
        plan_cells(job, CHUNKS_AT_ONCE * BLOCK_THREADS, CHUNK_BYTES);
        return true;
    }
    if (!keeps_three_channels(step) || !(job->bytewise || is_all_in_floats(step)))
        return false;
    job->kernel = job->bytewise ? point_runs<TYPE_U8> : point_runs<TYPE_F32>;
    job->ends_in_srgb = !job->bytewise && ends_in_srgb(step);
    plan_cells(job, RUNS_EACH * BLOCK_THREADS, sizeof(run_words));
    return true;
}
