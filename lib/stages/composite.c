/* Laying another image over the input. */
#include "lib/base/shape.h"
#include "lib/stages/stages.h"

enum { COMPOSITE_IMAGE, COMPOSITE_MASK, COMPOSITE_X, COMPOSITE_Y };

/* The part `rect` of a side image, in the type and the units of the current one. */
static plan_value part_to_match(image_plan *plan, plan_value side, image_rect rect)
{
    plan_value under = plan_current(plan);
    element_type from = plan_shape_of(plan, side).type, to = plan_shape(plan).type;
    float scale = plan_white(plan) / (type_white(from) - type_black(from));
    const side_image *file = plan_node_at(plan, side.node)->side;
    plan_resume(plan, side);
    emit_crop(plan, rect);
    if (file && file->profile && (plan->options->sides_to_srgb || file->holds_inks)) {
        image_shape shape = plan_shape(plan);
        shape.channels = file->holds_inks ? 3 : shape.channels;
        emit_to_srgb(plan, &(srgb_conversion){file->profile, shape});
    }
    if (from != to || scale != 1)
        emit_linear(plan, to, scale, -type_black(from) * scale);
    side = plan_current(plan);
    plan_resume(plan, under);
    return side;
}

static void check_sides(image_plan *plan, plan_value image, const plan_value *mask)
{
    image_shape over = plan_shape_of(plan, image);
    if (over.channels == 2)
        plan_reject(plan, "%s has 2 channels, not 1, 3 or 4", plan_side_path(plan, image));
    if (!mask)
        return;
    image_shape through = plan_shape_of(plan, *mask);
    if (through.channels != 1)
        plan_reject(plan, "the mask %s has %d channels, not 1", plan_side_path(plan, *mask),
                    through.channels);
    if (!shape_same_size(through, over))
        plan_reject(plan, "the mask %s is %dx%d, but %s is %dx%d", plan_side_path(plan, *mask),
                    through.width, through.height, plan_side_path(plan, image), over.width,
                    over.height);
}

static void lower_composite(image_plan *plan, const stage_arg *args)
{
    bool has_mask = args[COMPOSITE_MASK].given;
    plan_value image = plan_side_image(plan, args[COMPOSITE_IMAGE]);
    plan_value mask = has_mask ? plan_side_image(plan, args[COMPOSITE_MASK]) : image;
    check_sides(plan, image, has_mask ? &mask : NULL);

    image_shape under = plan_shape(plan);
    int x = arg_int(args[COMPOSITE_X]), y = arg_int(args[COMPOSITE_Y]);
    image_rect place = rect_overlap(rect_moved(image.window, x, y), shape_rect(under));
    if (rect_is_empty(place))
        return;
    image = part_to_match(plan, image, rect_moved(place, -x, -y));
    if (has_mask)
        mask = part_to_match(plan, mask, rect_moved(place, -x, -y));
    emit_overlay(plan, &image, has_mask ? &mask : NULL, place);
}

static bool reformat_composite(const stage_arg *args, result_format *format)
{
    (void)args;
    format->has_overlays = true;
    return false;
}

const stage_def stage_composite = {
    .name = "composite",
    .summary = "lay another image over this one, through a mask or its own alpha",
    .reference = "the formula",
    .tolerance = ONE_LEVEL,
    .examples =
        WORDS("composite='synth:gradient,size=480x270,channels=4',x=16,y=8",
              "composite='synth:noise,size=70x20',mask='synth:noise,size=70x20,channels=1',x=-3",
              "composite='synth:noise,size=90x9,channels=1,dtype=u16',"
              "mask='synth:noise,size=90x9,channels=1,dtype=f32',y=-4..4",
              "composite='synth:noise,size=33x40,channels=4,dtype=f32',"
              "mask='synth:gradient,size=33x40,channels=1',x=-20..20",
              "composite='synth:noise,size=5x3,dtype=i8',x=1,y=2"),
    .positional = 1,
    .args = {{"image", "what goes on top", ARG_FILE, .presence = REQUIRED},
             {"mask", "of the same size: white shows the top image, and black this one", ARG_FILE,
              .presence = OPTIONAL, .color = ROCCV_COLOR_GRAY},
             {"x", "where its left edge goes; what lies outside is cut off", ARG_NUMBER,
              WHOLE(-ROCCV_MAX_SIDE, ROCCV_MAX_SIDE)},
             {"y", "where its top edge goes", ARG_NUMBER, WHOLE(-ROCCV_MAX_SIDE, ROCCV_MAX_SIDE)}},
    .lower = lower_composite,
    .reformat = reformat_composite,
};
