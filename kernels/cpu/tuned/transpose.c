/* Transposing, in tiles whose rows stay in the first cache on both sides. */
#include "kernels/cpu/tuned/kernels.h"

enum { TILE = 32 };

INLINE void transpose_sized(image_view to, image_view from, size_t size)
{
    for (int top = 0; top < to.shape.height; top += TILE)
        for (int left = 0; left < to.shape.width; left += TILE)
            for (int y = top; y < imin(top + TILE, to.shape.height); y++)
                for (int x = left; x < imin(left + TILE, to.shape.width); x++)
                    memcpy(view_row(&to, y) + x * size, view_row(&from, x) + y * size, size);
}

void LEVELED(transpose)(const image_step *step, void *workspace)
{
    (void)workspace;
    switch (shape_pixel_bytes(step->src.shape)) {
    case 1: transpose_sized(step->dst, step->src, 1); break;
    case 3: transpose_sized(step->dst, step->src, 3); break;
    case 4: transpose_sized(step->dst, step->src, 4); break;
    case 12: transpose_sized(step->dst, step->src, 12); break;
    default: transpose_sized(step->dst, step->src, shape_pixel_bytes(step->src.shape)); break;
    }
}
