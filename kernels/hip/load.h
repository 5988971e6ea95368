/* From an image into a tile.
 *
 * Each row of the tile is given the misalignment of the image's, so loading is a copy of aligned
 * chunks wherever the rows begin. It may still be under way on return: await_tile() ends it. */
#pragma once

#include "kernels/hip/tile.h"

/* The most that a loaded row takes, in all its planes. No two rows share a chunk. */
INLINE int loaded_row_bytes(int width, const image_shape &shape)
{
    return tile_row_bytes(width, shape) + 2 * CHUNK_BYTES * shape_planes(shape);
}

/* Where `rect` of the image goes in `memory`. */
DEVICE pixel_tile place_tile(uint8_t *memory, const image_view &image, image_rect rect)
{
    int pixel_bytes = shape_pixel_bytes(image.shape);
    uintptr_t corner = (uintptr_t)image.data + rect.y * image.row_stride + rect.x * pixel_bytes;
    pixel_tile tile =
        interleaved_tile(memory + misalignment(corner), rect.width, rect.height, pixel_bytes);
    tile.row_stride += CHUNK_BYTES + misalignment(image.row_stride);
    if (image.shape.planar) {
        int plane = tile.row_stride * rect.height;
        tile.plane_stride = plane + misalignment(image.plane_stride - plane);
    }
    return tile;
}

/* `bytes` of each row, and garbage in the rest of their chunks. */
DEVICE void load_rows(const pixel_tile &tile, const uint8_t *from, ptrdiff_t stride, int bytes)
{
    int worst = misalignment(stride) ? CHUNK_BYTES - 1 : misalignment((uintptr_t)from);
    int columns = ceil_div(worst + bytes, CHUNK_BYTES), cells = columns * tile.height;
    divider by_columns = divider_by(columns);
#pragma unroll 1
    for (int first = (int)threadIdx.x; first < cells; first += COPIES_AT_ONCE * BLOCK_THREADS) {
        chunk_copy copies[COPIES_AT_ONCE] = {};
#pragma unroll
        for (int i = 0; i < COPIES_AT_ONCE; i++) {
            int cell = first + i * BLOCK_THREADS, y = divide(cell, by_columns);
            const uint8_t *row = from + y * stride;
            int x = (cell - small_product(y, columns)) * CHUNK_BYTES - misalignment((uintptr_t)row);
            if (cell < cells && x < bytes)
                copies[i] = begin_copy(tile_row(tile, y) + x, row + x);
        }
#pragma unroll
        for (int i = 0; i < COPIES_AT_ONCE; i++)
            end_copy(copies[i]);
    }
}

/* `rect` is inside the image. */
DEVICE pixel_tile load_tile(uint8_t *memory, const image_view &source, image_rect rect)
{
    const image_view image = source;
    pixel_tile tile = place_tile(memory, image, rect), rows = tile;
    const uint8_t *from = view_at(&image, rect.x, rect.y, 0);
#pragma unroll 1
    for (int plane = 0; plane < shape_planes(image.shape); plane++) {
        rows.data = tile_row(tile, 0, plane);
        load_rows(rows, from + plane * image.plane_stride, image.row_stride,
                  rect.width * shape_pixel_bytes(image.shape));
    }
    return tile;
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
        const uint8_t *from = view_at(&image, x, y, 0);
#pragma unroll 1
        for (int i = 0; i < shape_pixel_bytes(shape); i++)
            to[i] = __ldg(from + i);
    }
}

/* Bytes of a constant border need neither an index nor a conversion for each pixel. */
DEVICE void fill_border_pixel(uint8_t *to, const image_border &border, int channels)
{
#pragma unroll
    for (int c = 0; c < MAX_CHANNELS; c++)
        if (c < channels)
            to[c] = (uint8_t)border.value[c];
}

/* `rect` may lie anywhere. The image is interleaved. */
DEVICE pixel_tile load_bordered_tile(uint8_t *memory, const image_view &source,
                                     const image_border &border, image_rect rect)
{
    image_view image = source;
    image.shape.planar = false;
    pixel_tile tile = place_tile(memory, image, rect);
    int pixel_bytes = shape_pixel_bytes(image.shape);
    int left = iclamp(-rect.x, 0, rect.width), top = iclamp(-rect.y, 0, rect.height);
    int columns = iclamp(image.shape.width - rect.x, 0, rect.width) - left;
    int rows = iclamp(image.shape.height - rect.y, 0, rect.height) - top;

    if (columns > 0 && rows > 0) {
        pixel_tile inside = tile_rows(tile, top, rows);
        inside.data += left * pixel_bytes;
        load_rows(inside, view_at(&image, rect.x + left, rect.y + top, 0), image.row_stride,
                  columns * pixel_bytes);
    }
    if (columns == rect.width && rows == rect.height)
        return tile;

    /* The border overwrites garbage: first to the sides, then above and below. */
    await_tile();
#pragma unroll 1
    for (int sides = 1; sides >= 0; sides--) {
        int width = sides ? rect.width - columns : rect.width;
        for_each_cell(width, sides ? rows : rect.height - rows, [&](int x, int y) {
            x += sides && x >= left ? columns : 0;
            y += sides ? top : y >= top ? rows : 0;
            if (border.mode == BORDER_CONSTANT && image.shape.type == TYPE_U8)
                fill_border_pixel(tile_row(tile, y) + small_product(x, pixel_bytes), border,
                                  pixel_bytes);
            else
                load_border_pixel(tile_row(tile, y) + x * pixel_bytes, image, border, rect.x + x,
                                  rect.y + y);
        });
    }
    return tile;
}

/* What the step's window covers while it makes `rect` of the result. */
DEVICE pixel_tile load_window_tile(uint8_t *memory, const image_step &step, image_rect rect)
{
    image_rect covered = {step.x + rect.x, step.y + rect.y, rect.width + step.window.width - 1,
                          rect.height + step.window.height - 1};
    return load_bordered_tile(memory, step.src, step.window.border, covered);
}

/* For primitives that load just the pixels that they make: wide tiles, as tall as fits. */
static inline void plan_plain_tiles(gpu_job *job, int bytes = TILE_BYTES)
{
    const image_shape &source = job->step.src.shape, &whole = tiled_shape(job->step);
    int pixel_bytes = imax(source.channels, whole.channels) * type_size(source.type);
    job->tile_width = even_width(whole.width, PLAIN_ROW_BYTES / pixel_bytes);
    job->tile_height = bytes / loaded_row_bytes(job->tile_width, source);
}
