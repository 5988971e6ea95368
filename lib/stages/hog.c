/* Histograms of oriented gradients. */
#include "kernels/elementary.h"
#include "lib/stages/stages.h"

enum { HOG_CELL, HOG_BLOCK, HOG_BINS, HOG_OF };
enum { OF_BLOCKS, OF_CELLS };

static void lower_hog(image_plan *plan, const stage_arg *args)
{
    bool has_blocks = arg_int(args[HOG_OF]) == OF_BLOCKS;
    hog_params hog = {arg_int(args[HOG_CELL]), arg_int(args[HOG_BINS]),
                      has_blocks ? arg_int(args[HOG_BLOCK]) : 1};
    image_shape shape = plan_shape(plan);
    if (imin(shape.width, shape.height) < hog.cell * hog.block)
        plan_reject(plan, "the image is %dx%d, and one %s takes %d pixels a side", shape.width,
                    shape.height, has_blocks ? "block" : "cell", hog.cell * hog.block);
    hog_vector starts[MOST_HOG_BINS];
    for (int bin = 0; bin < hog.bins; bin++) {
        double half_turns = (double)bin / hog.bins;
        starts[bin] = (hog_vector){(float)portable_sinpi(0.5 - half_turns),
                                   (float)portable_sinpi(half_turns)};
    }
    emit_interleaved(plan);
    if (shape.type != TYPE_U8 && shape.type != TYPE_F32)
        emit_linear(plan, TYPE_F32, 1, 0);
    emit_hog_cells(plan, hog, starts);
    if (has_blocks)
        emit_hog_blocks(plan, hog);
}

static bool reformat_hog(const stage_arg *args, result_format *format)
{
    (void)args;
    *format = (result_format){TYPE_F32, 1, .drops_alpha = true, .tensor = "features"};
    return true;
}

const stage_def stage_hog = {
    .name = "hog",
    .summary = "histograms of oriented gradients, as f32 with a row for each row of blocks; it "
               "ends the pipeline",
    .reference = "scikit-image's hog, with L2-Hys",
    .tolerance = "within 0.0001",
    .examples = WORDS("hog=cell=8,block=2,bins=9", "hog=3,3,4", "hog=cell=1..5,bins=36,of=cells",
                      "hog=64,1,36"),
    .positional = 3,
    .args = {{"cell", "the side of a cell, in pixels", ARG_NUMBER, WHOLE(1, MOST_HOG_CELL),
              .fallback.number = 8},
             {"block", "the side of a block, in cells", ARG_NUMBER, WHOLE(1, 8),
              .fallback.number = 2},
             {"bins", "orientations, from 0 to 180 degrees", ARG_NUMBER, WHOLE(1, MOST_HOG_BINS),
              .fallback.number = 9},
             {"of", "cells gives each cell's mean gradients, with no blocks or normalising",
              ARG_CHOICE, .choices = WORDS("blocks", "cells")}},
    .mode = TAKES_ANY_TYPE,
    .lower = lower_hog,
    .reformat = reformat_hog,
};
