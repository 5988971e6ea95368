/* Affine and perspective warps that are given by their parts, and not by a matrix. */
#include "lib/base/matrix.h"
#include "lib/stages/sampling.h"

static void emit_backward(image_plan *plan, const double row[6], const stage_arg *sampling)
{
    warp_transform transform = {
        .backward = {row[0], row[1], row[2], row[3], row[4], row[5], 0, 0, 1},
        plan_shape(plan).width,
        plan_shape(plan).height};
    emit_warp(plan, &transform, sampling_of(plan, sampling));
}

static void lower_shear(image_plan *plan, const stage_arg *args)
{
    bool are_slopes = arg_int(args[SHEAR_SLOPE]);
    double across = are_slopes ? args[SHEAR_X].number : tangent(args[SHEAR_X].number);
    double down = are_slopes ? args[SHEAR_Y].number : tangent(args[SHEAR_Y].number);
    stage_arg center = args[SHEAR_CENTER];
    double x = center.given ? arg_item(center, 0) : (plan_shape(plan).width - 1) / 2.0;
    double y = center.given ? arg_item(center, 1) : (plan_shape(plan).height - 1) / 2.0;
    emit_backward(
        plan, (double[]){1 + across * down, across, -across * (down * x + y), down, 1, -down * x},
        &args[SHEAR_FILTER]);
}

static arg_conflict check_shear(const stage_arg *args)
{
    if (arg_length(args[SHEAR_CENTER]) > 2)
        return (arg_conflict){"center must be X:Y", SHEAR_CENTER};
    if (!args[SHEAR_X].given && !args[SHEAR_Y].given)
        return (arg_conflict){"shear needs its x or y, as in shear=10"};
    return check_sampling(args, SHEAR_FILTER);
}

#define SHEAR_AMOUNT ARG_NUMBER, NUMBERS_DOUBLE, -89, 89

const stage_def stage_shear = {
    .name = "shear",
    .summary = "slant the image",
    .reference = "torchvision's affine; Pillow's transform with match=pillow",
    .tolerance = "that of its matrix in affine",
    .examples = WORDS("shear=10", "shear=-30..30,-30..30,filter=nearest,border=wrap",
                      "shear=y=0.3,slope=1,center=-0.5,filter=cubic,match=pillow,value=124"),
    .positional = 2,
    .args = {{"x", "in degrees; above 0, lower rows move left", SHEAR_AMOUNT},
             {"y", "likewise, columns on the right move up", SHEAR_AMOUNT},
             SWITCH_ARG("slope", "1 if they are tangents, and not degrees", 0),
             {"center", "X:Y of the pixel that stays put; the middle if not given", ARG_LIST,
              ANY_DOUBLE, .presence = OPTIONAL, .is_xy = true},
             SAMPLING_ARGS},
    .lower = lower_shear,
    .is_geometric = true,
    .check = check_shear,
};

static void lower_translate(image_plan *plan, const stage_arg *args)
{
    image_shape shape = plan_shape(plan);
    bool is_relative = arg_int(args[TRANSLATE_RELATIVE]);
    double x = args[TRANSLATE_X].number * (is_relative ? shape.width : 1);
    double y = args[TRANSLATE_Y].number * (is_relative ? shape.height : 1);
    if (x != rint(x) || y != rint(y) || fmax(fabs(x), fabs(y)) > ROCCV_MAX_SIDE)
        emit_backward(plan, (double[]){1, 0, -x, 0, 1, -y}, &args[TRANSLATE_FILTER]);
    else if (x != 0 || y != 0)
        emit_pad(plan, rect_moved(shape_rect(shape), (int)-x, (int)-y),
                 border_of(plan, &args[TRANSLATE_FILTER + SAMPLING_BORDER]));
}

static arg_conflict check_translate(const stage_arg *args)
{
    if (!args[TRANSLATE_X].given && !args[TRANSLATE_Y].given)
        return (arg_conflict){"translate needs its x or y, as in translate=16,-8"};
    return check_sampling(args, TRANSLATE_FILTER);
}

const stage_def stage_translate = {
    .name = "translate",
    .summary = "move the image within its frame",
    .reference = "torchvision's affine; Pillow's transform with match=pillow",
    .tolerance = "exact for whole pixels; otherwise that of its matrix in affine",
    .examples = WORDS("translate=16,-8",
                      "translate=-0.5..0.5,-0.5..0.5,relative=1,match=pillow,value=9:200:31",
                      "translate=y=2.5,filter=cubic,border=reflect"),
    .positional = 2,
    .args = {{"x", "pixels to the right", ARG_NUMBER, ANY_DOUBLE},
             {"y", "pixels down", ARG_NUMBER, ANY_DOUBLE},
             SWITCH_ARG("relative", "1 if they are shares of the width and height", 0),
             SAMPLING_ARGS},
    .lower = lower_translate,
    .is_geometric = true,
    .check = check_translate,
};

