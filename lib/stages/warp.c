/* Stages that move every pixel by a matrix. */

#include "lib/base/matrix.h"
#include "lib/stages/sampling.h"

static void emit_quarter_turns(image_plan *plan, int turns)
{
    if (turns % 2)
        emit_transpose(plan);
    if (turns > 0)
        emit_flip(plan, turns >= 2, turns <= 2);
}

/* The side of the box around a turned image. A sliver that is only rounding adds no pixel.
 * torchvision and Pillow move each edge by whole pixels. */
static int expanded_side(double along, int side, double across, int other_side, stage_arg expand)
{
    double length = fabs(along) * side + fabs(across) * other_side - 1e-6;
    return expand.is_word ? side + 2 * (int)ceil((length - side) / 2) : (int)ceil(length);
}

static bool expands(stage_arg expand)
{
    return expand.is_word || expand.number != 0;
}

static void lower_rotate(image_plan *plan, const stage_arg *args)
{
    image_shape shape = plan_shape(plan);
    stage_arg center = args[ROTATE_CENTER], shift = args[ROTATE_SHIFT];
    stage_arg growth = args[ROTATE_EXPAND];
    bool expand = expands(growth);
    double degrees = fmod(args[ROTATE_DEGREES].number, 360);
    bool fits = expand || shape.width == shape.height || fmod(degrees, 180) == 0;
    if (fmod(degrees, 90) == 0 && fits && !center.given && !shift.given) {
        emit_quarter_turns(plan, floor_mod((int)degrees / 90, 4));
        return;
    }

    double sine = portable_sinpi(degrees / 180), cosine = portable_sinpi(degrees / 180 + 0.5);
    int width =
        expand ? expanded_side(cosine, shape.width, sine, shape.height, growth) : shape.width;
    int height =
        expand ? expanded_side(cosine, shape.height, sine, shape.width, growth) : shape.height;
    double x = center.given ? arg_item(center, 0) : (shape.width - 1) / 2.0;
    double y = center.given ? arg_item(center, 1) : (shape.height - 1) / 2.0;
    double to_x = x + (width - shape.width) / 2.0 + arg_item(shift, 0);
    double to_y = y + (height - shape.height) / 2.0 + arg_item(shift, 1);
    warp_transform transform = {{cosine, sine, to_x - cosine * x - sine * y, -sine, cosine,
                                 to_y + sine * x - cosine * y, 0, 0, 1},
                                .width = width,
                                .height = height};
    matrix_invert(transform.backward, transform.forward);
    emit_warp(plan, &transform, sampling_of(plan, &args[ROTATE_FILTER]));
}

static arg_conflict check_rotate(const stage_arg *args)
{
    if (arg_length(args[ROTATE_CENTER]) > 2)
        return (arg_conflict){"center must be X:Y", ROTATE_CENTER};
    if (arg_length(args[ROTATE_SHIFT]) > 2)
        return (arg_conflict){"shift must be X:Y", ROTATE_SHIFT};
    if (args[ROTATE_CENTER].given && expands(args[ROTATE_EXPAND]))
        return (arg_conflict){"with expand=1 the result is the same about any center",
                              ROTATE_CENTER};
    return check_sampling(args, ROTATE_FILTER);
}

const stage_def stage_rotate = {
    .name = "rotate",
    .summary = "turn the image counter-clockwise",
    .reference = "OpenCV's getRotationMatrix2D and warpAffine",
    .tolerance = ONE_LEVEL,
    .examples =
        WORDS("rotate=30", "rotate=-180..180,expand=1,filter=nearest,value=255",
              "rotate=-10..10,filter=cubic,border=reflect101", "rotate=90,expand=1", "rotate=-90",
              "rotate=-40..40,filter=linear or cubic,match=pillow,value=9:200:31",
              "rotate=-180..180,expand=tv", "rotate=200,center=20:7.5,shift=3:-2,border=wrap"),
    .positional = 1,
    .args = {{"degrees", "the angle", ARG_NUMBER, ANY_DOUBLE, .presence = REQUIRED},
             {"expand",
              "1 makes the result large enough for the whole image; tv gives it torchvision's size",
              ARG_NUMBER, WHOLE(0, 1), .choices = WORDS("tv")},
             {"center", "X:Y of the pixel that stays put; the middle if not given", ARG_LIST,
              ANY_DOUBLE, .presence = OPTIONAL, .is_xy = true},
             {"shift", "X:Y to move by after turning", ARG_LIST, ANY_DOUBLE, .is_xy = true},
             SAMPLING_ARGS},
    .lower = lower_rotate,
    .is_geometric = true,
    .check = check_rotate,
};

