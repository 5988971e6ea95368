/* Stages that send each channel through a simple curve. */
#include "lib/stages/stages.h"

static point_op on_levels(const image_plan *plan, point_code code)
{
    return (point_op){code, plan_shape(plan).type, skip_alpha(plan)};
}

enum { GAMMA_EXPONENT, GAMMA_GAIN };

static void lower_gamma(image_plan *plan, const stage_arg *args)
{
    point_op op = on_levels(plan, POINT_POWER);
    float exponent = arg_float(args[GAMMA_EXPONENT]), gain = arg_float(args[GAMMA_GAIN]);
    float white = plan_white(plan), top = op.type == TYPE_U8 ? quantize_scale(TYPE_U8) : white;
    /* torchvision clamps floats only where there is a gain. */
    op.power = (power_curve){.toe_offset = exponent == 0 ? gain * top : 0,
                             .scale = 1 / white,
                             .exponent = exponent,
                             .gain = gain * top,
                             .most = gain == 1 && op.type == TYPE_F32 ? INFINITY : white};
    emit_point(plan, op);
}

const stage_def stage_gamma = {
    .name = "gamma",
    .summary = "gain * x^gamma, on the scale of 0..1",
    .reference = "torchvision's adjust_gamma",
    .tolerance = ONE_LEVEL,
    .examples = WORDS("gamma=2.2", "gamma=0..3,gain=0.5..2"),
    .positional = 1,
    .args = {{"gamma", "above 1 darkens, below 1 lightens", ARG_NUMBER, FROM_ZERO,
              .presence = REQUIRED},
             {"gain", "the factor", ARG_NUMBER, FROM_ZERO, .fallback.number = 1}},
    .lower = lower_gamma,
};

static void lower_invert(image_plan *plan, const stage_arg *args)
{
    (void)args;
    point_op op = on_levels(plan, POINT_LINEAR);
    for (int c = 0; c < MAX_CHANNELS; c++) {
        op.a[c] = -1;
        op.b[c] = plan_white(plan);
    }
    emit_point(plan, op);
}

const stage_def stage_invert = {
    .name = "invert",
    .summary = "make the negative",
    .reference = "torchvision's invert",
    .tolerance = EXACT,
    .examples = WORDS("invert"),
    .lower = lower_invert,
};

static void lower_posterize(image_plan *plan, const stage_arg *args)
{
    point_op op = on_levels(plan, POINT_POSTERIZE);
    float levels = (float)(1 << arg_int(args[0]));
    float range = plan_white(plan) + (type_is_float(plan->stage_type) ? 0.0f : 1.0f);
    op.a[0] = levels / range;
    op.a[1] = levels - 1;
    op.a[2] = range / levels;
    emit_point(plan, op);
}

const stage_def stage_posterize = {
    .name = "posterize",
    .summary = "keep only the highest bits of each level",
    .reference = "torchvision's posterize",
    .tolerance = EXACT,
    .examples = WORDS("posterize=4", "posterize=0..8"),
    .positional = 1,
    .args = {{"bits", "how many to keep", ARG_NUMBER, WHOLE(0, 8), .presence = REQUIRED}},
    .lower = lower_posterize,
};

/* A level from an argument, as the current image holds it. Unlike a pixel, it is not rounded. */
static float level_of(const image_plan *plan, stage_arg level)
{
    return arg_float(level) - type_black(plan->stage_type);
}

static void lower_solarize(image_plan *plan, const stage_arg *args)
{
    point_op op = on_levels(plan, POINT_THRESHOLD);
    op.threshold =
        (threshold_rule){nextafterf(level_of(plan, args[0]), -INFINITY), .slope_above = -1,
                         .offset_above = plan_white(plan), .slope_below = 1};
    if (args[1].given)
        op.threshold = (threshold_rule){op.threshold.level, .slope_above = 1, .slope_below = 1,
                                        .offset_below = arg_float(args[1])};
    emit_point(plan, op);
}

