/* Between three channels and NV12. */
#include "kernels/ref/primitives.h"

static uint8_t weighed(const image_step *step, int x, int y, int channel)
{
    const uint8_t *from = view_at(&step->src, x, y, 0);
    uint8_t pixel[MAX_CHANNELS] = {from[0], from[1], from[2]};
    return byte_matrix_apply(&step->matrix, channel, pixel);
}

/* Byte x of row y of the chroma. */
static uint8_t chroma_at(const image_step *step, int x, int y)
{
    uint32_t sum = 0;
    for (int i = 0; i < 4; i++)
        sum += weighed(step, x - x % 2 + i % 2, 2 * y + i / 2, 1 + x % 2);
    return (uint8_t)nv12_mean(sum);
}

void ref_to_nv12(const image_step *step, void *workspace)
{
    (void)workspace;
    int height = step->src.shape.height;
    for (int j = 0, y = step->y; j < step->dst.shape.height; j++, y++)
        for (int x = 0; x < step->dst.shape.width; x++)
            *view_at(&step->dst, x, j, 0) =
                y < height ? weighed(step, x, y, 0) : chroma_at(step, x, y - height);
}

void ref_from_nv12(const image_step *step, void *workspace)
{
    (void)workspace;
    int height = step->src.shape.height / 3 * 2;
    for (int j = 0, y = step->y; j < step->dst.shape.height; j++, y++)
        for (int x = 0; x < step->dst.shape.width; x++) {
            const uint8_t *chroma = view_at(&step->src, x - x % 2, height + y / 2, 0);
            uint8_t pixel[MAX_CHANNELS] = {*view_at(&step->src, x, y, 0), chroma[0], chroma[1]};
            for (int c = 0; c < 3; c++)
                *view_at(&step->dst, x, j, c) = byte_matrix_apply(&step->matrix, c, pixel);
        }
}