enum {
    RAFFINE_SIZE,
    RAFFINE_DEGREES,
    RAFFINE_TRANSLATE,
    RAFFINE_SCALE,
    RAFFINE_SHEAR,
    RAFFINE_PERSPECTIVE,
    RAFFINE_FILTER
};

static double draw_either_way(image_plan *plan, stage_arg most)
{
    return draw_between(plan, -arg_float(most), arg_float(most));
}

/* The order in which a list's items are evaluated is not fixed, so each draw is a statement. */
static void lower_raffine(image_plan *plan, const stage_arg *args)
{
    image_shape from = plan_shape(plan);
    stage_arg size =
        args[RAFFINE_SIZE].given ? args[RAFFINE_SIZE] : size_arg(from.width, from.height);
    double tilt[2], slope[2], center[2], sides[] = {arg_width(size), arg_height(size)};
    for (int axis = 0; axis < 2; axis++) {
        tilt[axis] = draw_either_way(plan, args[RAFFINE_PERSPECTIVE]);
        slope[axis] = tangent(draw_either_way(plan, args[RAFFINE_SHEAR]));
        center[axis] = (0.5 + draw_either_way(plan, args[RAFFINE_TRANSLATE])) * sides[axis];
    }
    double turn = draw_either_way(plan, args[RAFFINE_DEGREES]) / 180;
    double scale =
        draw_between(plan, arg_float(args[RAFFINE_SCALE]), (float)args[RAFFINE_SCALE].second);
    double sine = scale * portable_sinpi(turn), cosine = scale * portable_sinpi(turn + 0.5);

    double matrix[9] = {1, 0, -from.width / 2.0, 0, 1, -from.height / 2.0, 0, 0, 1};
    matrix_then(matrix, (double[]){1, 0, 0, 0, 1, 0, tilt[0], tilt[1], 1});
    matrix_then(matrix, (double[]){cosine, sine, 0, -sine, cosine, 0, 0, 0, 1});
    matrix_then(matrix, (double[]){1, slope[0], center[0], slope[1], 1, center[1], 0, 0, 1});
    bool is_flat = args[RAFFINE_PERSPECTIVE].number == 0;
    if (!matrix_invert((double[9]){0}, matrix))
        plan_reject(plan, "the matrix that was drawn flattens the image");
    plan_stage(plan, is_flat ? &stage_affine : &stage_perspective,
               STAGE_ARGS(list_arg(matrix, is_flat ? 6 : 9),
                          size_arg(arg_width(size), arg_height(size)),
                          PASS_SAMPLING(MATRIX_FILTER, &args[RAFFINE_FILTER])));
}

static arg_conflict check_raffine(const stage_arg *args)
{
    return check_sampling(args, RAFFINE_FILTER);
}

const stage_def stage_raffine = {
    .name = "raffine",
    .summary = "YOLO's random affine: tilt, turn, scale and shear about the centre, and then move",
    .reference = "Ultralytics' RandomPerspective",
    .tolerance = "within one level, given the same random parameters",
    .examples = WORDS("raffine=640,translate=0.1,scale=0.5..1.5,value=114",
                      "raffine=degrees=180,shear=10,perspective=0.001,filter=nearest"),
    .positional = 1,
    .args = {{"size", "of the result; the image's if not given", ARG_SIZE, WHOLE(1, ROCCV_MAX_SIDE),
              .presence = OPTIONAL},
             {"degrees", "the angle is drawn within this of 0", ARG_NUMBER, .min = 0, .max = 180},
             {"translate", "the middle moves by up to this share of each side", ARG_NUMBER,
              .min = 0, .max = 1},
             {"scale", "the factor, drawn uniformly", ARG_INTERVAL, ABOVE_ZERO, .fallback = {1, 1}},
             {"shear", "the two angles are drawn within this of 0", ARG_NUMBER, .min = 0,
              .max = 44},
             {"perspective", "likewise the two terms of depth, such as 0.0005", ARG_NUMBER,
              .min = 0, .max = 1},
             SAMPLING_ARGS},
    .mode = DRAWS_STAGES,
    .lower = lower_raffine,
    .is_geometric = true,
    .check = check_raffine,
};
