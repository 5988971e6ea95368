/* The store in which every primitive ends: operations, mirror, type and layout.
 *
 * A tile that needs any of these is first rewritten, in shared memory, as the bytes of the result.
 * Writing it out is then the same copy whatever those bytes mean.
 *
 * The whole block calls store_tile(), which waits for the tile to be complete. `spare` is
 * TILE_BYTES of shared memory that the primitive has finished with. */
#pragma once

#include "kernels/hip/tile.h"

enum { ANY_CHANNELS = 0 };

/* Aligned chunks, between a head and a tail of single bytes. The tile too may begin anywhere. */
DEVICE void write_rows(uint8_t *to, ptrdiff_t stride, const pixel_tile &tile, int bytes)
{
    int columns = bytes / CHUNK_BYTES;
    if (!misalignment((uintptr_t)to | stride | (uintptr_t)tile.data | tile.row_stride))
        for_each_cell(columns, tile.height, [&](int column, int y) {
            ((uint4 *)(to + y * stride))[column] = tile_row<uint4>(tile, y)[column];
        });
    else
        for_each_cell(columns, tile.height, [&](int column, int y) {
            uint8_t *row = to + y * stride;
            int x = misalignment(-(uintptr_t)row) + column * CHUNK_BYTES;
            if (x + CHUNK_BYTES > bytes)
                return;
            const uint8_t *from = tile_row(tile, y) + x;
            int shift = misalignment((uintptr_t)from);
            const uint4 *chunks = (const uint4 *)(from - shift);
            uint4 chunk = chunks[0];
            if (shift)
                chunk = shift_chunk(chunk, chunks[1], shift);
            *(uint4 *)(row + x) = chunk;
        });
    if (!misalignment((uintptr_t)to | stride | bytes))
        return;

    for_each_cell(2 * CHUNK_BYTES, tile.height, [&](int i, int y) {
        uint8_t *row = to + y * stride;
        int head = imin(misalignment(-(uintptr_t)row), bytes);
        int x = i < head ? i : i + ((bytes - head) & -CHUNK_BYTES);
        if (x < bytes)
            row[x] = tile_row(tile, y)[x];
    });
}

/* The plain store, of a complete tile that is like the image. */
DEVICE void write_tile(const image_view &image, int x, int y, const pixel_tile &tile)
{
    int pixel_bytes = shape_pixel_bytes(image.shape), planes = shape_planes(image.shape);
    uint8_t *to = in_global(view_row(&image, y)) + x * pixel_bytes;
    ptrdiff_t row_stride = image.row_stride, plane_stride = image.plane_stride;
    pixel_tile rows = tile;
#pragma unroll 1
    for (int plane = 0; plane < planes; plane++) {
        write_rows(to, row_stride, rows, tile.width * pixel_bytes);
        to += plane_stride;
        rows.data += tile.plane_stride;
    }
}

/* Writes the tile out, through rewrite(from, to) if it `changes`: a band at a time, since the
 * result may be larger. rewrite() mirrors whole groups, which leaves their padding on the left. */
template <typename Rewrite>
DEVICE void store_bands(const image_step &step, image_rect rect, const pixel_tile &tile,
                        uint8_t *spare, bool changes, Rewrite rewrite)
{
    const image_view image = step.dst;
    const image_shape &shape = image.shape;
    int x = step.mirror ? shape.width - rect.x - rect.width : rect.x;
    int padding = step.mirror ? (-rect.width & (GROUP_PIXELS - 1)) * shape_pixel_bytes(shape) : 0;
    changes |= step.mirror || shape.planar != (tile.plane_stride != 0);
    int rows =
        changes ? divide(TILE_BYTES, divider_by(tile_row_bytes(rect.width, shape))) : rect.height;
#pragma unroll 1
    for (int y = 0; y < rect.height; y += rows) {
        pixel_tile band = tile_rows(tile, y, imin(rows, rect.height - y));
        await_tile();
        if (changes) {
            pixel_tile result = tile_like(spare, band.width, band.height, shape);
            rewrite(band, result);
            band = result;
            band.data += padding;
            __syncthreads();
        }
        write_tile(image, x, rect.y + y, band);
    }
}

