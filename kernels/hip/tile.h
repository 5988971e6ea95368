/* Tiles: rectangles of pixels in shared memory. load.h and store.h fill and empty them, so the
 * loops of a primitive meet no border and no 64-bit address.
 *
 * The rows of a tile that is laid out here begin on chunks. Those of a loaded tile are aligned only
 * to their elements: read_words() reads several bytes of them at once. */
#pragma once

#include <type_traits>

#include "kernels/hip/bytes.h"

/* Rows are padded to whole groups, which for bytes are whole words. Padding holds garbage. */
enum { GROUP_PIXELS = 4 };

/* Of the two types that spatial kernels know. */
template <typename T> constexpr int TYPE_OF = sizeof(T) == 1 ? TYPE_U8 : TYPE_F32;

/* Whether a window of strips.h or fold.h has a last word on its results, in its mend(). */
template <typename Window> constexpr bool mends = false;

struct pixel_tile {
    uint8_t *data;
    int width, height;
    int row_stride;
    int plane_stride; /* 0 if interleaved */
};

/* With room for a loaded tile's misalignment, and for reading a little past its last row. */
template <int BYTES = TILE_BYTES> struct alignas(CHUNK_BYTES) tile_memory {
    uint8_t bytes[BYTES + 8 * CHUNK_BYTES];
};

INLINE int tile_stride(int width, int pixel_bytes)
{
    return (((width + GROUP_PIXELS - 1) & -GROUP_PIXELS) * pixel_bytes + CHUNK_BYTES - 1) &
           -CHUNK_BYTES;
}

/* What one row takes, in all its planes. */
INLINE int tile_row_bytes(int width, const image_shape &shape)
{
    return tile_stride(width, shape_pixel_bytes(shape)) * shape_planes(shape);
}

DEVICE pixel_tile interleaved_tile(uint8_t *data, int width, int height, int pixel_bytes)
{
    return {data, width, height, tile_stride(width, pixel_bytes), 0};
}

/* A tile with the type, channels and layout of `shape`. */
DEVICE pixel_tile tile_like(uint8_t *data, int width, int height, const image_shape &shape)
{
    pixel_tile tile = interleaved_tile(data, width, height, shape_pixel_bytes(shape));
    tile.plane_stride = shape.planar ? tile.row_stride * height : 0;
    return tile;
}

template <typename T = uint8_t> DEVICE T *tile_row(const pixel_tile &tile, int y, int plane = 0)
{
    return (T *)(tile.data + small_product(y, tile.row_stride) + plane * tile.plane_stride);
}

DEVICE pixel_tile tile_rows(pixel_tile tile, int first, int count)
{
    tile.data = tile_row(tile, first);
    tile.height = count;
    return tile;
}

/* A barrier after which every thread sees all that the block has loaded or written. */
DEVICE void await_tile()
{
    await_copies();
    __syncthreads();
}

/* Division by multiplication, exact while both numbers are below 2^15. */
struct divider {
    uint32_t factor;
};

DEVICE divider divider_by(int divisor)
{
    return {(uint32_t)__fdividef(0x1.00001p31f, (float)divisor) + 1};
}

DEVICE int divide(int value, divider by)
{
    return (int)__umulhi(2 * value, by.factor);
}

/* Shares body(column, row) out among the threads of the block. */
template <typename Body> DEVICE void for_each_cell(int columns, int rows, Body body)
{
    divider by_columns = divider_by(imax(columns, 1));
#pragma unroll 1
    for (int cell = (int)threadIdx.x; cell < columns * rows; cell += BLOCK_THREADS) {
        int row = divide(cell, by_columns);
        body(cell - small_product(row, columns), row);
    }
}

/* Calls body(channels) with a compile-time constant. */
template <typename Body> DEVICE void with_channels(int channels, Body body)
{
    if (channels == 1)
        body(std::integral_constant<int, 1>());
    else if (channels == 3)
        body(std::integral_constant<int, 3>());
    else
        body(std::integral_constant<int, 4>());
}

/* The bits of each element of adjacent pixels, in registers. */
struct pixel_group {
    uint32_t at[GROUP_PIXELS][MAX_CHANNELS];
};

/* From a tile of bytes. */
template <int CHANNELS> DEVICE pixel_group read_group(const pixel_tile &tile, int index, int y)
{
    pixel_group group = {};
    uint32_t words[CHANNELS];
    if (CHANNELS > 1 && tile.plane_stride) {
#pragma unroll
        for (int c = 0; c < CHANNELS; c++)
            read_words<1>(words + c, tile_row(tile, y, c) + index * GROUP_PIXELS);
#pragma unroll
        for (int i = 0; i < GROUP_PIXELS * CHANNELS; i++)
            group.at[i % GROUP_PIXELS][i / GROUP_PIXELS] = byte_of(words, i);
    } else {
        read_words<CHANNELS>(words, tile_row(tile, y) + index * GROUP_PIXELS * CHANNELS);
#pragma unroll
        for (int i = 0; i < GROUP_PIXELS * CHANNELS; i++)
            group.at[i / CHANNELS][i % CHANNELS] = byte_of(words, i);
    }
    return group;
}

/* Four elements of SIZE bytes each, in one store. */
template <int SIZE>
DEVICE void write_four(uint8_t *row, int index, uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
    if (SIZE == 1)
        ((uint32_t *)row)[index] = pack_bytes(a, b, c, d);
    else if (SIZE == 2)
        ((uint2 *)row)[index] = make_uint2(a | b << 16, c | d << 16);
    else
        ((uint4 *)row)[index] = make_uint4(a, b, c, d);
}

template <int CHANNELS, int SIZE>
DEVICE void write_group(const pixel_tile &tile, int index, int y, const pixel_group &group)
{
    if (CHANNELS > 1 && tile.plane_stride) {
#pragma unroll
        for (int c = 0; c < CHANNELS; c++)
            write_four<SIZE>(tile_row(tile, y, c), index, group.at[0][c], group.at[1][c],
                             group.at[2][c], group.at[3][c]);
    } else {
        auto element = [&](int i) { return group.at[i / CHANNELS][i % CHANNELS]; };
#pragma unroll
        for (int i = 0; i < CHANNELS; i++)
            write_four<SIZE>(tile_row(tile, y), index * CHANNELS + i, element(4 * i),
                             element(4 * i + 1), element(4 * i + 2), element(4 * i + 3));
    }
}

DEVICE uint8_t *tile_at(const pixel_tile &tile, const image_shape &shape, int x, int y, int channel)
{
    int size = type_size(shape.type);
    return tile_row(tile, y) + x * shape_pixel_bytes(shape) +
           channel * (tile.plane_stride ? tile.plane_stride : size);
}

/* From a tile like `shape`, of any type. Channels that it lacks are zero. */
DEVICE void read_pixel(const pixel_tile &tile, const image_shape &shape, int x, int y, float *pixel)
{
#pragma unroll
    for (int c = 0; c < MAX_CHANNELS; c++)
        pixel[c] =
            c < shape.channels ? element_load(tile_at(tile, shape, x, y, c), 0, shape.type) : 0;
}

DEVICE void write_pixel(const pixel_tile &tile, const image_shape &shape, int x, int y,
                        const float *pixel)
{
#pragma unroll
    for (int c = 0; c < MAX_CHANNELS; c++)
        if (c < shape.channels)
            element_store(tile_at(tile, shape, x, y, c), 0, shape.type, pixel[c]);
}
