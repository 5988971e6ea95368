/* Folding point steps into the store of the step before them.
 *
 * This removes a trip through memory and never a rounding: every operation still rounds to its
 * own type, so fused and unfused plans give the same bytes. */
#include "lib/plan/passes.h"

static bool changes_nothing(const plan_node *point, const plan_node *producer)
{
    return point->step.op_count == 0 && !point->step.mirror &&
           point->shape.planar == producer->shape.planar;
}

static bool store_can_take(const image_plan *plan, const plan_node *producer,
                           const plan_node *point)
{
    if (changes_nothing(point, producer))
        return !step_traits(&producer->step)->runs_on_host;
    if (step_traits(&producer->step)->has_plain_store)
        return false;

    int ops_before = producer->step.op_count;
    bool ops_adjoin = producer->first_op + ops_before == point->first_op;
    if (!ops_adjoin || ops_before + point->step.op_count > MAX_POINT_OPS)
        return false;
    if (producer->step.primitive == PRIMITIVE_POINT)
        return true;

    /* A step that works plane by plane never holds a whole pixel. */
    bool by_planes = plan_source_of(plan, producer, 0)->shape.planar;
    return !point_ops_reach(plan_ops_of(plan, point), point->step.op_count, POINT_FIRST_UNSHARED) &&
           (point->shape.planar || !by_planes);
}

static bool can_fuse(const image_plan *plan, const plan_node *point)
{
    const plan_node *producer = plan_source_of(plan, point, 0);
    /* What a reduction counts does not exist yet when the producer runs. */
    return point->step.primitive == PRIMITIVE_POINT && point->sources[0].node > 0 &&
           !node_is_given(producer) && !point->data_node && producer->readers == 1 &&
           point->region.width == producer->region.width &&
           point->region.height == producer->region.height && store_can_take(plan, producer, point);
}

static void follow_fusion(const image_plan *plan, plan_value *image)
{
    int producer = plan_node_at(plan, image->node)->fused_into;
    image->node = producer ? producer : image->node;
}

void plan_fuse(image_plan *plan)
{
    for (int i = 1; i < plan_node_count(plan); i++) {
        plan_node *node = plan_node_at(plan, i);
        for (int s = 0; s < node->source_count; s++)
            follow_fusion(plan, &node->sources[s]);
        if (!can_fuse(plan, node))
            continue;

        plan_node *producer = plan_source_of(plan, node, 0);
        producer->step.op_count += node->step.op_count;
        producer->step.mirror ^= node->step.mirror;
        producer->upside_down ^= node->upside_down;
        producer->shape = node->shape;
        producer->readers = node->readers;
        producer->last_stage = node->last_stage;
        node->fused_into = node->sources[0].node;
    }
    follow_fusion(plan, &plan->current);
    FOR_EACH (finding, &plan->findings)
        follow_fusion(plan, &finding->image);
}
