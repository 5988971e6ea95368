/* Adding nodes to a plan. */
#include <inttypes.h>

#include "lib/pipeline/lower.h"

static void *extend(image_plan *plan, byte_buffer *pool, size_t bytes)
{
    void *room = plan->failed ? NULL : buffer_extend(pool, bytes, plan->error);
    plan->failed = !room;
    return room;
}

static void check_limits(image_plan *plan, image_shape shape)
{
    uint64_t most =
        plan->options->max_pixels ? plan->options->max_pixels : ROCCV_DEFAULT_MAX_PIXELS;
    if (shape.width > ROCCV_MAX_SIDE || shape.height > ROCCV_MAX_SIDE)
        plan_reject(plan, "the result would be %dx%d, and the limit is %d pixels a side",
                    shape.width, shape.height, ROCCV_MAX_SIDE);
    else if ((uint64_t)shape.width * (uint64_t)shape.height > most)
        plan_reject(plan,
                    "the result would be %dx%d, and the limit is %" PRIu64 " pixels (--max-pixels)",
                    shape.width, shape.height, most);
}

/* A node that reads the current image, or NULL if the plan has failed. */
static plan_node *add_node(image_plan *plan, step_primitive primitive, image_shape shape)
{
    check_limits(plan, shape);
    plan_node *node = extend(plan, &plan->nodes, sizeof *node);
    if (!node)
        return NULL;
    *node = (plan_node){
        .step.primitive = primitive,
        .shape = shape,
        .source = plan->current,
        .first_op = (int)(plan->ops.size / sizeof(point_op)),
        .first_stage = plan->position,
        .last_stage = plan->position,
    };
    if (!primitive_reduces(primitive))
        plan->current = (plan_value){plan->node_count, shape_rect(shape)};
    plan->node_count++;
    return node;
}

image_shape plan_shape(const image_plan *plan)
{
    image_rect window = plan->current.window;
    return shape_resized(plan_node_at(plan, plan->current.node)->shape, window.width,
                         window.height);
}

void emit_crop(image_plan *plan, image_rect rect)
{
    if (plan->failed)
        return;
    rect.x += plan->current.window.x;
    rect.y += plan->current.window.y;
    plan->current.window = rect;
}

void emit_flip(image_plan *plan, bool horizontal, bool vertical)
{
    plan_node *node = add_node(plan, PRIMITIVE_POINT, plan_shape(plan));
    if (node) {
        node->step.mirror = horizontal;
        node->upside_down = vertical;
    }
}

void emit_transpose(image_plan *plan)
{
    image_shape shape = plan_shape(plan);
    add_node(plan, PRIMITIVE_TRANSPOSE, shape_resized(shape, shape.height, shape.width));
}

void emit_layout(image_plan *plan, bool planar)
{
    image_shape shape = plan_shape(plan);
    shape.planar = planar;
    add_node(plan, PRIMITIVE_POINT, shape);
}

void emit_pad(image_plan *plan, image_rect rect, image_border border)
{
    image_shape shape = shape_resized(plan_shape(plan), rect.width, rect.height);
    plan_node *node = add_node(plan, PRIMITIVE_PAD, shape);
    if (node) {
        node->step.x = rect.x;
        node->step.y = rect.y;
        node->step.window = (window_params){1, 1, border};
    }
}

void emit_point_with(image_plan *plan, point_op op, int reduction)
{
    op.white = plan_white(plan);
    image_shape shape = plan_shape(plan);
    shape.type = op.type;
    plan_node *node = add_node(plan, PRIMITIVE_POINT, shape);
    point_op *stored = extend(plan, &plan->ops, sizeof op);
    if (stored) {
        *stored = op;
        node->step.op_count = 1;
        node->data_node = reduction;
    }
}

void emit_point(image_plan *plan, point_op op)
{
    emit_point_with(plan, op, 0);
}

void emit_linear(image_plan *plan, element_type type, float scale, float offset)
{
    emit_point(plan, (point_op){POINT_LINEAR, type, .a = {scale, scale, scale, scale},
                                .b = {offset, offset, offset, offset}});
}

void emit_resample(image_plan *plan, resample_params resample)
{
    image_shape shape = shape_resized(plan_shape(plan), resample.horizontal.result_size,
                                      resample.vertical.result_size);
    plan_node *node = add_node(plan, PRIMITIVE_RESAMPLE, shape);
    if (node)
        node->step.resample = resample;
}

void emit_filter(image_plan *plan, window_params window, const float *across, const float *down)
{
    size_t offset = plan->constants.size, bytes = (window.width + window.height) * sizeof(float);
    plan_node *node = add_node(plan, PRIMITIVE_FILTER, plan_shape(plan));
    float *weights = extend(plan, &plan->constants, bytes);
    if (!weights)
        return;
    memcpy(weights, across, window.width * sizeof(float));
    memcpy(weights + window.width, down, window.height * sizeof(float));
    node->constants_offset = offset;
    node->step.constant_bytes = (uint32_t)bytes;
    node->step.x = -(window.width / 2);
    node->step.y = -(window.height / 2);
    node->step.window = window;
}

int emit_luma_sum(image_plan *plan, float scale)
{
    plan_node *node = add_node(plan, PRIMITIVE_LUMA_SUM, plan_shape(plan));
    if (node) {
        node->step.luma_scale = scale;
        node->counter_bytes = sizeof(int64_t);
    }
    return plan->node_count - 1;
}
