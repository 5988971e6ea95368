/* Filling in what a mask marks, from the pixels around it. */
#include "lib/stages/stages.h"

enum { INPAINT_MASK, INPAINT_RADIUS, INPAINT_METHOD };

static void lower_inpaint(image_plan *plan, const stage_arg *args)
{
    bool planar = plan_shape(plan).planar;
    plan_value mask = plan_side_mask(plan, args[INPAINT_MASK]);
    emit_interleaved(plan);
    emit_inpaint(plan, mask,
                 (inpaint_params){(inpaint_method)arg_int(args[INPAINT_METHOD]),
                                  arg_int(args[INPAINT_RADIUS])});
    if (planar)
        emit_layout(plan, true);
}

const stage_def stage_inpaint = {
    .name = "inpaint",
    .summary = "fill in the pixels that a mask marks, from those around them",
    .reference = "OpenCV's inpaint",
    .tolerance = "exact against PyPI's build; other builds can be a few levels away",
    .examples = WORDS("ccrop=96x64|inpaint='synth:checker,size=96x64,channels=1'",
                      "ccrop=21x40|inpaint='synth:checker,size=21x40,channels=1,dtype=f32',radius="
                      "1..5,method=ns"),
    .positional = 2,
    .args = {{"mask", "of the image's size: a pixel is filled in unless this is 0 there", ARG_FILE,
              .presence = REQUIRED, .color = ROCCV_COLOR_GRAY},
             {"radius", "how far away the pixels that fill one may be", ARG_NUMBER, WHOLE(1, 100),
              .fallback.number = 3},
             {"method", "Telea's, or the one named after Navier and Stokes", ARG_CHOICE,
              .choices = WORDS("telea", "ns")}},
    .mode = TAKES_U8,
    .lower = lower_inpaint,
};
