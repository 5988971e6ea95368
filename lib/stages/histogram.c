/* Counting the levels of an image, or of the part that a mask picks. */
#include <float.h>

#include "lib/base/shape.h"
#include "lib/stages/stages.h"

/* As u8 that is zero just where the file is. */
static plan_value mask_of(image_plan *plan, stage_arg file)
{
    plan_value image = plan_current(plan), mask = plan_side_image(plan, file);
    image_shape counted = plan_shape(plan), shape = plan_shape_of(plan, mask);
    if (shape.channels != 1)
        plan_reject(plan, "the mask %s has %d channels, not 1", plan_side_path(plan, mask),
                    shape.channels);
    if (!shape_same_size(shape, counted))
        plan_reject(plan, "the mask %s is %dx%d, but the image is %dx%d",
                    plan_side_path(plan, mask), shape.width, shape.height, counted.width,
                    counted.height);
    if (shape.type != TYPE_U8) {
        plan_resume(plan, mask);
        emit_point(plan, (point_op){POINT_LINEAR_ABS, TYPE_U8, .a = {FLT_MAX}});
        mask = plan_current(plan);
        plan_resume(plan, image);
    }
    return mask;
}

static void lower_histogram(image_plan *plan, const stage_arg *args)
{
    plan_value mask = args[0].given ? mask_of(plan, args[0]) : (plan_value){0};
    emit_counts(plan, args[0].given ? &mask : NULL);
}

static bool reformat_histogram(const stage_arg *args, result_format *format)
{
    (void)args;
    format->type = TYPE_U32;
    format->tensor = "counts";
    return true;
}

const stage_def stage_histogram = {
    .name = "histogram",
    .summary = "count each channel's levels, as a 256x1 image of u32; it ends the pipeline",
    .reference = "NumPy's bincount",
    .tolerance = EXACT,
    .examples =
        WORDS("histogram", "ccrop=150x45|histogram=mask='synth:checker,size=150x45,channels=1'",
              "ccrop=33x70|histogram=mask='synth:checker,size=33x70,channels=1,dtype=f32'"),
    .args = {{"mask", "of the image's size: a pixel counts unless this is 0 there", ARG_FILE,
              .presence = OPTIONAL, .color = ROCCV_COLOR_GRAY}},
    .mode = TAKES_U8,
    .lower = lower_histogram,
    .reformat = reformat_histogram,
};