template <int CHANNELS, typename T>
DEVICE void look_up(const pixel_tile &from, const pixel_tile &to, const T *table, bool has_table,
                    bool mirror)
{
    int groups = ceil_div(from.width, GROUP_PIXELS);
    for_each_cell(groups, from.height, [&](int index, int y) {
        pixel_group group = read_group<CHANNELS>(from, index, y), mirrored;
        if (sizeof(T) > 1 || has_table) {
#pragma unroll
            for (int i = 0; i < GROUP_PIXELS * CHANNELS; i++) {
                uint32_t &element = group.at[i / CHANNELS][i % CHANNELS];
                element = (table + i % CHANNELS * TABLE_ENTRIES)[element];
            }
        }
#pragma unroll
        for (int i = 0; i < GROUP_PIXELS * CHANNELS; i++)
            mirrored.at[i / CHANNELS][i % CHANNELS] =
                group.at[GROUP_PIXELS - 1 - i / CHANNELS][i % CHANNELS];
        if (mirror)
            write_group<CHANNELS, sizeof(T)>(to, groups - 1 - index, y, mirrored);
        else
            write_group<CHANNELS, sizeof(T)>(to, index, y, group);
    });
}

DEVICE pixel_tile one_plane(pixel_tile tile)
{
    tile.plane_stride = 0;
    return tile;
}

/* Room for a job's table, of the largest elements. */
template <int CHANNELS> struct table_memory {
    uint4 chunks[CHANNELS * TABLE_ENTRIES * sizeof(float) / CHUNK_BYTES];
};

/* Returns whether the job has one. Like a tile, it is complete after await_tile(). */
template <int CHANNELS> DEVICE bool load_table(table_memory<CHANNELS> *memory, const gpu_job &job)
{
    const image_shape &shape = job.step.dst.shape;
    int bytes = job.table ? shape.channels * type_size(shape.type) * TABLE_ENTRIES : 0;
#pragma unroll 1
    for (int i = (int)threadIdx.x; i < bytes / CHUNK_BYTES; i += BLOCK_THREADS)
        end_copy(begin_copy(memory->chunks + i, (const uint4 *)job.table + i));
    return job.table;
}

/* The store of a `bytewise` job, whose operations are a table. Where it is ALONE in its kernel,
 * its speed is the kernel's, and the commonest cases get loops of their own. */
template <int CHANNELS, bool ALONE = false>
DEVICE void store_bytes(const gpu_job &job, image_rect rect, const pixel_tile &tile, uint8_t *spare)
{
    __shared__ table_memory<CHANNELS ? CHANNELS : MAX_CHANNELS> memory;
    const uint4 *table = memory.chunks;
    int channels = job.step.dst.shape.channels, size = type_size(job.step.dst.shape.type);
    bool has_table = load_table(&memory, job), mirror = job.step.mirror;

    store_bands(job.step, rect, tile, spare, has_table, [&](pixel_tile from, pixel_tile to) {
        auto rewrite = [&](auto count) {
            constexpr int COUNT = decltype(count)::value;

            bool interleaved = ALONE && size == 1 && !from.plane_stride && !to.plane_stride;
            if (interleaved && !mirror)
                look_up<COUNT>(one_plane(from), one_plane(to), (const uint8_t *)table, true, false);
            else if (interleaved && !has_table)
                look_up<COUNT>(one_plane(from), one_plane(to), (const uint8_t *)table, false, true);
            else if (size == 1)
                look_up<COUNT>(from, to, (const uint8_t *)table, has_table, mirror);
            else if (size == 2)
                look_up<COUNT>(from, to, (const uint16_t *)table, has_table, mirror);
            else
                look_up<COUNT>(from, to, (const uint32_t *)table, has_table, mirror);
        };
        if constexpr (CHANNELS == ANY_CHANNELS)
            with_channels(channels, rewrite);
        else
            rewrite(std::integral_constant<int, CHANNELS>());
    });
}

/* One operation on one pixel. A kernel that is not PRIMITIVE_POINT's leaves out the unshared. */
template <bool IS_POINT>
DEVICE void apply_op(const point_op *op, float *pixel, int first_channel, int channels)
{
    int code = op->code, type = op->type;
    if (code >= (IS_POINT ? POINT_FIRST_MIXING : POINT_FIRST_UNSHARED)) {
        if (IS_POINT)
            point_mix(code, type, op, pixel);
        return;
    }
#pragma unroll
    for (int c = 0; c < MAX_CHANNELS; c++)
        if (c < channels && !(op->skip_channel >> (first_channel + c) & 1))
            pixel[c] = point_channel(code, type, op, pixel[c], first_channel + c);
}

