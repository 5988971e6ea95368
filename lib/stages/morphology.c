/* Erosion, dilation, and the five stages that are made of them. */
#include <stdlib.h>

#include "lib/stages/stages.h"

enum { MORPH_SIZE, MORPH_SHAPE, MORPH_ITERATIONS, MORPH_ELEMENT, MORPH_BORDER, MORPH_VALUE };
enum { SHAPE_RECT, SHAPE_CROSS, SHAPE_ELLIPSE };
enum { MOST_ITERATIONS = 100 };

/* OpenCV's getStructuringElement. */
static bool shape_covers(int shape, int width, int height, int x, int y)
{
    int half_width = width / 2, half_height = height / 2, dx = x - half_width, dy = y - half_height;
    if (shape == SHAPE_CROSS)
        return dx == 0 || dy == 0;
    if (shape == SHAPE_RECT)
        return true;
    double inverse_square = half_height ? 1.0 / (half_height * half_height) : 0;
    return abs(dx) <=
           rint(half_width * sqrt((half_height * half_height - dy * dy) * inverse_square));
}

/* Returns whether it fills the whole window. */
static bool make_element(uint8_t *element, window_params window, const stage_arg *args)
{
    bool full = true;
    for (int i = 0; i < window.width * window.height; i++) {
        element[i] = args[MORPH_ELEMENT].given
                         ? arg_item(args[MORPH_ELEMENT], i) != 0
                         : shape_covers(arg_int(args[MORPH_SHAPE]), window.width, window.height,
                                        i % window.width, i / window.width);
        full &= element[i];
    }
    return full;
}

static void emit_morphology(image_plan *plan, step_primitive primitive, const stage_arg *args)
{
    window_params window = window_of(plan, args[MORPH_SIZE], &args[MORPH_BORDER]);
    if (!args[MORPH_VALUE].given) {
        /* The value that never wins, so that what lies outside is ignored. */
        float never =
            round_to_type(primitive == PRIMITIVE_ERODE ? FLT_MAX : -FLT_MAX, plan_shape(plan).type);
        window.border = (image_border){window.border.mode, {never, never, never, never}};
    }

    uint8_t element[MAX_WINDOW * MAX_WINDOW];
    bool is_rect = make_element(element, window, args);
    int passes = arg_int(args[MORPH_ITERATIONS]), width = window.width, height = window.height;
    /* Repeating a rectangle is one pass with a larger one. */
    int most_at_once = is_rect ? (MAX_WINDOW - 1) / imax(imax(width, height) - 1, 1) : 1;
    for (int at_once; passes > 0; passes -= at_once) {
        at_once = imin(passes, most_at_once);
        window.width = (width - 1) * at_once + 1;
        window.height = (height - 1) * at_once + 1;
        emit_window_at(plan, primitive, window, width / 2 * at_once, height / 2 * at_once, element,
                       is_rect ? 0 : (size_t)width * height);
    }
}

static void lower_erode(image_plan *plan, const stage_arg *args)
{
    emit_morphology(plan, PRIMITIVE_ERODE, args);
}

static void lower_dilate(image_plan *plan, const stage_arg *args)
{
    emit_morphology(plan, PRIMITIVE_DILATE, args);
}

static void lower_open(image_plan *plan, const stage_arg *args)
{
    lower_erode(plan, args);
    lower_dilate(plan, args);
}

static void lower_close(image_plan *plan, const stage_arg *args)
{
    lower_dilate(plan, args);
    lower_erode(plan, args);
}

static void emit_difference(image_plan *plan, plan_value source, plan_value from, plan_value less)
{
    plan_resume(plan, from);
    emit_combine(plan, less, (combine_params){COMBINE_SUBTRACT});
    restore_alpha(plan, source);
}

static void lower_gradient(image_plan *plan, const stage_arg *args)
{
    plan_value source = plan_current(plan);
    lower_erode(plan, args);
    plan_value eroded = plan_current(plan);
    plan_resume(plan, source);
    lower_dilate(plan, args);
    emit_difference(plan, source, plan_current(plan), eroded);
}

static void lower_tophat(image_plan *plan, const stage_arg *args)
{
    plan_value source = plan_current(plan);
    lower_open(plan, args);
    emit_difference(plan, source, source, plan_current(plan));
}

