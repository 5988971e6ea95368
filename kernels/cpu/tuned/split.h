/* For kernels that work on the channels of interleaved u8 apart: a row into planes, and back. */
#pragma once

#include "kernels/cpu/bordered.h"
#include "kernels/cpu/tuned/store.h"

typedef struct {
    bordered_image source; /* its edges repeat */
    row_planes planes;     /* each has a BLOCK to spare after its whole blocks */
    uint8_t *interleaved;
} split_row;

/* For up to `count` pixels. */
INLINE split_row split_lay_out(const image_view *source, int count, workspace_cursor *memory)
{
    size_t stride = (size_t)whole_blocks(count) + BLOCK, bytes = stride * source->shape.channels;
    split_row row = {bordered_open(*source, &(image_border){BORDER_REPLICATE})};
    row.planes = (row_planes){workspace_take(memory, bytes), (ptrdiff_t)stride};
    row.interleaved = workspace_take(memory, bytes);
    return row;
}

/* Fills the planes with `count` pixels from (x, y). */
INLINE void split_load(const split_row *row, int x, int y, int count)
{
    int channels = row->source.view.shape.channels;
    count = imax(count, BLOCK);
    if (channels == 1)
        bordered_copy(&row->source, row->planes.data, x, y, count);
    else
        row_split(row->planes, bordered_span(&row->source, row->interleaved, x, y, count), count,
                  channels, 1);
}

/* Stores the planes, from pixel `first` on, as the whole of row y. */
INLINE void split_store(const split_row *row, row_store *store, int first, int y)
{
    int channels = row->source.view.shape.channels, width = store->step->dst.shape.width;
    uint8_t *pixels = row->planes.data + first;
    if (channels > 1) {
        row_planes planes = {pixels, row->planes.stride};
        pixels =
            width < BLOCK ? row->interleaved : store_target(store, row->interleaved, 0, y, width);
        row_merge(pixels, planes, imax(width, BLOCK), channels, 1);
    }
    store_row(store, pixels, 0, y, width);
}
