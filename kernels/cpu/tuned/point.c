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

size_t LEVELED(pad_workspace)(const image_step *step)
{
    return shape_row_bytes(step->dst.shape);
}

void LEVELED(pad)(const image_step *step, void *workspace)
{
    bordered_image source = bordered_open(step->src, &step->window.border);
    row_store store;
    store_open(&store, step);
    int width = step->dst.shape.width;
    for (int y = 0; y < step->dst.shape.height; y++) {
        uint8_t *row = store_target(&store, workspace, 0, y, width);
        bordered_copy(&source, row, step->x, step->y + y, width);
        store_row(&store, row, 0, y, width);
    }
    store_close(&store);
}