static void lower_rot90(image_plan *plan, const stage_arg *args)
{
    emit_quarter_turns(plan, floor_mod(arg_int(args[0]), 4));
}

const stage_def stage_rot90 = {
    .name = "rot90",
    .summary = "turn the image counter-clockwise by quarters, with nothing lost",
    .reference = "NumPy's rot90",
    .tolerance = EXACT,
    .examples = WORDS("rot90", "rot90=-1..2"),
    .positional = 1,
    .args = {{"turns", "how many quarters", ARG_NUMBER, WHOLE(-4, 4), .fallback.number = 1}},
    .mode = TAKES_ANY_TYPE,
    .lower = lower_rot90,
    .is_geometric = true,
};

/* Fills in the matrices, or returns false if they are singular. */
static bool read_matrix(warp_transform *transform, const stage_arg *args)
{
    bool inverse = arg_int(args[MATRIX_INVERSE]);
    double *given = inverse ? transform->backward : transform->forward;
    for (int i = 0; i < 9; i++)
        given[i] = i < arg_length(args[MATRIX_VALUES]) ? arg_item(args[MATRIX_VALUES], i) : i == 8;
    return matrix_invert(inverse ? transform->forward : transform->backward, given);
}

static void lower_matrix(image_plan *plan, const stage_arg *args)
{
    stage_arg size = args[MATRIX_SIZE];
    warp_transform transform = {.width = size.given ? arg_width(size) : plan_shape(plan).width,
                                .height = size.given ? arg_height(size) : plan_shape(plan).height};
    read_matrix(&transform, args);
    emit_warp(plan, &transform, sampling_of(plan, &args[MATRIX_FILTER]));
}

static arg_conflict check_matrix(const stage_arg *args, int count, const char *wanted)
{
    if (arg_length(args[MATRIX_VALUES]) != count)
        return (arg_conflict){wanted, MATRIX_VALUES};
    if (!read_matrix(&(warp_transform){0}, args))
        return (arg_conflict){"the matrix is singular: it flattens the image to a line or a point",
                              MATRIX_VALUES};
    return check_sampling(args, MATRIX_FILTER);
}

static arg_conflict check_affine(const stage_arg *args)
{
    return check_matrix(args, 6, "the matrix needs 6 numbers: 2 rows of 3, such as 1:0:0:0:1:0");
}

static arg_conflict check_perspective(const stage_arg *args)
{
    return check_matrix(args, 9,
                        "the matrix needs 9 numbers: 3 rows of 3, such as 1:0:0:0:1:0:0:0:1");
}

#define MATRIX_STAGE(help)                                                                   \
    .positional = 1, .lower = lower_matrix, .is_geometric = true,                            \
    .args = {{"matrix", help, ARG_LIST, ANY_DOUBLE, .presence = REQUIRED},                   \
             {"size", "of the result; the image's if not given", ARG_SIZE,                   \
              WHOLE(1, ROCCV_MAX_SIDE), .presence = OPTIONAL},                               \
             SWITCH_ARG("inverse", "1 if the matrix leads from the result to the image", 0), \
             SAMPLING_ARGS}

const stage_def stage_affine = {
    .name = "affine",
    .summary = "move, turn, scale and shear by a matrix",
    .reference = "OpenCV's warpAffine",
    .tolerance = ONE_LEVEL,
    .examples = WORDS("affine=0.9:0.2:10:-0.1:1.1:5",
                      "affine=5:1:0:-2:7:3,size=70x20,inverse=1,border=reflect",
                      "affine=3:0:-4:0:2.5:1,filter=cubic,value=9:200:31",
                      "affine=1e5:0:-2e6:0:1:0,inverse=1,filter=nearest,border=replicate"),
    .check = check_affine,
    MATRIX_STAGE("2 rows of 3, which take x, y and 1 to their place in the result"),
};

const stage_def stage_perspective = {
    .name = "perspective",
    .summary = "project by a matrix, as a tilted camera would",
    .reference = "OpenCV's warpPerspective",
    .tolerance = "within one level, but for one value in 100,000",
    .examples = WORDS("perspective=0.9:0.1:10:-0.05:1.1:5:-0.00007:0.00011:1",
                      "perspective=1:0:0:0:1:0:0.0625:0.03125:-1,inverse=1,border=wrap",
                      "perspective=1:0.3:0:0:1:2:0.004:0.001:1,size=90x50,filter=cubic,value=77",
                      "perspective=1:0:3:0.1:1:0:0:-0.003:1,filter=nearest,border=reflect"),
    .check = check_perspective,
    MATRIX_STAGE("3 rows of 3, which take x, y and 1 to their place in the result"),
};