/* Where a rewrite() that mirrors puts pixel x: this less x. Or 0, if it does not. */
DEVICE int mirror_axis(const image_step &step, image_rect rect)
{
    return step.mirror ? (rect.width - 1) | (GROUP_PIXELS - 1) : 0;
}

/* The store of any job, a pixel at a time. The tile is like the source, in step_made_type(). */
template <bool IS_POINT>
DEVICE void store_pixels(const gpu_job &job, image_rect rect, const pixel_tile &tile,
                         uint8_t *spare)
{
    const image_step &step = job.step;
    image_shape source = step.src.shape, result = step.dst.shape;
    source.type = (uint8_t)step_made_type(&step);
    const point_op *ops = ops_of(step);
    int op_count = step.op_count, first_channel = step.first_channel;
    /* An operation that mixes channels may also add some. */
    int channels = IS_POINT && job.mixed_ops ? (int)MAX_CHANNELS : source.channels;
    int mirror_about = mirror_axis(step, rect);

    store_bands(step, rect, tile, spare, op_count > 0, [&](pixel_tile from, pixel_tile to) {
        for_each_cell(from.width, from.height, [&](int x, int y) {
            float pixel[MAX_CHANNELS];
            read_pixel(from, source, x, y, pixel);
#pragma unroll 1
            for (const point_op *op = ops; op < ops + op_count; op++)
                apply_op<IS_POINT>(constant_record(op), pixel, first_channel, channels);
            x = mirror_about ? mirror_about - x : x;
            write_pixel(to, result, x, y, pixel);
        });
    });
}

/* Replaces each value with change(value), of which there is one copy. An index that is not a
 * constant would take the values out of their registers. */
template <int COUNT, typename Change>
DEVICE void rotate_through(float (&values)[COUNT], Change change)
{
#pragma unroll 1
    for (int turn = 0; turn < COUNT; turn++) {
        float changed = change(values[0]);
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            values[i] = i + 1 < COUNT ? values[(i + 1) % COUNT] : changed;
    }
}

/* The store of floats that are in a thread's registers, with no tile: of the first `count` of a
 * column of channel `c`, whose top is pixel (x, y). */
template <int ROWS>
DEVICE void store_floats(const image_step &step, float (&values)[ROWS], int x, int y, int c,
                         int count)
{
    int channel = step.first_channel + c, op_count = step.op_count;
#pragma unroll 1
    for (int i = 0; i < op_count; i++) {
        const point_op *op = constant_record(ops_of(step) + i);
        int code = op->code, type = op->type;
        if (code >= POINT_FIRST_UNSHARED || op->skip_channel >> channel & 1)
            continue;
        if (code == POINT_NORMALIZE) { /* by far the commonest */
#pragma unroll
            for (float &value : values)
                value = point_channel(POINT_NORMALIZE, TYPE_F32, op, value, channel);
        } else {
            rotate_through(
                values, [&](float value) { return point_channel(code, type, op, value, channel); });
        }
    }
    const image_view &image = step.dst;
    x = step.mirror ? image.shape.width - 1 - x : x;
    if (image.shape.type == TYPE_F32) {
        uint8_t *to = in_global(view_at(&image, x, y, c));
        ptrdiff_t stride = image.row_stride;
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            if (i < count)
                *(float *)(to + i * stride) = values[i];
        return;
    }
    rotate_through(values, [&, end = y + count](float value) {
        if (y < end)
            view_store(&image, x, y++, c, value);
        return value;
    });
}

/* The tile holds `rect` of the result, in elements of type T, which is step_made_type(). */
template <typename T, int CHANNELS = ANY_CHANNELS>
DEVICE void store_tile(const gpu_job &job, image_rect rect, const pixel_tile &tile, uint8_t *spare)
{
    if constexpr (sizeof(T) == 1)
        store_bytes<CHANNELS>(job, rect, tile, spare);
    else
        store_pixels<false>(job, rect, tile, spare);
}
