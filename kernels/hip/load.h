/* From an image into a tile, in aligned chunks wherever the rows begin. The caller synchronises the
 * block before it reads the tile. */
#pragma once

#include "kernels/hip/tile.h"

/* A thread asks for this many chunks before it waits for the first. */
enum { LOADS_IN_FLIGHT = 3 };

/* Bytes `begin` to `end` of each row, and garbage in the rest of their chunks. `begin` is within
 * the first chunk. */
DEVICE void load_rows(const pixel_tile &tile, const uint8_t *from, ptrdiff_t stride, int begin,
                      int end)
{
    int columns = ceil_div(end, CHUNK_BYTES), cells = columns * tile.height;
    divider by_columns = divider_by(columns);
#pragma unroll 1
    for (int first = (int)threadIdx.x; first < cells; first += LOADS_IN_FLIGHT * BLOCK_THREADS) {
        uint4 low[LOADS_IN_FLIGHT] = {}, high[LOADS_IN_FLIGHT] = {};
        int shift[LOADS_IN_FLIGHT], place[LOADS_IN_FLIGHT];
#pragma unroll
        for (int i = 0; i < LOADS_IN_FLIGHT; i++) {
            int cell = first + i * BLOCK_THREADS, y = divide(cell, by_columns);
            int x = (cell - y * columns) * CHUNK_BYTES;
            uintptr_t address = (uintptr_t)from + y * stride + x;
            shift[i] = (int)(address % CHUNK_BYTES);
            place[i] = y * tile.row_stride + x;
            const uint4 *chunks = (const uint4 *)(address - shift[i]);
            int seam = x + CHUNK_BYTES - shift[i];
            if (cell < cells && seam > begin)
                low[i] = __ldg(chunks);
            if (cell < cells && shift[i] && seam < end)
                high[i] = __ldg(chunks + 1);
        }
#pragma unroll
        for (int i = 0; i < LOADS_IN_FLIGHT; i++)
            if (first + i * BLOCK_THREADS < cells)
                *(uint4 *)(tile.data + place[i]) =
                    shift[i] ? shift_chunk(low[i], high[i], shift[i]) : low[i];
    }
}

/* The pixels from (x, y), which are all inside the image. The tile is like the image. */
DEVICE void load_tile(const pixel_tile &tile, const image_view &image, int x, int y)
{
    int pixel_bytes = shape_pixel_bytes(image.shape);
    const uint8_t *from = view_row(&image, y) + x * pixel_bytes;
#pragma unroll 1
    for (int plane = 0; plane < shape_planes(image.shape); plane++) {
        pixel_tile rows = tile;
        rows.data = tile_row(tile, 0, plane);
        load_rows(rows, from + plane * image.plane_stride, image.row_stride, 0,
                  tile.width * pixel_bytes);
    }
}

DEVICE void load_border_pixel(uint8_t *to, const image_view &image, const image_border &border,
                              int x, int y)
{
    const image_shape &shape = image.shape;
    x = border_index(x, shape.width, border.mode);
    y = border_index(y, shape.height, border.mode);
    if (x < 0 || y < 0) {
#pragma unroll 1
        for (int c = 0; c < shape.channels; c++)
            element_store(to, c, shape.type, border.value[c]);
    } else {
        int pixel_bytes = shape_pixel_bytes(shape);
        const uint8_t *from = view_row(&image, y) + x * pixel_bytes;
#pragma unroll 1
        for (int i = 0; i < pixel_bytes; i++)
            to[i] = __ldg(from + i);
    }
}

/* The pixels from (x, y) of the image, or of its border. */
DEVICE void load_bordered_tile(const pixel_tile &tile, const image_view &image,
                               const image_border &border, int x, int y)
{
    int pixel_bytes = shape_pixel_bytes(image.shape);
    int left = iclamp(-x, 0, tile.width), right = iclamp(image.shape.width - x, 0, tile.width);
    int top = iclamp(-y, 0, tile.height), bottom = iclamp(image.shape.height - y, 0, tile.height);
    int columns = right - left, rows = bottom - top;

    if (columns > 0 && rows > 0) {
        int skipped = left * pixel_bytes & -CHUNK_BYTES;
        pixel_tile inside = tile_rows(tile, top, rows);
        inside.data += skipped;
        load_rows(inside, view_row(&image, y + top) + (x * pixel_bytes + skipped), image.row_stride,
                  left * pixel_bytes - skipped, right * pixel_bytes - skipped);
    }
    if (columns == tile.width && rows == tile.height)
        return;

    /* The border overwrites garbage: first to the sides, then above and below. */
    __syncthreads();
#pragma unroll 1
    for (int sides = 1; sides >= 0; sides--)
        for_each_cell(sides ? tile.width - columns : tile.width, sides ? rows : tile.height - rows,
                      [&](int i, int j) {
                          i += sides && i >= left ? columns : 0;
                          j += sides ? top : j >= top ? rows : 0;
                          load_border_pixel(tile_row(tile, j) + i * pixel_bytes, image, border,
                                            x + i, y + j);
                      });
}

/* The same for the step's source and its window's border. */
DEVICE void load_bordered_tile(const pixel_tile &tile, const image_step &step, int x, int y)
{
    load_bordered_tile(tile, step.src, step.window.border, x, y);
}

/* The rest lay a tile out in `memory` as well as loading it. await_tile() ends the load. */

INLINE int loaded_row_bytes(int width, const image_shape &shape)
{
    return tile_row_bytes(width, shape);
}

DEVICE pixel_tile load_tile(uint8_t *memory, const image_view &image, image_rect rect)
{
    pixel_tile tile = tile_like(memory, rect.width, rect.height, image.shape);
    load_tile(tile, image, rect.x, rect.y);
    return tile;
}

DEVICE pixel_tile load_bordered_tile(uint8_t *memory, const image_view &image,
                                     const image_border &border, image_rect rect)
{
    pixel_tile tile =
        interleaved_tile(memory, rect.width, rect.height, shape_pixel_bytes(image.shape));
    load_bordered_tile(tile, image, border, rect.x, rect.y);
    return tile;
}

/* What the step's window covers while it makes `rect` of the result. */
DEVICE pixel_tile load_window_tile(uint8_t *memory, const image_step &step, image_rect rect)
{
    image_rect covered = {step.x + rect.x, step.y + rect.y, rect.width + step.window.width - 1,
                          rect.height + step.window.height - 1};
    return load_bordered_tile(memory, step.src, step.window.border, covered);
}

DEVICE void await_tile()
{
    __syncthreads();
}

static inline void plan_plain_tiles(gpu_job *job)
{
    plan_plain_tiles(job, job->step.src.shape);
}
