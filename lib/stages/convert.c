/* Stages that change how pixels are held: their scale, type and layout. */
#include "lib/stages/stages.h"

/* i8 is u8 less 128, so a conversion that rescales begins by making it u8. */
static element_type without_sign(image_plan *plan)
{
    if (plan_shape(plan).type == TYPE_I8)
        emit_linear(plan, TYPE_U8, 1, -type_black(TYPE_I8));
    return plan_shape(plan).type;
}

static float unit_scale(element_type type)
{
    return (float)(1.0 / type_white(type));
}

static void lower_normalize(image_plan *plan, const stage_arg *args)
{
    point_op op = {POINT_NORMALIZE, TYPE_F32, .a = {unit_scale(without_sign(plan))}};
    for (int c = 0; c < MAX_CHANNELS; c++) {
        op.b[c] = (float)arg_item(args[NORMALIZE_MEAN], c);
        op.c[c] = (float)arg_item(args[NORMALIZE_STD], c);
    }
    emit_point(plan, op);
}

static bool reformat_normalize(const stage_arg *args, result_format *format)
{
    (void)args;
    format->type = TYPE_F32;
    format->normalised = true;
    return true;
}

const stage_def stage_normalize = {
    .name = "normalize",
    .summary = "scale to 0..1, subtract a mean and divide by a standard deviation; gives f32",
    .reference = "torchvision's to_dtype and normalize",
    .tolerance = "as for floats",
    .examples = WORDS("normalize", "normalize=0.5,0.25", "normalize=0.1:0.2:0.3:0,0.4:0.5:0.6:1"),
    .positional = 2,
    .args = {{"mean", "on the scale of 0..1", ARG_CHANNELS, ANY_NUMBER, .numbers = NUMBERS_DOUBLE,
              .fallback = {.list = (const double[]){0.485, 0.456, 0.406}, .count = 3}},
             {"std", "on the scale of 0..1", ARG_CHANNELS, ABOVE_ZERO, .numbers = NUMBERS_DOUBLE,
              .fallback = {.list = (const double[]){0.229, 0.224, 0.225}, .count = 3}}},
    .mode = TAKES_ANY_TYPE,
    .lower = lower_normalize,
    .reformat = reformat_normalize,
};

enum { CONVERT_TYPE, CONVERT_ALPHA, CONVERT_BETA };

/* From black and white in one type to black and white in another, as torchvision does it. */
static void rescale(image_plan *plan, element_type to)
{
    element_type from = without_sign(plan);
    if (type_is_float(to))
        emit_linear(plan, to, unit_scale(from), 0);
    else if (type_is_float(from))
        emit_point(plan, (point_op){POINT_QUANTIZE, to, .a = {quantize_scale(to)}});
    else /* a shift, by 8 bits or none */
        emit_point(plan, (point_op){POINT_QUANTIZE, to,
                                    .a = {ldexpf(1, 8 * (type_size(to) - type_size(from)))}});
}

/* An image's alpha channel only changes its type, whatever the factor and offset. */
static void scale_by(image_plan *plan, element_type to, float factor, float offset)
{
    image_shape from = plan_shape(plan);
    point_op op = {POINT_LINEAR, to, .a = {factor, factor, factor, factor},
                   .b = {offset, offset, offset, offset}};
    if (from.alpha) {
        op.a[3] =
            (type_white(to) - type_black(to)) / (type_white(from.type) - type_black(from.type));
        op.b[3] = type_black(to) - op.a[3] * type_black(from.type);
    }
    emit_point(plan, op);
}

static void lower_convert(image_plan *plan, const stage_arg *args)
{
    element_type to = (element_type)arg_int(args[CONVERT_TYPE]);
    if (args[CONVERT_ALPHA].given || args[CONVERT_BETA].given)
        scale_by(plan, to, args[CONVERT_ALPHA].given ? arg_float(args[CONVERT_ALPHA]) : 1,
                 arg_float(args[CONVERT_BETA]));
    else if (to != plan_shape(plan).type)
        rescale(plan, to);
}

static bool reformat_convert(const stage_arg *args, result_format *format)
{
    format->type = (element_type)arg_int(args[CONVERT_TYPE]);
    return true;
}

const stage_def stage_convert = {
    .name = "convert",
    .summary =
        "change the type, keeping black and white; or, given alpha or beta, alpha * x + beta",
    .reference = "torchvision's to_dtype",
    .tolerance = ONE_LEVEL,
    .examples = WORDS("convert=f32", "convert=u8", "convert=i8", "convert=u16", "convert=f16",
                      "convert=bf16", "convert=u8,alpha=1.5,beta=-20", "convert=f16,alpha=0.3",
                      "convert=i8,beta=-3.5"),
    .positional = 1,
    .args = {{"dtype", "the type of the result", ARG_CHOICE,
              .choices = WORDS("u8", "i8", "u16", "f16", "bf16", "f32"), .presence = REQUIRED},
             {"alpha", "the factor; 1 if only beta is given", ARG_NUMBER, ANY_NUMBER,
              .presence = OPTIONAL},
             {"beta", "the offset; 0 if only alpha is given", ARG_NUMBER, ANY_NUMBER,
              .presence = OPTIONAL}},
    .mode = TAKES_ANY_TYPE,
    .lower = lower_convert,
    .reformat = reformat_convert,
};

static void lower_layout(image_plan *plan, const stage_arg *args)
{
    if (plan_shape(plan).planar != (bool)arg_int(args[0]))
        emit_layout(plan, arg_int(args[0]));
}

static bool reformat_layout(const stage_arg *args, result_format *format)
{
    format->planar = arg_int(args[0]);
    return true;
}

const stage_def stage_layout = {
    .name = "layout",
    .summary = "interleave the channels, or put each in a plane of its own",
    .reference = "a transpose",
    .tolerance = EXACT,
    .examples = WORDS("layout=chw", "layout=hwc"),
    .positional = 1,
    .args = {{"order", "hwc is interleaved, chw planar", ARG_CHOICE, .choices = WORDS("hwc", "chw"),
              .presence = REQUIRED}},
    .mode = TAKES_ANY_TYPE,
    .lower = lower_layout,
    .reformat = reformat_layout,
};

static void lower_copy(image_plan *plan, const stage_arg *args)
{
    (void)plan;
    (void)args;
}

const stage_def stage_copy = {
    .name = "copy",
    .summary = "change no pixel; the file is still encoded anew, which in JPEG loses detail",
    .reference = "the input",
    .tolerance = EXACT,
    .examples = WORDS("copy"),
    .mode = TAKES_ANY_TYPE,
    .lower = lower_copy,
};
