/* Counting the levels of an image, or of the part that a mask picks. */
#include "lib/stages/stages.h"

static void lower_histogram(image_plan *plan, const stage_arg *args)
{
    plan_value mask = args[0].given ? plan_side_mask(plan, args[0]) : (plan_value){0};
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
