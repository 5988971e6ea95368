/* Giving a plan's steps their memory: first offsets, then addresses. */
#include "lib/plan/passes.h"

static image_view scratch_view(const plan_node *node, uint8_t *data)
{
    return view_aligned(data, shape_resized(node->shape, node->region.width, node->region.height));
}

static bool writes_scratch(const image_plan *plan, int index)
{
    const plan_node *node = plan_node_at(plan, index);
    return index != plan->current.node && node_is_step(node) && !step_traits(&node->step)->reduces;
}

/* Planar is several one-channel images, wherever the channels need not meet. */
static int planes_of(const image_plan *plan, const plan_node *node)
{
    image_shape source = plan_source_of(plan, node, 0)->shape;
    bool by_planes = source.planar && node->shape.planar && !step_traits(&node->step)->reduces &&
                     !point_ops_mix_channels(plan_ops_of(plan, node), node->step.op_count);
    return by_planes ? source.channels : 1;
}

static int pieces_to_make(const image_plan *plan, const plan_node *node)
{
    const plan_piece *pieces = plan_pieces_of(plan, node);
    int count = !pieces;
    for (int s = 0; pieces && s < node->source_count; s++)
        count += !rect_is_empty(pieces[s].place);
    return count;
}

/* Reuses the memory of a result that has been read for the last time, so that a chain of any
 * length goes back and forth between two buffers, which stay in the cache. */
static void take_slot(image_plan *plan, int index)
{
    plan_node *node = plan_node_at(plan, index), *slot = NULL;
    for (node->slot = 1;; node->slot++) {
        slot = plan_node_at(plan, node->slot);
        if (slot == node || (slot->slot_bytes > 0 && slot->slot_free_after < index))
            break;
    }
    size_t bytes = view_bytes(scratch_view(node, NULL));
    slot->slot_bytes = bytes > slot->slot_bytes ? bytes : slot->slot_bytes;
    slot->slot_free_after = node->last_reader;
}

void plan_lay_out(image_plan *plan)
{
    uint32_t wave = 0;
    plan->step_count = 0;
    for (int i = 1; i < plan_node_count(plan); i++) {
        plan_node *node = plan_node_at(plan, i);
        if (!node_is_step(node))
            continue;
        for (int s = 0; s < node->source_count; s++)
            plan_source_of(plan, node, s)->last_reader = i;
        uint32_t first_of_stage = (uint32_t)node->first_stage * WAVES_PER_STAGE;
        node->step.wave = wave = wave < first_of_stage ? first_of_stage : wave + 1;
        plan->step_count += planes_of(plan, node) * pieces_to_make(plan, node);
        wave += node->first_piece ? (uint32_t)node->source_count - 1 : 0;
    }

    FOR_EACH (finding, &plan->findings)
        plan_node_at(plan, finding->image.node)->last_reader = INT_MAX;
    for (int i = 1; i < plan_node_count(plan); i++)
        if (writes_scratch(plan, i))
            take_slot(plan, i);

    plan->scratch_bytes = plan->counter_bytes = 0;
    for (int i = 1; i < plan_node_count(plan); i++) {
        plan_node *node = plan_node_at(plan, i);
        node->offset = plan->scratch_bytes;
        node->counters_offset = plan->counter_bytes;
        plan->scratch_bytes += node->slot_bytes;
        plan->counter_bytes += align_up(node->counter_bytes, PLAN_ALIGNMENT);
    }
}

static image_view result_view(const image_plan *plan, const plan_memory *memory, int index)
{
    const plan_node *node = plan_node_at(plan, index);
    if (index == 0)
        return memory->input;
    if (node->side)
        return view_packed(node->side_pixels, node->shape);
    if (node->partner)
        return plan->partners[node->partner - 1].pixels;
    if (index == plan->current.node)
        return memory->output;
    return scratch_view(node, memory->scratch + plan_node_at(plan, node->slot)->offset);
}

/* To a kernel, one plane is the same as one interleaved channel. */
static image_view simplified(image_view view)
{
    return view.shape.channels == 1 ? view_plane(view, 0) : view;
}

static image_view source_view(const image_plan *plan, const plan_memory *memory,
                              const plan_node *node, int source)
{
    return simplified(
        view_crop(result_view(plan, memory, node->sources[source].node), node->reads[source]));
}

static image_step bound_step(image_plan *plan, const plan_memory *memory, int index)
{
    const plan_node *node = plan_node_at(plan, index);
    image_step step = node->step;
    image_view *sources[] = {&step.src, &step.other, &step.overlay.mask};
    for (int s = 0; s < node->source_count && s < (int)COUNT_OF(sources) && !node->first_piece; s++)
        *sources[s] = source_view(plan, memory, node, s);
    if (node->counter_bytes)
        step.counters = memory->counters + node->counters_offset;
    if (!step_traits(&step)->reduces)
        step.dst = simplified(result_view(plan, memory, index));
    if (node->upside_down)
        step.dst = view_upside_down(step.dst);
    if (step.constant_bytes)
        step.constants = plan->constants.data + node->constants_offset;

    point_op *ops = plan_ops_of(plan, node);
    if (node->data_node)
        step.data = memory->counters + plan_node_at(plan, node->data_node)->counters_offset;
    if (node->data_node && step.primitive == PRIMITIVE_POINT)
        ops[0].data = step.data;
    step.ops = ops;
    return step;
}

static image_step plane_step(image_step step, int channel)
{
    step.src = view_plane(step.src, channel);
    step.dst = view_plane(step.dst, channel);
    if (step_traits(&step)->pairs_pixels)
        step.other = view_plane(step.other, channel);
    step.first_channel = (uint8_t)channel;
    if (step_traits(&step)->has_border)
        step.window.border.value[0] = step.window.border.value[channel];
    return step;
}

/* Returns the end of the steps. */
static image_step *put_planes(image_step *steps, const image_step *step, int planes)
{
    for (int channel = 0; channel < planes; channel++, steps++) {
        *steps = planes > 1 ? plane_step(*step, channel) : *step;
        step_assert_contract(steps);
    }
    return steps;
}

void plan_bind(image_plan *plan, const plan_memory *memory, image_step *steps)
{
    for (int i = 1; i < plan_node_count(plan); i++) {
        const plan_node *node = plan_node_at(plan, i);
        if (!node_is_step(node))
            continue;
        const plan_piece *pieces = plan_pieces_of(plan, node);
        image_step whole = bound_step(plan, memory, i);
        if (!pieces)
            steps = put_planes(steps, &whole, planes_of(plan, node));
        for (int s = 0; pieces && s < node->source_count; s++) {
            if (rect_is_empty(pieces[s].place))
                continue;
            image_step step = whole;
            step.wave += (uint32_t)s;
            step.x = pieces[s].x;
            step.y = pieces[s].y;
            step.src = source_view(plan, memory, node, s);
            step.dst = view_crop(whole.dst, pieces[s].place);
            steps = put_planes(steps, &step, planes_of(plan, node));
        }
    }
}

void plan_locate_findings(image_plan *plan, const plan_memory *memory)
{
    FOR_EACH (finding, &plan->findings) {
        plan_value image = finding->image;
        image_rect held = plan_node_at(plan, image.node)->region;
        finding->pixels = finding_has_image(finding)
                              ? view_crop(result_view(plan, memory, image.node),
                                          rect_moved(image.window, -held.x, -held.y))
                              : (image_view){0};
        finding->counters =
            memory->counters + plan_node_at(plan, finding->reduction)->counters_offset;
    }
}
