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
}

void LEVELED(pad)(const image_step *step, void *workspace)
{
    (void)workspace;
    bordered_image source = bordered_open(step->src, &step->window.border);
    for (int y = 0; y < step->dst.shape.height; y++)
        bordered_copy(&source, view_row(&step->dst, y), step->x, step->y + y,
                      step->dst.shape.width);
}
