#include "lib/stages/operations.h"

static void plan_warp(image_plan *plan, policy_op op, double amount, const stage_arg *sampling)
{
    stage_arg none = {0}, given = number_arg(amount);
    bool is_down = op == OP_SHEAR_Y || op == OP_TRANSLATE_Y;
    if (op == OP_ROTATE)
        plan_stage(plan, &stage_rotate, STAGE_ARGS(given, PASS_SAMPLING(ROTATE_FILTER, sampling)));
    else if (op >= OP_TRANSLATE_X)
        plan_stage(plan, &stage_translate,
                   STAGE_ARGS(is_down ? none : given, is_down ? given : none,
                              PASS_SAMPLING(TRANSLATE_FILTER, sampling)));
    else
        plan_stage(plan, &stage_shear,
                   STAGE_ARGS(is_down ? none : given, is_down ? given : none, number_arg(1),
                              number_arg(-0.5), PASS_SAMPLING(SHEAR_FILTER, sampling)));
}

/* torchvision equalises other types as bytes. */
static void plan_equalize(image_plan *plan)
{
    element_type type = plan_shape(plan).type;
    if (type != TYPE_U8)
        plan_stage(plan, &stage_convert, STAGE_ARGS(number_arg(TYPE_U8)));
    plan_stage(plan, &stage_equalize, STAGE_ARGS([EQUALIZE_MATCH] = number_arg(EQUALIZE_PILLOW)));
    if (type != TYPE_U8)
        plan_stage(plan, &stage_convert, STAGE_ARGS(number_arg(type)));
}

/* `level` is of u8. */
static stage_arg level_arg(const image_plan *plan, double level, bool is_difference)
{
    element_type type = plan_shape(plan).type;
    double black = type_black(type), scaled = level * (type_white(type) - black) / UINT8_MAX;
    return number_arg((float)(is_difference ? scaled : scaled + black));
}

void plan_operation(image_plan *plan, policy_op op, double amount, const stage_arg *sampling)
{
    static const stage_def *const plain[OP_COUNT] = {
        [OP_BRIGHTNESS] = &stage_brightness, [OP_COLOR] = &stage_saturation,
        [OP_CONTRAST] = &stage_contrast,     [OP_SHARPNESS] = &stage_sharpness,
        [OP_POSTERIZE] = &stage_posterize,   [OP_AUTOCONTRAST] = &stage_autocontrast,
        [OP_INVERT] = &stage_invert};
    if (plain[op])
        plan_stage(plan, plain[op], STAGE_ARGS(number_arg((float)amount)));
    else if (op == OP_SOLARIZE)
        plan_stage(plan, &stage_solarize, STAGE_ARGS(level_arg(plan, amount, false)));
    else if (op == OP_SOLARIZE_ADD)
        plan_stage(plan, &stage_solarize,
                   STAGE_ARGS(level_arg(plan, 128, false), level_arg(plan, amount, true)));
    else if (op == OP_EQUALIZE)
        plan_equalize(plan);
    else if (op != OP_IDENTITY)
        plan_warp(plan, op, amount, sampling);
}

/* As torch.linspace has it, which counts from the nearer end: a translation is truncated, and a
 * level compared, so the last bit shows. */
static float binned(float first, float last, int bin, int bins)
{
    float step = (last - first) / (float)(bins - 1);
    return bin < bins / 2 ? fmaf(step, (float)bin, first)
                          : fmaf(-step, (float)(bins - 1 - bin), last);
}

/* So that a replay has 0.09, and not 0.09000000357627869. */
static double tidied(double amount)
{
    return rint(amount * 1e6) / 1e6;
}

static double amount_of(image_shape shape, const policy_space *space, policy_op op, int bin,
                        int sign)
{
    int side = op == OP_TRANSLATE_X ? shape.width : shape.height;
    switch (op) {
    case OP_SHEAR_X:
    case OP_SHEAR_Y: return tidied(sign * (double)binned(0, space->shear, bin, space->bins));
    case OP_TRANSLATE_X:
    case OP_TRANSLATE_Y:
        return sign *
               (int)binned(0, (float)(space->pixels + space->share * side), bin, space->bins);
    case OP_ROTATE: return tidied(sign * (double)binned(0, space->degrees, bin, space->bins));
    case OP_POSTERIZE:
        return rintf((float)space->most_bits -
                     (float)bin /
                         (float)((space->bins - 1.0) / (space->most_bits - space->fewest_bits)));
    case OP_SOLARIZE: return UINT8_MAX * (double)binned(1, 0, bin, space->bins);
    default: return 1 + sign * (double)binned(0, space->enhancement, bin, space->bins);
    }
}

void plan_binned_operation(image_plan *plan, const policy_space *space, policy_op op, int bin,
                           const stage_arg *sampling)
{
    int sign = draw_below(plan, 2) ? 1 : -1;
    plan_operation(plan, op, amount_of(plan_shape(plan), space, op, bin, sign) + 0.0, sampling);
}
