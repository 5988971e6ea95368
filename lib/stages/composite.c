/* Laying another image over the input. */
#include "lib/base/shape.h"
#include "lib/stages/stages.h"

enum {
    COMPOSITE_IMAGE,
    COMPOSITE_MASK,
    COMPOSITE_X,
    COMPOSITE_Y,
    COMPOSITE_ALIGN,
    COMPOSITE_WIDTH,
    COMPOSITE_OPACITY
};
enum { AT_START, AT_MIDDLE, AT_END, PLACES_ALONG };

/* The part `rect` of a side image at the size of `whole`, in the type and the units of the current
 * one. */
static plan_value part_to_match(image_plan *plan, plan_value side, image_rect whole,
                                image_rect rect)
{
    plan_value under = plan_current(plan);
    element_type from = plan_shape_of(plan, side).type, to = plan_shape(plan).type;
    float scale = plan_white(plan) / (type_white(from) - type_black(from));
    const side_image *file = plan_node_at(plan, side.node)->side;
    plan_resume(plan, side);
    if (file && file->profile && (plan->options->sides_to_srgb || file->holds_inks)) {
        image_shape shape = plan_shape(plan);
        shape.channels = file->holds_inks ? 3 : shape.channels;
        emit_to_srgb(plan, &(srgb_conversion){file->profile, shape});
    }
    if (from != to || scale != 1)
        emit_linear(plan, to, scale, -type_black(from) * scale);
    emit_resize(plan, whole.width, whole.height, true);
    emit_crop(plan, rect);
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

/* Of a mask, or else of the image's alpha, or else of white. */
static plan_value fainter_mask(image_plan *plan, plan_value of, bool is_mask, float opacity)
{
    plan_value under = plan_current(plan);
    image_shape shape = plan_shape_of(plan, of);
    plan_resume(plan, of);
    if (!is_mask)
        emit_select(plan, (int[]){shape.channels == 4 ? 3 : SELECT_WHITE}, 1);
    emit_linear(plan, shape.type, opacity, 0);
    of = plan_current(plan);
    plan_resume(plan, under);
    return of;
}

static int offset_along(int place, int room, int margin)
{
    return place == AT_START ? margin : place == AT_END ? room - margin : room / 2 + margin;
}

static image_rect place_over(image_shape under, image_rect over, const stage_arg *args)
{
    stage_arg given = args[COMPOSITE_WIDTH];
    if (given.given) {
        double width = given.unit == UNIT_PERCENT ? under.width * given.number / 100 : given.number;
        width = fmin(fmax(floor(width + 0.5), 1), ROCCV_MAX_SIDE + 1);
        over.height =
            (int)fmin(fmax(width * over.height / over.width + 0.5, 1), ROCCV_MAX_SIDE + 1);
        over.width = (int)width;
    }
    int align = arg_int(args[COMPOSITE_ALIGN]);
    over.x =
        offset_along(align % PLACES_ALONG, under.width - over.width, arg_int(args[COMPOSITE_X]));
    over.y =
        offset_along(align / PLACES_ALONG, under.height - over.height, arg_int(args[COMPOSITE_Y]));
    return over;
}

static void lower_composite(image_plan *plan, const stage_arg *args)
{
    bool has_mask = args[COMPOSITE_MASK].given, is_faint = args[COMPOSITE_OPACITY].number < 1;
    plan_value image = plan_side_image(plan, args[COMPOSITE_IMAGE]);
    plan_value mask = has_mask ? plan_side_image(plan, args[COMPOSITE_MASK]) : image;
    check_sides(plan, image, has_mask ? &mask : NULL);

    image_rect whole = place_over(plan_shape(plan), image.window, args);
    image_rect place = rect_overlap(whole, shape_rect(plan_shape(plan)));
    if (rect_is_empty(place))
        return;
    image_rect part = rect_moved(place, -whole.x, -whole.y);
    image = part_to_match(plan, image, whole, part);
    mask = has_mask ? part_to_match(plan, mask, whole, part) : image;
    if (is_faint)
        mask = fainter_mask(plan, mask, has_mask, arg_float(args[COMPOSITE_OPACITY]));
    emit_overlay(plan, &image, has_mask || is_faint ? &mask : NULL, place);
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
    .examples = WORDS(
        "composite='synth:gradient,size=480x270,channels=4',x=16,y=8",
        "composite='synth:noise,size=70x20',mask='synth:noise,size=70x20,channels=1',x=-3",
        "composite='synth:noise,size=90x9,channels=1,dtype=u16',"
        "mask='synth:noise,size=90x9,channels=1,dtype=f32',y=-4..4",
        "composite='synth:noise,size=33x40,channels=4,dtype=f32',"
        "mask='synth:gradient,size=33x40,channels=1',x=-20..20",
        "composite='synth:noise,size=5x3,dtype=i8',x=1,y=2",
        "composite='synth:noise,size=50x30,channels=4',align=bottomright,x=2,width=40%,opacity=0.4",
        "composite='synth:noise,size=9x5',align=center,width=30,opacity=0.7"),
    .positional = 1,
    .args = {{"image", "what goes on top", ARG_FILE, .presence = REQUIRED},
             {"mask", "of the same size: white shows the top image, and black this one", ARG_FILE,
              .presence = OPTIONAL, .color = ROCCV_COLOR_GRAY},
             {"x", "its distance from the side that it is aligned to; what lies outside is cut off",
              ARG_NUMBER, WHOLE(-ROCCV_MAX_SIDE, ROCCV_MAX_SIDE)},
             {"y", "likewise, from the top or the bottom", ARG_NUMBER,
              WHOLE(-ROCCV_MAX_SIDE, ROCCV_MAX_SIDE)},
             {"align", "the corner, side or centre that it goes to", ARG_CHOICE,
              .choices = WORDS("topleft", "top", "topright", "left", "center", "right",
                               "bottomleft", "bottom", "bottomright")},
             {"width", "to scale it to, in pixels or as a share of this image's", ARG_NUMBER,
              WHOLE(1, ROCCV_MAX_SIDE), .presence = OPTIONAL, .is_relative = true},
             {"opacity", "multiplies its mask or alpha", ARG_NUMBER, .max = 1,
              .fallback.number = 1}},
    .lower = lower_composite,
    .reformat = reformat_composite,
};
