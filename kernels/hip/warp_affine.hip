/* Affine warps of bytes, sampled linearly. The corners of a tile bound all that it reads, so once
 * that is loaded with its border, no pixel has anything to test. */
#include "kernels/hip/warp.h"

enum {
    FOOTPRINT_BYTES = per_vendor(29 << 10, 27 << 10),
    TILE_SIDE = 64,
    COLUMNS = TILE_SIDE / GROUP_PIXELS,
    ROWS_AT_ONCE = BLOCK_THREADS / COLUMNS,
    TURNS = TILE_SIDE / ROWS_AT_ONCE,
    RESULT_BYTES = FOOTPRINT_BYTES - TILE_BYTES - 8 * CHUNK_BYTES /* the rest is then the spare */
};

template <int CHANNELS> using packed_groups = uint32_t[TURNS][CHANNELS];

/* `rect` is in the whole result, and `source` begins at the corner of `covered`. */
template <int CHANNELS>
DEVICE void sample_groups(packed_groups<CHANNELS> &made, const image_step &step, image_rect rect,
                          const pixel_tile &source, image_rect covered, const warp_position *rows)
{
    warp_position columns[GROUP_PIXELS];
#pragma unroll
    for (int i = 0; i < GROUP_PIXELS; i++) {
        int x = imin((int)threadIdx.x % COLUMNS * GROUP_PIXELS + i, rect.width - 1);
        warp_position terms = affine_column_terms(step.warp.matrix, rect.x + x);
        columns[i] = {terms.x - covered.x * (1 << AFFINE_BITS),
                      terms.y - covered.y * (1 << AFFINE_BITS)};
    }
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) {
        int y = (int)threadIdx.x / COLUMNS + turn * ROWS_AT_ONCE;
        if (y >= rect.height)
            break;
        warp_position row = rows[y];
        uint32_t elements[GROUP_PIXELS * CHANNELS];
#pragma unroll
        for (int i = 0; i < GROUP_PIXELS; i++) {
            warp_position at = affine_position(columns[i], row, WARP_LINEAR);
            const uint8_t *first = tile_row(source, warp_first(at.y, WARP_LINEAR)) +
                                   warp_first(at.x, WARP_LINEAR) * CHANNELS;
            sample_linear<CHANNELS>(elements + i * CHANNELS, first, source.row_stride, at);
        }
#pragma unroll
        for (int i = 0; i < CHANNELS; i++)
            made[turn][i] = pack_bytes(elements[4 * i], elements[4 * i + 1], elements[4 * i + 2],
                                       elements[4 * i + 3]);
    }
}

template <int CHANNELS>
DEVICE void fill_groups(packed_groups<CHANNELS> &made, const image_border &border)
{
    auto value = [&](int i) { return (uint32_t)border.value[i % CHANNELS]; };
#pragma unroll
    for (int i = 0; i < TURNS * CHANNELS; i++)
        made[i / CHANNELS][i % CHANNELS] =
            pack_bytes(value(4 * i), value(4 * i + 1), value(4 * i + 2), value(4 * i + 3));
}

template <int CHANNELS> KERNEL void warp_affine(JOB_LIST list)
{
    __shared__ tile_memory<FOOTPRINT_BYTES> memory;
    __shared__ warp_position rows[TILE_SIDE];
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    const image_step &step = job.step;
    const image_border &border = step.window.border;
    image_rect place = rect_moved(rect, step.x, step.y);
    image_rect covered = footprint(step, find_corners(step, rect, WARP_LINEAR), WARP_LINEAR);

    packed_groups<CHANNELS> made;
    if (border.mode == BORDER_CONSTANT &&
        rect_is_empty(rect_overlap(covered, shape_rect(step.src.shape)))) {
        fill_groups<CHANNELS>(made, border);
    } else {
        image_view image = step.src;
        image.shape = {image.shape.width, image.shape.height, CHANNELS, TYPE_U8, false, false};
        pixel_tile source = load_bordered_tile(memory.bytes, image, border, covered);
        if (threadIdx.x < TILE_SIDE)
            rows[threadIdx.x] =
                affine_row_terms(step.warp.matrix, place.y + (int)threadIdx.x, WARP_LINEAR);
        await_tile();
        sample_groups<CHANNELS>(made, step, place, source, covered, rows);
        __syncthreads();
    }

    pixel_tile to = {memory.bytes, rect.width, rect.height, TILE_SIDE * CHANNELS, 0};
#pragma unroll
    for (int i = 0; i < TURNS * CHANNELS; i++) {
        int y = (int)threadIdx.x / COLUMNS + i / CHANNELS * ROWS_AT_ONCE;
        if (y < rect.height)
            tile_row<uint32_t>(to, y)[threadIdx.x % COLUMNS * CHANNELS + i % CHANNELS] =
                made[i / CHANNELS][i % CHANNELS];
    }
    store_tile<uint8_t, CHANNELS>(job, rect, to, memory.bytes + RESULT_BYTES + 8 * CHUNK_BYTES);
}

/* Whatever its place. Each of a position's two terms is rounded, and so is the sum. */
static bool footprint_fits(const image_step &step, int width, int height)
{
    auto reach = [&](const double *row) {
        return (int)fmin(fabs(row[0]) * (width - 1) + fabs(row[1]) * (height - 1),
                         FOOTPRINT_BYTES) +
               4;
    };
    const double *matrix = step.warp.matrix;
    return reach(matrix + 3) <= FOOTPRINT_BYTES / loaded_row_bytes(reach(matrix), step.src.shape) &&
           height * TILE_SIDE * step.src.shape.channels <= RESULT_BYTES;
}

bool plan_affine_bytes(gpu_job *job)
{
    const image_step &step = job->step;
    if (step.src.shape.type != TYPE_U8 || step.warp.kind != WARP_AFFINE ||
        step.window.width != WARP_LINEAR || step.window.border.mode == BORDER_PILLOW)
        return false;
    int width = imin(step.dst.shape.width, TILE_SIDE), height = TILE_SIDE;
    while (height > 0 && !footprint_fits(step, width, height))
        height -= 8;
    if (height < TILE_SIDE / 4)
        return false;
    job->kernel =
        by_channels(step.src.shape.channels, warp_affine<1>, warp_affine<3>, warp_affine<4>);
    job->tile_width = width;
    job->tile_height = height;
    job->least_height = 8;
    return true;
}
