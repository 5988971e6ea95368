/* Letting the decoder do most of a shrink. JPEG can be decoded at a half, a quarter or an eighth of
 * its size, for much less work and other pixels.
 *
 * The plan is made for the whole image, so its draws and its result's shape are those of an exact
 * decode. The nodes up to the shrink are then moved onto the reduced image. */
#include "lib/plan/passes.h"

enum { MOST_REDUCTION = 8 };

/* The decoder's own filter is crude, so the stage's filter is left at least this much to do. Two
 * would just miss the commonest job of all, a phone's 4032 pixels to 1024. */
#define LEAST_REMAINING_SCALE 1.5

/* Before the first stage, the input is only turned upright and taken to sRGB. */
static bool can_be_reduced(const plan_node *node)
{
    return node->first_stage == 0 || node->step.primitive == PRIMITIVE_TRANSPOSE ||
           (node->step.primitive == PRIMITIVE_POINT && node->step.op_count == 0);
}

static bool smooths_by(const resample_axis *axis, int factor)
{
    return axis->antialias && axis->filter != FILTER_NEAREST &&
           axis->scale >= factor * LEAST_REMAINING_SCALE;
}

/* The resampling through which all of the input goes, after nothing but those, turns and flips; or
 * 0. */
static int first_shrink(const image_plan *plan)
{
    int shrink = 1;
    while (shrink < plan_node_count(plan) && can_be_reduced(plan_node_at(plan, shrink)))
        shrink++;
    if (shrink == plan_node_count(plan) ||
        plan_node_at(plan, shrink)->step.primitive != PRIMITIVE_RESAMPLE)
        return 0;
    FOR_EACH (finding, &plan->findings)
        if (finding_has_image(finding) && finding->image.node < shrink)
            return 0;
    if (plan->current.node < shrink)
        return 0;
    for (int i = 1, previous = 0; i < plan_node_count(plan); i++) {
        const plan_node *node = plan_node_at(plan, i);
        for (int s = 0; s < node->source_count; s++) {
            int source = node->sources[s].node;
            if (!plan_node_at(plan, source)->side &&
                (i <= shrink ? source != previous : source < shrink))
                return 0;
        }
        previous = node->side ? previous : i;
    }
    return shrink;
}

/* One axis of an image, within the reduced pixels that cover it. In whole-size pixels, `before` and
 * `after` are what those hold beyond its two ends. */
typedef struct {
    int before, after;
} overhang;

static overhang reduce_span(int *start, int *size, overhang source, int factor)
{
    int first = *start + source.before, end = first + *size;
    *start = first / factor;
    *size = ceil_div(end, factor) - *start;
    return (overhang){first % factor, ceil_div(end, factor) * factor - end};
}

static overhang flipped_if(bool flip, overhang axis)
{
    return flip ? (overhang){axis.after, axis.before} : axis;
}

static void reduce_axis(resample_axis *axis, int size, overhang source, int factor)
{
    axis->start = (axis->start + source.before) / factor;
    axis->scale /= factor;
    axis->source_size = size;
}

static void move_onto_reduced(image_plan *plan, int shrink, int factor)
{
    image_shape *input = &plan_node_at(plan, 0)->shape;
    *input = shape_resized(*input, ceil_div(input->width, factor), ceil_div(input->height, factor));
    overhang across = {0}, down = {0};
    for (int i = 1; i <= shrink; i++) {
        plan_node *node = plan_node_at(plan, i);
        if (node->side)
            continue;
        image_rect *window = &node->sources[0].window;
        overhang x = reduce_span(&window->x, &window->width, across, factor);
        overhang y = reduce_span(&window->y, &window->height, down, factor);
        if (i == shrink) {
            reduce_axis(&node->step.resample.horizontal, window->width, x, factor);
            reduce_axis(&node->step.resample.vertical, window->height, y, factor);
        } else if (node->step.primitive == PRIMITIVE_TRANSPOSE) {
            node->shape = shape_resized(node->shape, window->height, window->width);
            across = y;
            down = x;
        } else {
            node->shape = shape_resized(node->shape, window->width, window->height);
            across = flipped_if(node->step.mirror, x);
            down = flipped_if(node->upside_down, y);
        }
    }
}

void plan_scale_decode(image_plan *plan)
{
    int shrink = first_shrink(plan);
    if (!shrink)
        return;
    const resample_params *resample = &plan_node_at(plan, shrink)->step.resample;
    for (int factor = MOST_REDUCTION; factor > 1; factor /= 2)
        if (smooths_by(&resample->horizontal, factor) && smooths_by(&resample->vertical, factor)) {
            plan->decode_divisor = factor;
            move_onto_reduced(plan, shrink, factor);
            return;
        }
}