static void lower_blackhat(image_plan *plan, const stage_arg *args)
{
    plan_value source = plan_current(plan);
    lower_close(plan, args);
    emit_difference(plan, source, plan_current(plan), source);
}

static arg_conflict check_element(const stage_arg *args)
{
    stage_arg element = args[MORPH_ELEMENT], size = args[MORPH_SIZE];
    if (!element.given)
        return (arg_conflict){0};
    if (args[MORPH_SHAPE].given)
        return (arg_conflict){"give a shape or an element, not both", MORPH_SHAPE};
    if (size.is_range || arg_length(element) != arg_width(size) * arg_height(size))
        return (arg_conflict){"element needs a 0 or 1 for each place in the window, row by row",
                              MORPH_ELEMENT};
    for (int i = 0; i < arg_length(element); i++)
        if (arg_item(element, i) != 0)
            return (arg_conflict){0};
    return (arg_conflict){"element needs at least one 1", MORPH_ELEMENT};
}

static const char *const shape_names[] = {"rect", "cross", "ellipse", NULL};

#define MORPHOLOGY_STAGE                                                                          \
    .reference = "OpenCV's morphologyEx", .tolerance = EXACT, .positional = 1,                    \
    .check = check_element,                                                                       \
    .args = {{"size", "the window", ARG_SIZE, WHOLE(1, MAX_WINDOW), .fallback.number = 3},        \
             {"shape", "the part of the window that counts", ARG_CHOICE, .choices = shape_names}, \
             {"iterations", "how often each erosion and dilation is repeated", ARG_NUMBER,        \
              WHOLE(1, MOST_ITERATIONS), .fallback.number = 1},                                   \
             {"element", "in place of a shape: the window's 0s and 1s, row by row", ARG_LIST,     \
              WHOLE(0, 1), .presence = OPTIONAL},                                                 \
             BORDER_ARG(BORDER_CONSTANT),                                                         \
             {"value", "the colour of a constant border; without it, the border is ignored",      \
              ARG_CHANNELS, ANY_NUMBER, .is_color = true, .presence = OPTIONAL}}

const stage_def stage_erode = {
    .name = "erode",
    .summary = "take the least value in a window",
    .examples =
        WORDS("erode=3", "erode=5,border=reflect", "erode=1..17", "erode=9x4,shape=ellipse",
              "erode=3x2,element=0:0:1:1:0:0,value=90", "erode=2x4,iterations=3,border=wrap"),
    MORPHOLOGY_STAGE,
    .lower = lower_erode,
};

const stage_def stage_dilate = {
    .name = "dilate",
    .summary = "take the greatest value in a window",
    .examples = WORDS("dilate=3", "dilate=5", "dilate=9,border=reflect101", "dilate=41x3",
                      "dilate=1x35,border=replicate", "dilate=5,shape=cross,iterations=2"),
    MORPHOLOGY_STAGE,
    .lower = lower_dilate,
};

const stage_def stage_open = {
    .name = "open",
    .summary = "erode and then dilate, which removes small bright spots",
    .examples = WORDS("open=3", "open=5,shape=ellipse"),
    MORPHOLOGY_STAGE,
    .lower = lower_open,
};

const stage_def stage_close = {
    .name = "close",
    .summary = "dilate and then erode, which fills small dark holes",
    .examples = WORDS("close=3"),
    MORPHOLOGY_STAGE,
    .lower = lower_close,
};

const stage_def stage_gradient = {
    .name = "gradient",
    .summary = "the dilation less the erosion, which outlines shapes",
    .examples = WORDS("gradient=3"),
    MORPHOLOGY_STAGE,
    .lower = lower_gradient,
};

const stage_def stage_tophat = {
    .name = "tophat",
    .summary = "the image less its opening, which keeps small bright spots",
    .examples = WORDS("tophat=3", "tophat=4x2"),
    MORPHOLOGY_STAGE,
    .lower = lower_tophat,
};

const stage_def stage_blackhat = {
    .name = "blackhat",
    .summary = "the closing less the image, which keeps small dark holes",
    .examples = WORDS("blackhat=3"),
    MORPHOLOGY_STAGE,
    .lower = lower_blackhat,
};
