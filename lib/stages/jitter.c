/* Brightness, contrast, saturation and hue, singly or drawn together. */
#include "lib/stages/stages.h"

static point_op adjustment(const image_plan *plan, point_code code, stage_arg factor)
{
    return (point_op){code, plan_shape(plan).type, SKIP_FOURTH_CHANNEL, .a = {arg_float(factor)}};
}

static void lower_brightness(image_plan *plan, const stage_arg *args)
{
    emit_point(plan, adjustment(plan, POINT_BRIGHTNESS, args[0]));
}

const stage_def stage_brightness = {
    .name = "brightness",
    .summary = "scale the colours",
    .reference = "torchvision's adjust_brightness",
    .tolerance = EXACT,
    .examples = WORDS("brightness=1.2", "brightness=0..3"),
    .positional = 1,
    .args = {{"factor", "0 is black, 1 no change", ARG_NUMBER, FROM_ZERO, .presence = REQUIRED}},
    .lower = lower_brightness,
};

static void lower_contrast(image_plan *plan, const stage_arg *args)
{
    image_shape shape = plan_shape(plan);
    /* Floats are summed as integers, in units fine enough to lose nothing that matters. */
    float units = shape.type == TYPE_U8 ? 1 : 0x1p22f / plan_white(plan);
    point_op op = adjustment(plan, POINT_CONTRAST, args[0]);
    op.b[0] = (float)shape.width;
    op.b[1] = (float)shape.height;
    op.b[2] = units;
    emit_point_with(plan, op, emit_luma_sum(plan, units));
}

const stage_def stage_contrast = {
    .name = "contrast",
    .summary = "scale the distance from the mean grey",
    .reference = "torchvision's adjust_contrast",
    .tolerance = ONE_LEVEL,
    .examples = WORDS("contrast=1.2", "contrast=0..3"),
    .positional = 1,
    .args = {{"factor", "0 is flat grey, 1 no change", ARG_NUMBER, FROM_ZERO,
              .presence = REQUIRED}},
    .lower = lower_contrast,
};

static void lower_saturation(image_plan *plan, const stage_arg *args)
{
    if (plan_shape(plan).channels > 1)
        emit_point(plan, adjustment(plan, POINT_SATURATION, args[0]));
}

const stage_def stage_saturation = {
    .name = "saturation",
    .summary = "scale each pixel's distance from its own grey",
    .reference = "torchvision's adjust_saturation",
    .tolerance = ONE_LEVEL,
    .examples = WORDS("saturation=1.2", "saturation=0..3"),
    .positional = 1,
    .args = {{"factor", "0 is grey, 1 no change", ARG_NUMBER, FROM_ZERO, .presence = REQUIRED}},
    .lower = lower_saturation,
};

static void lower_hue(image_plan *plan, const stage_arg *args)
{
    if (plan_shape(plan).channels > 1)
        emit_point(plan, adjustment(plan, POINT_HUE, args[0]));
}

const stage_def stage_hue = {
    .name = "hue",
    .summary = "turn the colours around the colour circle",
    .reference = "torchvision's adjust_hue",
    .tolerance = ONE_LEVEL,
    .examples = WORDS("hue=0.1", "hue=-0.5..0.5"),
    .positional = 1,
    .args = {{"factor", "the fraction of a turn", ARG_NUMBER, .min = -0.5, .max = 0.5,
              .presence = REQUIRED}},
    .lower = lower_hue,
};

enum { HSV_HUE, HSV_SATURATION, HSV_VALUE, HSV_ADD };
enum { HUES = 180 };

static void emit_on_channel(image_plan *plan, int channel, point_op op)
{
    op.type = TYPE_U8;
    op.skip_channel = (uint8_t) ~(1u << channel);
    emit_point(plan, op);
}

