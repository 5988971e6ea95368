/* Stages that move every pixel by a matrix or a map. */
#include "kernels/warp.h"

#include "lib/base/matrix.h"
#include "lib/pipeline/file_arg.h"
#include "lib/stages/stages.h"

/* Three arguments: `filter`, `border` and `value`. */
#define SAMPLING_ARGS                                                       \
    {"filter", "how the image is read between its pixels", ARG_CHOICE,      \
     .choices = WORDS("nearest", "linear", "cubic"), .fallback.number = 1}, \
        BORDER_ARGS(BORDER_CONSTANT)

#define ANY_DOUBLE .numbers = NUMBERS_DOUBLE, ANY_NUMBER

static window_params sampling_of(const image_plan *plan, const stage_arg *filter)
{
    int taps = 1 << arg_int(*filter);
    return (window_params){taps, taps, border_of(plan, filter + 1)};
}

enum { ROTATE_DEGREES, ROTATE_EXPAND, ROTATE_CENTER, ROTATE_SHIFT, ROTATE_FILTER };

static void emit_quarter_turns(image_plan *plan, int turns)
{
    if (turns % 2)
        emit_transpose(plan);
    if (turns > 0)
        emit_flip(plan, turns >= 2, turns <= 2);
}

/* The side of the box around a turned image. A sliver that is only rounding adds no pixel. */
static int expanded_side(double along, int side, double across, int other_side)
{
    return (int)ceil(fabs(along) * side + fabs(across) * other_side - 1e-6);
}

static void lower_rotate(image_plan *plan, const stage_arg *args)
{
    image_shape shape = plan_shape(plan);
    stage_arg center = args[ROTATE_CENTER], shift = args[ROTATE_SHIFT];
    bool expand = arg_int(args[ROTATE_EXPAND]);
    double degrees = fmod(args[ROTATE_DEGREES].number, 360);
    bool fits = expand || shape.width == shape.height || fmod(degrees, 180) == 0;
    if (fmod(degrees, 90) == 0 && fits && !center.given && !shift.given) {
        emit_quarter_turns(plan, floor_mod((int)degrees / 90, 4));
        return;
    }

    double sine = portable_sinpi(degrees / 180), cosine = portable_sinpi(degrees / 180 + 0.5);
    int width = expand ? expanded_side(cosine, shape.width, sine, shape.height) : shape.width;
    int height = expand ? expanded_side(cosine, shape.height, sine, shape.width) : shape.height;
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
    if (args[ROTATE_CENTER].given && args[ROTATE_EXPAND].number != 0)
        return (arg_conflict){"with expand=1 the result is the same about any center",
                              ROTATE_CENTER};
    return (arg_conflict){0};
}

const stage_def stage_rotate = {
    .name = "rotate",
    .summary = "turn the image counter-clockwise",
    .reference = "OpenCV's getRotationMatrix2D and warpAffine",
    .tolerance = ONE_LEVEL,
    .examples = WORDS("rotate=30", "rotate=-180..180,expand=1,filter=nearest,value=255",
                      "rotate=-10..10,filter=cubic,border=reflect101", "rotate=90,expand=1",
                      "rotate=-90", "rotate=200,center=20:7.5,shift=3:-2,border=wrap"),
    .positional = 1,
    .args = {{"degrees", "the angle", ARG_NUMBER, ANY_DOUBLE, .presence = REQUIRED},
             SWITCH_ARG("expand", "1 makes the result large enough for the whole image", 0),
             {"center", "X:Y of the pixel that stays put; the middle if not given", ARG_LIST,
              ANY_DOUBLE, .presence = OPTIONAL, .is_xy = true},
             {"shift", "X:Y to move by after turning", ARG_LIST, ANY_DOUBLE, .is_xy = true},
             SAMPLING_ARGS},
    .lower = lower_rotate,
    .is_geometric = true,
    .check = check_rotate,
};

enum { MATRIX_VALUES, MATRIX_SIZE, MATRIX_INVERSE, MATRIX_FILTER };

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
    return (arg_conflict){0};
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

enum { REMAP_MAP, REMAP_TYPE, REMAP_FILTER };
enum { MAP_ABSOLUTE, MAP_NORMALIZED, MAP_RELATIVE };

static bool is_map(image_shape shape)
{
    return shape.channels == 2 && shape.type == TYPE_F32;
}

/* A map that is the same for every input has been read by now. */
static arg_conflict check_remap(const stage_arg *args)
{
    const side_image *map = args[REMAP_MAP].file->image;
    if (map && !is_map(map->pixels.shape))
        return (arg_conflict){
            "a map must hold (height, width, 2) of f32: an x and a y for each pixel", REMAP_MAP};
    return (arg_conflict){0};
}

static void lower_remap(image_plan *plan, const stage_arg *args)
{
    plan_value map = plan_side_image(plan, args[REMAP_MAP]);
    image_shape entries = plan_shape_of(plan, map);
    if (!is_map(entries))
        plan_reject(plan, "the map %s holds (%d, %d, %d) of %s, not (height, width, 2) of f32",
                    plan_side_path(plan, map), entries.height, entries.width, entries.channels,
                    roccv_type_names[entries.type]);

    int type = arg_int(args[REMAP_TYPE]);
    warp_params warp = {type == MAP_RELATIVE ? WARP_RELATIVE_MAP : WARP_MAP, {1, 0, 0, 0, 1, 0}};
    if (type == MAP_NORMALIZED) {
        double x = plan_shape(plan).width / 2.0, y = plan_shape(plan).height / 2.0;
        warp = (warp_params){WARP_MAP, {x, 0, x - 0.5, 0, y, y - 0.5}};
    }
    emit_remap(plan, map, warp, sampling_of(plan, &args[REMAP_FILTER]));
}

const stage_def stage_remap = {
    .name = "remap",
    .summary = "take each pixel from the place that a map gives; the result has the map's size",
    .reference = "OpenCV's remap",
    .tolerance = ONE_LEVEL,
    .examples = WORDS(
        "remap='synth:gradient,size=480x270,channels=2,dtype=f32',type=normalized",
        "remap='synth:noise,size=131x37,channels=2,dtype=f32',type=relative,border=reflect",
        "remap='synth:noise,size=70x9,channels=2,dtype=f32',type=normalized,filter=cubic,value=50",
        "remap='synth:noise,size=5x3,channels=2,dtype=f32',filter=nearest,border=wrap"),
    .positional = 1,
    .args = {{"map", "a .npy of shape (height, width, 2) in f32: an x and a y for each pixel",
              ARG_FILE, .presence = REQUIRED},
             {"type", "pixels; -1 to 1 from edge to edge, as in grid_sample; or offsets in pixels",
              ARG_CHOICE, .choices = WORDS("absolute", "normalized", "relative")},
             SAMPLING_ARGS},
    .lower = lower_remap,
    .is_geometric = true,
    .check = check_remap,
};
