/* Stages that draw a rectangle to crop or pad to. */
#include "lib/stages/stages.h"

void plan_crop(image_plan *plan, image_rect rect, stage_arg keep)
{
    plan_stage(plan, &stage_crop,
               STAGE_ARGS(size_arg(rect.width, rect.height), keyed(number_arg(rect.x)),
                          keyed(number_arg(rect.y)), keep));
}

/* `border` points to the two arguments of BORDER_ARGS. */
static void plan_pad(image_plan *plan, const double *amounts, int count, const stage_arg *border)
{
    if (amounts[0] + amounts[1] + amounts[count - 2] + amounts[count - 1] > 0)
        plan_stage(plan, &stage_pad,
                   STAGE_ARGS(list_arg(amounts, count), [PAD_BORDER] = border[0], border[1]));
}

/* A whole number below `count`, or 0 if that is 0. */
static int share_of(float unit, int count)
{
    return (int)((double)unit * count);
}

enum { RCROP_SIZE, RCROP_STYLE, RCROP_BORDER };
enum { STYLE_TV, STYLE_LSJ };

static void crop_along_diagonal(image_plan *plan, int width, int height, const stage_arg *border)
{
    image_shape shape = plan_shape(plan);
    image_rect rect = {0, 0, imin(width, shape.width), imin(height, shape.height)};
    float along = draw_between(plan, 0, 1);
    plan_crop(plan,
              rect_moved(rect, share_of(along, shape.width - rect.width),
                         share_of(along, shape.height - rect.height)),
              (stage_arg){0});
    plan_pad(plan, (double[]){0, 0, width - rect.width, height - rect.height}, 4, border);
}

static void lower_rcrop(image_plan *plan, const stage_arg *args)
{
    image_shape shape = plan_shape(plan);
    int width = arg_width(args[RCROP_SIZE]), height = arg_height(args[RCROP_SIZE]);
    if (arg_int(args[RCROP_STYLE]) == STYLE_LSJ) {
        crop_along_diagonal(plan, width, height, &args[RCROP_BORDER]);
        return;
    }
    /* torchvision adds the whole shortfall to each of the two sides. */
    plan_pad(plan, (double[]){imax(width - shape.width, 0), imax(height - shape.height, 0)}, 2,
             &args[RCROP_BORDER]);
    int y = draw_below(plan, abs(shape.height - height) + 1);
    int x = draw_below(plan, abs(shape.width - width) + 1);
    plan_crop(plan, (image_rect){x, y, width, height}, (stage_arg){0});
}

const stage_def stage_rcrop = {
    .name = "rcrop",
    .summary = "cut out a rectangle at random, padding a smaller image",
    .reference = "torchvision's RandomCrop, with pad_if_needed",
    .tolerance = "exact, given the same random parameters",
    .examples = WORDS("rcrop=224", "rcrop=12x20", "rcrop=50,style=lsj,value=114",
                      "rcrop=70x9,border=reflect"),
    .positional = 1,
    .args = {SIZE_ARG("the size of the result"),
             {"style", "lsj uses one random number for both edges, and pads only right and bottom",
              ARG_CHOICE, .choices = WORDS("tv", "lsj")},
             BORDER_ARGS(BORDER_CONSTANT)},
    .mode = DRAWS_STAGES,
    .lower = lower_rcrop,
    .is_geometric = true,
};

enum { ZOOMOUT_RATIO, ZOOMOUT_BORDER };

static void lower_zoomout(image_plan *plan, const stage_arg *args)
{
    double ratio =
        draw_between(plan, arg_float(args[ZOOMOUT_RATIO]), (float)args[ZOOMOUT_RATIO].second);
    int sides[] = {plan_shape(plan).width, plan_shape(plan).height};
    double amounts[4];
    for (int axis = 0; axis < 2; axis++) {
        int added = (int)(sides[axis] * ratio) - sides[axis];
        amounts[axis] = share_of(draw_between(plan, 0, 1), added);
        amounts[axis + 2] = added - amounts[axis];
    }
    plan_pad(plan, amounts, 4, &args[ZOOMOUT_BORDER]);
}

