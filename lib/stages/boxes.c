/* Stages that thin out the image's boxes. */
#include <stdlib.h>

#include "lib/stages/box_tree.h"
#include "lib/stages/stages.h"

enum { SANITIZE_VISIBILITY, SANITIZE_SIDE, SANITIZE_ASPECT };

/* In floats, so that the rounding of moves does not drop a box that is just at a limit. */
static bool is_sane(const roccv_box *box, const stage_arg *args)
{
    double width = box->right - box->left, height = box->bottom - box->top;
    double shorter = fmin(width, height), longer = fmax(width, height);
    return (float)box->visible >= arg_float(args[SANITIZE_VISIBILITY]) &&
           (float)shorter >= arg_float(args[SANITIZE_SIDE]) &&
           (!args[SANITIZE_ASPECT].given ||
            (float)(longer / shorter) <= arg_float(args[SANITIZE_ASPECT]));
}

static void lower_sanitize(image_plan *plan, const stage_arg *args)
{
    if (!plan->has_boxes)
        return;
    size_t count, kept = 0;
    roccv_box *boxes = plan_boxes(plan, &count);
    for (size_t i = 0; i < count; i++)
        if (is_sane(&boxes[i], args))
            boxes[kept++] = boxes[i];
    plan_keep_boxes(plan, kept);
}

const stage_def stage_sanitize = {
    .name = "sanitize",
    .summary = "drop boxes that are mostly cut off, tiny or thin; no pixel changes",
    .reference = "torchvision's SanitizeBoundingBoxes",
    .tolerance = "the same boxes",
    .examples = WORDS("sanitize", "sanitize=visibility=0.1,side=2,aspect=100"),
    .positional = 1,
    .args = {{"visibility", "the least share of a box's area that clipping has left so far",
              ARG_NUMBER, .min = 0, .max = 1},
             {"side", "the least width and height, in pixels", ARG_NUMBER, FROM_ZERO,
              .fallback.number = 1},
             {"aspect", "the greatest ratio of the longer side to the shorter", ARG_NUMBER,
              .min = 1, .max = INFINITY, .presence = OPTIONAL}},
    .mode = TAKES_ANY_TYPE,
    .keeps_pixels = true,
    .lower = lower_sanitize,
};

enum { NMS_IOU, NMS_SCORE, NMS_PER_CLASS };

static int best_first(const void *left, const void *right)
{
    const roccv_box *a = left, *b = right;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return (a->source > b->source) - (a->source < b->source);
}

/* In floats, as in torchvision, so that an overlap just at the limit falls on the same side. */
static float area_between(double left, double top, double right, double bottom)
{
    return fmaxf((float)right - (float)left, 0) * fmaxf((float)bottom - (float)top, 0);
}

float intersection_over_union(const roccv_box *a, const roccv_box *b)
{
    float shared = area_between(fmax(a->left, b->left), fmax(a->top, b->top),
                                fmin(a->right, b->right), fmin(a->bottom, b->bottom));
    return shared / (area_between(a->left, a->top, a->right, a->bottom) +
                     area_between(b->left, b->top, b->right, b->bottom) - shared);
}

typedef struct {
    roccv_box *boxes; /* the best first */
    const stage_arg *args;
    ARRAY(bool) dropped;
    size_t current;
} suppression;

static void drop_if_covered(void *context, size_t index)
{
    suppression *nms = context;
    const roccv_box *better = &nms->boxes[nms->current], *box = &nms->boxes[index];
    if (index > nms->current && !nms->dropped.items[index] &&
        (better->category == box->category || !arg_int(nms->args[NMS_PER_CLASS])))
        nms->dropped.items[index] =
            intersection_over_union(better, box) > nms->args[NMS_IOU].number;
}

/* Moves the boxes that are kept to the front, and returns how many they are. */
static size_t suppress(suppression *nms, const box_tree *tree)
{
    size_t kept = 0;
    for (; nms->current < nms->dropped.count; nms->current++)
        if (!nms->dropped.items[nms->current]) {
            box_tree_visit(tree, &nms->boxes[nms->current], drop_if_covered, nms);
            nms->boxes[kept++] = nms->boxes[nms->current];
        }
    return kept;
}

static void lower_nms(image_plan *plan, const stage_arg *args)
{
    size_t count;
    roccv_box *boxes = plan_boxes(plan, &count);
    if (count > 0)
        qsort(boxes, count, sizeof *boxes, best_first);
    while (count > 0 && boxes[count - 1].score < args[NMS_SCORE].number)
        count--;
    box_tree tree;
    suppression nms = {boxes, args};
    if (box_tree_build(&tree, boxes, count, arg_int(args[NMS_PER_CLASS]), plan->error) &&
        array_extend(&nms.dropped, count, plan->error))
        plan_keep_boxes(plan, suppress(&nms, &tree));
    else
        plan->failed = true;
    box_tree_free(&tree);
    array_free(&nms.dropped);
}

const stage_def stage_nms = {
    .name = "nms",
    .summary = "drop each box that overlaps one with a higher score; no pixel changes",
    .reference = "torchvision's batched_nms",
    .tolerance = "the same boxes",
    .examples = WORDS("nms=0.5", "nms=0.3..0.7,0.25,per_class=0"),
    .positional = 2,
    .args = {{"iou", "the most intersection over union that two boxes may have", ARG_NUMBER,
              NUMBERS_DOUBLE, 0, 1, .fallback.number = 0.5},
             {"score", "drop boxes that score less; one with no score has 1", ARG_NUMBER,
              NUMBERS_DOUBLE, ANY_NUMBER},
             SWITCH_ARG("per_class", "0 lets a box drop those of other classes too", 1)},
    .mode = TAKES_ANY_TYPE,
    .keeps_pixels = true,
    .lower = lower_nms,
    .needs_boxes = true,
};