const stage_def stage_solarize = {
    .name = "solarize",
    .summary = "invert the levels from a threshold up",
    .reference = "torchvision's solarize",
    .tolerance = EXACT,
    .examples = WORDS("solarize=128", "solarize=0..1", "solarize=128,add=-9..200"),
    .positional = 1,
    .args = {{"threshold", "the lowest level to invert, in the image's own units", ARG_NUMBER,
              ANY_NUMBER, .presence = REQUIRED},
             {"add", "invert nothing, but add this to the levels below the threshold, as timm does",
              ARG_NUMBER, ANY_NUMBER, .presence = OPTIONAL}},
    .lower = lower_solarize,
};

static void lower_autocontrast(image_plan *plan, const stage_arg *args)
{
    (void)args;
    emit_point_with(plan, on_levels(plan, POINT_STRETCH), emit_range(plan));
}

const stage_def stage_autocontrast = {
    .name = "autocontrast",
    .summary = "stretch each channel from its least and greatest levels to black and white",
    .reference = "torchvision's autocontrast",
    .tolerance = ONE_LEVEL,
    .examples = WORDS("autocontrast"),
    .lower = lower_autocontrast,
};

enum { THRESHOLD_LEVEL, THRESHOLD_TYPE, THRESHOLD_MAX };

static void lower_threshold(image_plan *plan, const stage_arg *args)
{
    stage_arg level = args[THRESHOLD_LEVEL], max = args[THRESHOLD_MAX];
    threshold_type type = (threshold_type)arg_int(args[THRESHOLD_TYPE]);
    float on = max.given ? plan_pixel_value(plan, max.number) : plan_white(plan);
    if (!level.is_word) {
        point_op op = on_levels(plan, POINT_THRESHOLD);
        float at = level_of(plan, level);
        op.threshold =
            threshold_rule_for(type, type_is_float(plan->stage_type) ? at : floorf(at), on);
        emit_point(plan, op);
    } else if (plan->stage_type == TYPE_U8) {
        emit_gray(plan);
        threshold_params search = {(level_method)arg_int(level), type, on};
        emit_point_with(plan, on_levels(plan, POINT_LOOK_UP), emit_threshold_curve(plan, search));
    } else {
        plan_reject(plan,
                    "otsu and triangle take u8, not %s; put convert=u8 before it, or "
                    "autocontrast|convert=u8 if the image is dim",
                    roccv_type_names[plan->stage_type]);
    }
}

static bool reformat_threshold(const stage_arg *args, result_format *format)
{
    format->thresholded |= arg_int(args[THRESHOLD_TYPE]) <= THRESHOLD_BINARY_INVERSE;
    format->drops_alpha |= args[THRESHOLD_LEVEL].is_word;
    format->channels = args[THRESHOLD_LEVEL].is_word ? 1 : format->channels;
    return args[THRESHOLD_LEVEL].is_word;
}

const stage_def stage_threshold = {
    .name = "threshold",
    .summary =
        "set the pixels that are above a level; for otsu and triangle, colour turns grey first",
    .reference = "OpenCV's threshold",
    .tolerance = EXACT,
    .examples = WORDS("threshold=127", "threshold=otsu", "threshold=triangle,type=trunc",
                      "threshold=0.5,type=binary_inv,max=0.75", "threshold=0..200,type=tozero"),
    .positional = 1,
    .args = {{"level", "in the image's own units, or how to find it in a histogram of u8",
              ARG_NUMBER, ANY_NUMBER, .choices = WORDS("otsu", "triangle"), .presence = REQUIRED},
             {"type", "what becomes of the pixels, as in OpenCV", ARG_CHOICE,
              .choices = WORDS("binary", "binary_inv", "trunc", "tozero", "tozero_inv")},
             {"max", "the value of a pixel that is set; white unless given", ARG_NUMBER, ANY_NUMBER,
              .presence = OPTIONAL}},
    .lower = lower_threshold,
    .reformat = reformat_threshold,
};
