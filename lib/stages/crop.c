/* Stages that move pixels without changing them: cropping, padding and flipping. */
#include <stdlib.h>

#include "lib/stages/stages.h"

const char *const border_names[] = {"constant", "replicate", "reflect", "reflect101", "wrap", NULL};

image_border border_of(const image_plan *plan, const stage_arg *border)
{
    image_border result = {.mode = (border_mode)arg_int(border[0])};
    color_of(plan, border[1], result.value);
    if (!border[1].given) /* then there is nothing there, as in the corners of a turned picture */
        result.value[3] = result.value[0];
    return result;
}

bool box_is_centred_in(const roccv_box *box, image_rect rect)
{
    double x = (box->left + box->right) / 2 - rect.x, y = (box->top + box->bottom) / 2 - rect.y;
    return x > 0 && x < rect.width && y > 0 && y < rect.height;
}

static void keep_boxes_centred_in(image_plan *plan, image_rect rect)
{
    size_t count = 0, kept = 0;
    roccv_box *boxes = plan->has_boxes ? plan_boxes(plan, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        if (box_is_centred_in(&boxes[i], rect))
            boxes[kept++] = boxes[i];
    plan_keep_boxes(plan, kept);
}

static void lower_crop(image_plan *plan, const stage_arg *args)
{
    image_shape shape = plan_shape(plan);
    image_rect rect = {arg_int(args[CROP_X]), arg_int(args[CROP_Y]), arg_width(args[CROP_SIZE]),
                       arg_height(args[CROP_SIZE])};
    if (rect.x + rect.width > shape.width || rect.y + rect.height > shape.height)
        plan_reject(plan, "%dx%d at (%d, %d) reaches outside the %dx%d image", rect.width,
                    rect.height, rect.x, rect.y, shape.width, shape.height);
    if (arg_int(args[CROP_KEEP]) == KEEP_CENTERS)
        keep_boxes_centred_in(plan, rect);
    emit_crop(plan, rect);
}

const stage_def stage_crop = {
    .name = "crop",
    .summary = "cut out a rectangle, which must lie inside the image",
    .reference = "a slice",
    .tolerance = EXACT,
    .examples = WORDS("crop=224,x=16,y=8", "crop=5x3,2,1", "crop=1..9"),
    .positional = 3,
    .args = {SIZE_ARG("the size of the rectangle"),
             {"x", "its left edge", ARG_NUMBER, WHOLE(0, ROCCV_MAX_SIDE)},
             {"y", "its top edge", ARG_NUMBER, WHOLE(0, ROCCV_MAX_SIDE)},
             {"keep", "the boxes that overlap it, or those whose centres lie inside", ARG_CHOICE,
              .choices = WORDS("overlaps", "centers")}},
    .mode = TAKES_ANY_TYPE,
    .lower = lower_crop,
    .is_geometric = true,
};

/* Half of `excess`, with halves going to the even side, as Python rounds; or else down. */
static int centred_offset(int excess, bool rounds_down)
{
    if (rounds_down)
        return (int)floor(excess / 2.0);
    return excess < 0 ? -(-excess / 2) : (int)rint(excess / 2.0);
}

static void lower_ccrop(image_plan *plan, const stage_arg *args)
{
    image_shape shape = plan_shape(plan);
    int width = arg_width(args[0]), height = arg_height(args[0]);
    image_rect rect = {centred_offset(shape.width - width, arg_int(args[1])),
                       centred_offset(shape.height - height, arg_int(args[1])), width, height};
    if (width <= shape.width && height <= shape.height)
        emit_crop(plan, rect);
    else
        emit_pad(plan, rect, (image_border){.mode = BORDER_CONSTANT});
}

const stage_def stage_ccrop = {
    .name = "ccrop",
    .summary = "cut out the centre, padding a smaller image with zeros",
    .reference = "torchvision's center_crop; Hugging Face's with match=hf",
    .tolerance = EXACT,
    .examples = WORDS("ccrop=224", "ccrop=17x6", "ccrop=30,match=hf"),
    .positional = 1,
    .args = {SIZE_ARG("the size of the result"),
             {"match", "where half a pixel goes: to the even side, or up and left", ARG_CHOICE,
              .choices = WORDS("tv", "hf")}},
    .mode = TAKES_ANY_TYPE,
    .lower = lower_ccrop,
    .is_geometric = true,
};

enum { ALIGN_CENTER, ALIGN_TOP_LEFT };

static arg_conflict check_pad(const stage_arg *args)
{
    int sides = arg_length(args[PAD_AMOUNT]);
    if (sides != 1 && sides != 2 && sides != 4)
        return (arg_conflict){"amount must be N, X:Y or LEFT:TOP:RIGHT:BOTTOM", PAD_AMOUNT};
    if (!args[PAD_AMOUNT].given && !args[PAD_TO].given && !args[PAD_MULTIPLE].given)
        return (arg_conflict){"pad needs an amount, to= or multiple=", PAD_AMOUNT};
    return (arg_conflict){0};
}

/* Grows one axis of a rectangle to `least` pixels or more, and to a multiple. */
static void pad_axis(int *start, int *size, int least, const stage_arg *args, int multiple)
{
    int wanted = ceil_div(imax(*size, least), multiple) * multiple;
    if (arg_int(args[PAD_ALIGN]) == ALIGN_CENTER)
        *start -= (wanted - *size) / 2;
    *size = wanted;
}

static void lower_pad(image_plan *plan, const stage_arg *args)
{
    image_shape shape = plan_shape(plan);
    int left = (int)arg_item(args[PAD_AMOUNT], 0), top = (int)arg_item(args[PAD_AMOUNT], 1);
    int right = (int)arg_item(args[PAD_AMOUNT], 2), bottom = (int)arg_item(args[PAD_AMOUNT], 3);
    image_rect rect = {-left, -top, left + shape.width + right, top + shape.height + bottom};
    pad_axis(&rect.x, &rect.width, arg_width(args[PAD_TO]), args, arg_width(args[PAD_MULTIPLE]));
    pad_axis(&rect.y, &rect.height, arg_height(args[PAD_TO]), args, arg_height(args[PAD_MULTIPLE]));
    if (rect.width > shape.width || rect.height > shape.height)
        emit_pad(plan, rect, border_of(plan, &args[PAD_BORDER]));
}

const stage_def stage_pad = {
    .name = "pad",
    .summary = "add a border",
    .reference = "OpenCV's copyMakeBorder",
    .tolerance = EXACT,
    .examples = WORDS("pad=16", "pad=3:0:1:40,border=reflect", "pad=21:2,border=reflect101",
                      "pad=to=40x33,value=114:7:50",
                      "pad=multiple=16,align=topleft,border=replicate", "pad=0..30,border=wrap"),
    .positional = 1,
    .args = {{"amount", "pixels to add: N, X:Y or LEFT:TOP:RIGHT:BOTTOM", ARG_LIST,
              WHOLE(0, ROCCV_MAX_SIDE)},
             {"to", "then pad to at least this size", ARG_SIZE, WHOLE(1, ROCCV_MAX_SIDE),
              .presence = OPTIONAL},
             {"multiple", "then pad each side to a multiple of this", ARG_SIZE,
              WHOLE(1, ROCCV_MAX_SIDE), .fallback.number = 1},
             {"align", "where `to` and `multiple` leave the image", ARG_CHOICE,
              .choices = WORDS("center", "topleft")},
             BORDER_ARGS(BORDER_CONSTANT)},
    .mode = TAKES_ANY_TYPE,
    .lower = lower_pad,
    .is_geometric = true,
    .check = check_pad,
};

enum { PADSTACK_MULTIPLE, PADSTACK_BORDER, PADSTACK_VALUE };

static void lower_padstack(image_plan *plan, const stage_arg *args)
{
    image_shape largest = plan_largest_shape(plan);
    plan_stage(
        plan, &stage_pad,
        STAGE_ARGS([PAD_TO] = size_arg(largest.width, largest.height),
                   [PAD_MULTIPLE] = args[PADSTACK_MULTIPLE],
                   [PAD_ALIGN] = number_arg(ALIGN_TOP_LEFT), [PAD_BORDER] = args[PADSTACK_BORDER],
                   [PAD_VALUE] = args[PADSTACK_VALUE]));
}

static arg_conflict check_padstack(const stage_arg *args)
{
    const char *cause = "multiple cannot be a range here: the results would differ in size";
    return (arg_conflict){arg_is_random(args[PADSTACK_MULTIPLE]) ? cause : NULL, PADSTACK_MULTIPLE};
}

const stage_def stage_padstack = {
    .name = "padstack",
    .summary = "pad right and bottom to the largest size in the whole job, so that results stack",
    .reference = "torchvision's pad",
    .tolerance = EXACT,
    .examples = WORDS("padstack=multiple=32", "padstack=multiple=7x3,border=replicate"),
    .args = {{"multiple", "round that size up to a multiple of this", ARG_SIZE,
              WHOLE(1, ROCCV_MAX_SIDE), .fallback.number = 1},
             BORDER_ARGS(BORDER_CONSTANT)},
    .mode = DRAWS_STAGES,
    .lower = lower_padstack,
    .is_geometric = true,
    .needs_largest_shape = true,
    .check = check_padstack,
};

enum { FLIP_H, FLIP_V, FLIP_HV };

static void lower_flip(image_plan *plan, const stage_arg *args)
{
    emit_flip(plan, arg_int(args[0]) != FLIP_V, arg_int(args[0]) != FLIP_H);
}

const stage_def stage_flip = {
    .name = "flip",
    .summary = "mirror the image",
    .reference = "torchvision's horizontal_flip and vertical_flip",
    .tolerance = EXACT,
    .examples = WORDS("flip=h", "flip=v", "flip=hv,p=0.5"),
    .positional = 1,
    .args = {{"axis", "h swaps left and right, v top and bottom", ARG_CHOICE,
              .choices = WORDS("h", "v", "hv")}},
    .mode = TAKES_ANY_TYPE,
    .lower = lower_flip,
    .is_geometric = true,
};
