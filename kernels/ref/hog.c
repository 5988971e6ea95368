#include "kernels/ref/primitives.h"

static void make_cell(const image_step *step, int column, int row)
{
    hog_params hog = step->hog;
    image_shape shape = step->src.shape;
    float sums[MOST_HOG_BINS][MOST_HOG_CELL] = {0};
    for (int y = 0; y < hog.cell; y++)
        for (int x = 0; x < hog.cell; x++) {
            hog_vector gradient = hog_gradient_at(&step->src, shape.type, shape.channels,
                                                  column * hog.cell + x, row * hog.cell + y);
            sums[hog_bin(gradient, step->constants, hog.bins)][x] +=
                sqrtf(hog_squared_length(gradient));
        }
    for (int bin = 0; bin < hog.bins; bin++)
        view_store(&step->dst, column * hog.bins + bin, row, 0, hog_cell_mean(sums[bin], hog.cell));
}

void ref_hog_cells(const image_step *step, void *workspace)
{
    (void)workspace;
    for (int row = 0; row < step->dst.shape.height; row++)
        for (int column = 0; column < step->dst.shape.width / step->hog.bins; column++)
            make_cell(step, column, row);
}

void ref_hog_blocks(const image_step *step, void *workspace)
{
    (void)workspace;
    hog_params hog = step->hog;
    for (int y = 0; y < step->dst.shape.height; y++) {
        float *made = (float *)view_row(&step->dst, y);
        for (int x = 0; x < step->dst.shape.width / hog_block_length(hog); x++) {
            hog_scales scales = hog_scales_of(&step->src, hog, x, y);
            for (int row = 0; row < hog.block; row++) {
                const float *values = hog_cells_at(&step->src, hog, x, y + row);
                for (int i = 0; i < hog.block * hog.bins; i++)
                    *made++ = hog_normalized(values[i], scales);
            }
        }
    }
}
