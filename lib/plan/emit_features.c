/* Adding the nodes that take a whole image at once: its components, gradients and holes. */
#include "lib/plan/lower.h"
#include "lib/plan/passes.h"

void emit_despeckled(image_plan *plan, components_params components)
{
    plan_add_node(plan, PRIMITIVE_COMPONENTS, plan_shape(plan))->step.components = components;
}

int emit_labels(image_plan *plan, components_params components)
{
    image_shape shape = plan_shape(plan);
    shape.type = TYPE_I32;
    plan_node *node = plan_add_node(plan, PRIMITIVE_COMPONENTS, shape);
    node->step.components = components;
    node->counter_bytes = sizeof(uint32_t);
    return plan_node_count(plan) - 1;
}

void emit_component_rows(image_plan *plan, int labels)
{
    image_shape shape = plan_shape(plan);
    plan_node *node = plan_add_node(plan, PRIMITIVE_COMPONENT_ROWS, shape);
    if (plan->failed)
        return;
    /* Few of the rows are ever written, so they do not count against the limit on pixels. */
    size_t most = most_components(shape, plan_node_at(plan, labels)->step.components);
    node->shape = (image_shape){COMPONENT_ROWS_ACROSS * sizeof(component_row) / sizeof(uint32_t),
                                (int)(most / COMPONENT_ROWS_ACROSS + 1), 1, TYPE_U32};
    node->data_node = labels;
    plan->current.window = shape_rect(node->shape);
}

static plan_node *add_hog_node(image_plan *plan, step_primitive primitive, hog_params hog,
                               int width, int height)
{
    plan_node *node = plan_add_node(plan, primitive, (image_shape){width, height, 1, TYPE_F32});
    node->step.hog = hog;
    return node;
}

void emit_hog_cells(image_plan *plan, hog_params hog, const hog_vector *starts)
{
    image_shape shape = plan_shape(plan);
    plan_node *node = add_hog_node(plan, PRIMITIVE_HOG_CELLS, hog,
                                   shape.width / hog.cell * hog.bins, shape.height / hog.cell);
    plan_give_constants(plan, node, starts, hog.bins * sizeof *starts);
}

void emit_hog_blocks(image_plan *plan, hog_params hog)
{
    image_shape cells = plan_shape(plan);
    add_hog_node(plan, PRIMITIVE_HOG_BLOCKS, hog,
                 (cells.width / hog.bins - hog.block + 1) * hog_block_length(hog),
                 cells.height - hog.block + 1);
}

void emit_inpaint(image_plan *plan, plan_value mask, inpaint_params inpaint)
{
    plan_node *node = plan_add_node(plan, PRIMITIVE_INPAINT, plan_shape(plan));
    node->sources[node->source_count++] = mask;
    node->step.inpaint = inpaint;
}