/* A grey has no hue, so its saturation stays 0. */
static void change_channel(image_plan *plan, int channel, const stage_arg *args, int index)
{
    float amount = arg_float(args[index]);
    if (args[index].given && !arg_int(args[HSV_ADD]))
        emit_on_channel(plan, channel, (point_op){POINT_BRIGHTNESS, .a = {amount}});
    else if (args[index].given)
        emit_on_channel(plan, channel,
                        (point_op){POINT_THRESHOLD, .threshold = {index == HSV_SATURATION ? 0 : -1,
                                                                  1, floorf(amount)}});
}

static void lower_hsv(image_plan *plan, const stage_arg *args)
{
    if (plan_shape(plan).channels == 1) {
        change_channel(plan, 0, args, HSV_VALUE);
        return;
    }
    /* In floats, as the argument is, so that a tenth is 18 steps and no more. */
    float turn = (float)floor_mod((int)floorf(arg_float(args[HSV_HUE]) * HUES), HUES);
    emit_point(plan, (point_op){POINT_TO_HSV, TYPE_U8});
    emit_on_channel(
        plan, 0,
        (point_op){POINT_THRESHOLD, .threshold = {HUES - 1 - turn, 1, turn - HUES, 1, turn}});
    change_channel(plan, 1, args, HSV_SATURATION);
    change_channel(plan, 2, args, HSV_VALUE);
    emit_point(plan, (point_op){POINT_FROM_HSV, TYPE_U8});
}

const stage_def stage_hsv = {
    .name = "hsv",
    .summary = "change hue, saturation and value, in OpenCV's HSV",
    .reference = "Ultralytics' RandomHSV; Albumentations' HueSaturationValue with add=1",
    .tolerance = ONE_LEVEL,
    .examples = WORDS("hsv=-0.015..0.015,0.3..1.7,0.6..1.4", "hsv=-0.5..0.5,-90..90,-90..90,add=1"),
    .positional = 3,
    .args = {{"hue", "the fraction of a turn", ARG_NUMBER, .min = -1, .max = 1},
             {"saturation", "its factor", ARG_NUMBER, ANY_NUMBER, .presence = OPTIONAL},
             {"value", "its factor", ARG_NUMBER, ANY_NUMBER, .presence = OPTIONAL},
             SWITCH_ARG("add", "1 if those two are levels to add", 0)},
    .mode = TAKES_U8,
    .lower = lower_hsv,
};

enum { BC_BRIGHTNESS, BC_CONTRAST, BC_SATURATION, BC_HUE, BC_COUNT };

static void lower_bc(image_plan *plan, const stage_arg *args)
{
    static const stage_def *const stages[BC_COUNT] = {&stage_brightness, &stage_contrast,
                                                      &stage_saturation, &stage_hue};
    float factors[BC_COUNT];
    int order[BC_COUNT] = {0};
    for (int i = 0; i < BC_COUNT; i++) {
        float strength = arg_float(args[i]);
        factors[i] = i == BC_HUE ? draw_between(plan, -strength, strength)
                                 : draw_between(plan, fmaxf(1 - strength, 0), 1 + strength);
        int place = draw_below(plan, i + 1);
        order[i] = order[place];
        order[place] = i;
    }
    for (int i = 0; i < BC_COUNT; i++)
        if (args[order[i]].number > 0)
            plan_stage(plan, stages[order[i]], STAGE_ARGS(number_arg(factors[order[i]])));
}

const stage_def stage_bc = {
    .name = "bc",
    .summary = "colour jitter: random brightness, contrast, saturation and hue, in random order",
    .reference = "torchvision's ColorJitter",
    .tolerance = "within one level, given the same random parameters",
    .examples = WORDS("bc=0.2,0.2", "bc=0.8,0.8,0.8,0.2"),
    .positional = BC_COUNT,
    .args = {{"brightness", "the factor is drawn within this of 1", ARG_NUMBER, FROM_ZERO},
             {"contrast", "the factor is drawn within this of 1", ARG_NUMBER, FROM_ZERO},
             {"saturation", "the factor is drawn within this of 1", ARG_NUMBER, FROM_ZERO},
             {"hue", "the turn is drawn within this of 0", ARG_NUMBER, .min = 0, .max = 0.5}},
    .mode = DRAWS_STAGES,
    .lower = lower_bc,
};
