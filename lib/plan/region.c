/* Pushing the needed region backwards, from the output to the decoder.
 *
 * Each node then computes its region alone, from a view of just what it reads. Where that view's
 * edge is not the image's, no window crosses it; so kernels treat the view as the whole image. */
#include "lib/plan/passes.h"

typedef struct {
    int start, size;
} span;

static image_rect rect_of(span x, span y)
{
    return (image_rect){x.start, y.start, x.size, y.size};
}

/* The pixels of 0..size - 1 that hold `wanted`, borders included. Never none. */
static span span_with_border(span wanted, int size, border_mode border)
{
    int first = wanted.start, last = wanted.start + wanted.size - 1;
    if (border == BORDER_WRAP && (first < 0 || last >= size))
        return (span){0, size};
    if (border == BORDER_REFLECT || border == BORDER_REFLECT101) {
        int mirrored_first = -first, mirrored_last = 2 * (size - 1) - last;
        first = imin(first, mirrored_last);
        last = imax(last, mirrored_first);
    }
    first = iclamp(first, 0, size - 1);
    return (span){first, iclamp(last, 0, size - 1) - first + 1};
}

static image_rect window_reads(image_step *step, image_rect region, image_rect source)
{
    const window_params *window = &step->window;
    span x = {step->x + region.x, region.width + window->width - 1};
    span y = {step->y + region.y, region.height + window->height - 1};
    image_rect reads = rect_of(span_with_border(x, source.width, window->border.mode),
                               span_with_border(y, source.height, window->border.mode));
    step->x = x.start - reads.x;
    step->y = y.start - reads.y;
    return reads;
}

static span axis_reads(resample_axis *axis, int start, int size)
{
    tap_window last = axis_window(axis, start + size - 1);
    axis->source_origin = axis_window(axis, start).first;
    return (span){axis->source_origin, last.first + last.count - axis->source_origin};
}

static image_rect resample_reads(image_step *step, image_rect region)
{
    step->x = region.x;
    step->y = region.y;
    return rect_of(axis_reads(&step->resample.horizontal, region.x, region.width),
                   axis_reads(&step->resample.vertical, region.y, region.height));
}

static image_rect point_reads(const plan_node *node, image_rect region)
{
    if (node->step.mirror)
        region.x = node->shape.width - region.x - region.width;
    if (node->upside_down)
        region.y = node->shape.height - region.y - region.height;
    return region;
}

/* Narrows the node's step to its region, and returns what it then reads of its source's window. */
static image_rect narrow(plan_node *node)
{
    image_rect region = node->region, source = node->sources[0].window;
    source_reach reads = step_traits(&node->step)->reads;
    if (node->step.primitive == PRIMITIVE_POINT)
        return point_reads(node, region);
    switch (reads) {
    case READS_WINDOW: return window_reads(&node->step, region, source);
    case READS_TRANSPOSED: return (image_rect){region.y, region.x, region.height, region.width};
    case READS_TAPS: return resample_reads(&node->step, region);
    default: break;
    }
    node->step.x = region.x;
    node->step.y = region.y;
    return reads == READS_SAME_PLACE ? region : (image_rect){0, 0, source.width, source.height};
}

/* What a node reads of the window of a source after its first. */
static image_rect other_reads(const plan_node *node, image_rect window, image_rect first_reads)
{
    return step_traits(&node->step)->pairs_pixels ? first_reads
                                                  : (image_rect){0, 0, window.width, window.height};
}

/* A piece that is not needed still reads a pixel, so that no node is left with no region. */
static image_rect piece_reads(const plan_node *node, plan_piece *piece, image_rect window)
{
    image_step step = {.x = -piece->x, .y = -piece->y, .window = node->step.window};
    image_rect place = rect_overlap(piece->place, node->region);
    image_rect reads =
        rect_is_empty(place) ? (image_rect){0, 0, 1, 1} : window_reads(&step, place, window);
    *piece = (plan_piece){rect_moved(place, -node->region.x, -node->region.y), step.x, step.y};
    return reads;
}

static void want(image_plan *plan, plan_value image)
{
    plan_node *node = plan_node_at(plan, image.node);
    node->region = rect_union(node->region, image.window);
    node->readers++;
}

void plan_find_regions(image_plan *plan)
{
    want(plan, plan->current);
    FOR_EACH (finding, &plan->findings)
        if (finding_has_image(finding))
            want(plan, finding->image);
    bool literal = plan->options->level == PLAN_LITERAL;
    for (int i = plan_node_count(plan) - 1; i >= 0; i--) {
        plan_node *node = plan_node_at(plan, i);
        if (literal || node->readers == 0 || step_traits(&node->step)->makes_all ||
            node_is_given(node))
            node->region = shape_rect(node->shape);
        if (node->source_count == 0)
            continue;

        plan_piece *pieces = plan_pieces_of(plan, node);
        image_rect reads = pieces ? (image_rect){0} : narrow(node);
        for (int s = 0; s < node->source_count; s++) {
            image_rect window = node->sources[s].window;
            node->reads[s] = rect_moved(pieces   ? piece_reads(node, &pieces[s], window)
                                        : s == 0 ? reads
                                                 : other_reads(node, window, reads),
                                        window.x, window.y);
            want(plan, (plan_value){node->sources[s].node, node->reads[s]});
        }
    }

    /* A buffer holds its node's region alone. */
    for (int i = 1; i < plan_node_count(plan); i++) {
        plan_node *node = plan_node_at(plan, i);
        for (int s = 0; s < node->source_count; s++) {
            image_rect held = plan_source_of(plan, node, s)->region;
            node->reads[s] = rect_moved(node->reads[s], -held.x, -held.y);
        }
    }
    plan->input_region = plan_node_at(plan, 0)->region;
}