const stage_def stage_zoomout = {
    .name = "zoomout",
    .summary = "put the image at a random place on a larger canvas",
    .reference = "torchvision's RandomZoomOut",
    .tolerance = "exact, given the same random parameters",
    .examples = WORDS("zoomout", "zoomout=1..1.5,value=123:117:104,p=0.5"),
    .positional = 1,
    .args = {{"ratio", "the canvas's sides over the image's, drawn uniformly", ARG_INTERVAL,
              .min = 1, .max = 1000, .fallback = {1, 4}},
             BORDER_ARGS(BORDER_CONSTANT)},
    .mode = DRAWS_STAGES,
    .lower = lower_zoomout,
    .is_geometric = true,
};

enum { IOUCROP_SCALE, IOUCROP_RATIO, IOUCROP_OVERLAPS, IOUCROP_TRIALS };

/* torchvision tries for ever, which never ends if no threshold is 1 and none can be met. */
enum { MOST_THRESHOLDS = 64 };

static bool overlaps_enough(image_plan *plan, image_rect rect, double least)
{
    roccv_box crop = {rect.x, rect.y, rect.x + rect.width, rect.y + rect.height};
    FOR_EACH (box, &plan->boxes)
        if (box_is_centred_in(box, rect) && intersection_over_union(box, &crop) >= least)
            return true;
    return !plan->has_boxes;
}

static bool try_crop(image_plan *plan, const stage_arg *args, double least_overlap,
                     image_rect *rect)
{
    image_shape shape = plan_shape(plan);
    stage_arg scale = args[IOUCROP_SCALE], ratio = args[IOUCROP_RATIO];
    rect->width = share_of(draw_between(plan, arg_float(scale), (float)scale.second), shape.width);
    rect->height =
        share_of(draw_between(plan, arg_float(scale), (float)scale.second), shape.height);
    rect->x = share_of(draw_between(plan, 0, 1), shape.width - rect->width);
    rect->y = share_of(draw_between(plan, 0, 1), shape.height - rect->height);
    return !rect_is_empty(*rect) && rect->width >= ratio.number * rect->height &&
           rect->width <= ratio.second * rect->height &&
           overlaps_enough(plan, *rect, least_overlap);
}

static void lower_ioucrop(image_plan *plan, const stage_arg *args)
{
    for (int drawn = 0; drawn < MOST_THRESHOLDS; drawn++) {
        double least =
            arg_item(args[IOUCROP_OVERLAPS], draw_below(plan, arg_length(args[IOUCROP_OVERLAPS])));
        if (least >= 1)
            return;
        image_rect rect;
        for (int trial = 0; trial < arg_int(args[IOUCROP_TRIALS]); trial++)
            if (try_crop(plan, args, least, &rect)) {
                plan_crop(plan, rect, number_arg(KEEP_CENTERS));
                return;
            }
    }
}

const stage_def stage_ioucrop = {
    .name = "ioucrop",
    .summary = "SSD's random crop, which must overlap some box; in a job with no boxes, any of the "
               "right shape will do",
    .reference = "torchvision's RandomIoUCrop",
    .tolerance = "exact, given the same random parameters",
    .examples = WORDS("ioucrop", "ioucrop=scale=0.1..0.5,ratio=1..3,overlaps=0:0.2,trials=5"),
    .args = {{"scale", "each side's share of the image's, drawn uniformly", ARG_INTERVAL, .min = 0,
              .max = 1, .fallback = {0.3f, 1}},
             {"ratio", "the bounds of its width over its height", ARG_INTERVAL, ABOVE_ZERO,
              .fallback = {0.5, 2}},
             {"overlaps", "the least intersection over union is one of these; 1 is no crop",
              ARG_LIST, NUMBERS_DOUBLE, 0, 1,
              .fallback = {.list = (const double[]){0, 0.1, 0.3, 0.5, 0.7, 0.9, 1}, .count = 7}},
             {"trials", "before another of those is drawn", ARG_NUMBER, WHOLE(1, 1000),
              .fallback.number = 40}},
    .mode = DRAWS_STAGES,
    .lower = lower_ioucrop,
    .is_geometric = true,
};
