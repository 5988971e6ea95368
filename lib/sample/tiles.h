/* How an image is cut into tiles. They are numbered row by row. */
#pragma once

#include "kernels/image.h"

typedef struct {
    int length, tile, step; /* the image's and a tile's, and how far each tile is from the last */
} tile_axis;

/* Zeroed, there is one tile. */
typedef struct {
    tile_axis across, down;
} tile_grid;

static inline int axis_tiles(tile_axis axis)
{
    return axis.length > axis.tile ? ceil_div(axis.length - axis.tile, axis.step) + 1 : 1;
}

static inline int64_t grid_tiles(tile_grid grid)
{
    return (int64_t)axis_tiles(grid.across) * axis_tiles(grid.down);
}

/* The last of a row or column is moved back, to end where the image does. */
static inline image_rect grid_tile(tile_grid grid, int number)
{
    int width = imin(grid.across.tile, grid.across.length),
        height = imin(grid.down.tile, grid.down.length);
    int columns = axis_tiles(grid.across);
    return (image_rect){imin(number % columns * grid.across.step, grid.across.length - width),
                        imin(number / columns * grid.down.step, grid.down.length - height), width,
                        height};
}
