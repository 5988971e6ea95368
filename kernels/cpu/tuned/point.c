/* The primitives that only move pixels, to the store or to their place. */
#include "kernels/cpu/bordered.h"
#include "kernels/cpu/tuned/kernels.h"
#include "kernels/cpu/tuned/store.h"

void LEVELED(point)(const image_step *step, void *workspace)
{
    (void)workspace;
    row_store store;
    store_open(&store, step);
    for (int y = 0; y < step->dst.shape.height; y++)
        store_planes(&store, (row_planes){view_row(&step->src, y), step->src.plane_stride}, 0, y,
                     step->dst.shape.width);
    store_close(&store);
}

void LEVELED(pad)(const image_step *step, void *workspace)
{
    (void)workspace;
    bordered_image source = bordered_open(step->src, &step->window.border);
    row_store store;
    store_open(&store, step);
    piece_buffer spare;
    int width = step->dst.shape.width, piece = store.streams ? store.piece : width;
    for (int y = 0; y < step->dst.shape.height; y++)
        for (int x = 0; x < width; x += piece) {
            int count = imin(piece, width - x);
            uint8_t *target = store_target(&store, spare.bytes, x, y, count);
            store_row(&store, bordered_span(&source, target, step->x + x, step->y + y, count), x, y,
                      count);
        }
    store_close(&store);
}
