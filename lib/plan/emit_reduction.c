/* Adding the nodes that count over a whole image, and those that read their counts. */
#include "lib/plan/lower.h"
#include "lib/plan/passes.h"

int emit_luma_sum(image_plan *plan, float scale)
{
    plan_node *node = plan_add_node(plan, PRIMITIVE_LUMA_SUM, plan_shape(plan));
    node->step.luma_scale = scale;
    node->counter_bytes = sizeof(int64_t);
    return plan_node_count(plan) - 1;
}

int emit_gray_sums(image_plan *plan)
{
    plan_add_node(plan, PRIMITIVE_GRAY_SUMS, plan_shape(plan))->counter_bytes = sizeof(gray_sums);
    return plan_node_count(plan) - 1;
}

int emit_range(image_plan *plan)
{
    plan_node *node = plan_add_node(plan, PRIMITIVE_RANGE, plan_shape(plan));
    node->counter_bytes = MAX_CHANNELS * sizeof(channel_range);
    return plan_node_count(plan) - 1;
}

static int add_tone_node(image_plan *plan, step_primitive primitive, tone_params tone,
                         int data_node, size_t bytes_per_level)
{
    plan_node *node = plan_add_node(plan, primitive, plan_shape(plan));
    node->step.tone = tone;
    node->data_node = data_node;
    node->counter_bytes = bytes_per_level * TONE_LEVELS * (size_t)tone_table_count(&tone);
    return plan_node_count(plan) - 1;
}

int emit_tone_curves(image_plan *plan, tone_params tone)
{
    int histograms = add_tone_node(plan, PRIMITIVE_HISTOGRAM, tone, 0, sizeof(uint32_t));
    return add_tone_node(plan, PRIMITIVE_TONE_CURVES, tone, histograms, sizeof(uint8_t));
}

static int add_histogram(image_plan *plan)
{
    image_shape shape = plan_shape(plan);
    tone_params whole = {1, 1, shape.width, shape.height, shape.channels};
    return add_tone_node(plan, PRIMITIVE_HISTOGRAM, whole, 0, sizeof(uint32_t));
}

int emit_threshold_curve(image_plan *plan, threshold_params threshold)
{
    int histogram = add_histogram(plan);
    plan_node *node = plan_add_node(plan, PRIMITIVE_THRESHOLD_CURVE, plan_shape(plan));
    node->step.threshold = threshold;
    node->data_node = histogram;
    node->counter_bytes = TONE_LEVELS;
    return plan_node_count(plan) - 1;
}

void emit_counts(image_plan *plan, const plan_value *mask)
{
    image_shape shape = plan_shape(plan);
    int histogram = add_histogram(plan);
    if (mask && !plan->failed) {
        plan_node *counting = plan_node_at(plan, histogram);
        counting->sources[counting->source_count++] = *mask;
    }
    plan_node *node =
        plan_add_node(plan, PRIMITIVE_COUNTS,
                      (image_shape){TONE_LEVELS, 1, shape.channels, TYPE_U32, shape.planar});
    node->data_node = histogram;
}

void emit_tone_tiles(image_plan *plan, tone_params tone, int curves)
{
    add_tone_node(plan, PRIMITIVE_TONE_TILES, tone, curves, 0);
}
