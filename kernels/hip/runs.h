/* For reductions: every element of a large rectangle, loaded a part at a time. The larger a block's
 * rectangle, the less it spends on finding its job and on adding to the counters. */
#pragma once

#include "kernels/hip/load.h"

/* Whole pixels of any number of channels, in an odd number of words, which spreads runs over the
 * memory's banks. */
enum { RUN_WORDS = 3, RUN_BYTES = 4 * RUN_WORDS };

/* Calls body(tile, part) on each part of `rect`. The image is interleaved. */
template <typename Body>
DEVICE void for_each_part(tile_memory<> *memory, const image_view &image, image_rect rect,
                          Body body)
{
    int widest = divide(PLAIN_ROW_BYTES, divider_by(shape_pixel_bytes(image.shape)));
    for (int x = 0; x < rect.width; x += widest) {
        int width = imin(widest, rect.width - x);
        int height = divide(TILE_BYTES, divider_by(loaded_row_bytes(width, image.shape)));
        for (int y = 0; y < rect.height; y += height) {
            image_rect part = {rect.x + x, rect.y + y, width, imin(height, rect.height - y)};
            pixel_tile tile = load_tile(memory->bytes, image, part);
            await_tile();
            body(tile, part);
            __syncthreads();
        }
    }
}

/* Calls on_run(words) on the whole runs in each row of a tile of bytes, and on_pixel(x, y) on the
 * pixels after them. */
template <int CHANNELS, typename OnRun, typename OnPixel>
DEVICE void for_each_run(const pixel_tile &tile, OnRun on_run, OnPixel on_pixel)
{
    constexpr int RUN_PIXELS = RUN_BYTES / CHANNELS;
    int runs = tile.width / RUN_PIXELS;
    for_each_cell(runs, tile.height, [&](int run, int y) {
        uint32_t words[RUN_WORDS];
        read_words<RUN_WORDS>(words, tile_row(tile, y) + run * RUN_BYTES);
        on_run(words);
    });
    for_each_cell(tile.width % RUN_PIXELS, tile.height,
                  [&](int x, int y) { on_pixel(runs * RUN_PIXELS + x, y); });
}

/* The image itself if it is interleaved, and then there is only plane 0. */
DEVICE image_view plane_or_whole(const image_view &image, int plane)
{
    return image.shape.planar ? view_plane(image, plane) : image;
}
