/* Adding nodes to a plan. */
#include <inttypes.h>

#include "kernels/warp.h"
#include "lib/plan/lower.h"
#include "lib/plan/passes.h"

static plan_node *add_node(image_plan *plan, image_shape shape)
{
    static _Thread_local plan_node unused;
    plan->failed = plan->failed || !array_resize(&plan->nodes, plan->nodes.count + 1, plan->error);
    plan_node *node = plan->failed ? &unused : plan_node_at(plan, plan_node_count(plan) - 1);
    *node = (plan_node){.shape = shape};
    return node;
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

plan_node *plan_add_node(image_plan *plan, step_primitive primitive, image_shape shape)
{
    check_limits(plan, shape);
    plan_node *node = add_node(plan, shape);
    node->step.primitive = primitive;
    node->sources[node->source_count++] = plan->current;
    node->first_op = (int)plan->ops.count;
    node->first_stage = node->last_stage = plan->position;
    if (!plan->failed && !primitive_table[primitive].reduces)
        plan->current = (plan_value){plan_node_count(plan) - 1, shape_rect(shape)};
    return node;
}

image_shape plan_shape_of(const image_plan *plan, plan_value image)
{
    return shape_resized(plan_node_at(plan, image.node)->shape, image.window.width,
                         image.window.height);
}

image_shape plan_shape(const image_plan *plan)
{
    return plan_shape_of(plan, plan->current);
}

plan_value plan_current(const image_plan *plan)
{
    return plan->current;
}

void plan_resume(image_plan *plan, plan_value image)
{
    plan->current = image;
}

plan_value plan_side_image(image_plan *plan, stage_arg file)
{
    const side_image *side =
        plan->failed ? NULL : file_arg_image(file.file, plan->options->sample, plan->error);
    plan->failed = !side;
    return side ? plan_add_side(plan, side) : plan->current;
}

plan_value plan_add_side(image_plan *plan, const side_image *side)
{
    plan_node *node = add_node(plan, side->pixels.shape);
    if (plan->failed)
        return plan->current;
    node->side = side;
    node->side_pixels = side->pixels.data;
    plan->side_count++;
    return (plan_value){plan_node_count(plan) - 1, shape_rect(node->shape)};
}

plan_partner *plan_add_partner(image_plan *plan, const input_sample *sample,
                               const sample_part *part)
{
    plan_node *node = add_node(plan, part->info.shape);
    if (plan->failed)
        return NULL;
    assert(plan->partner_count < MAX_PARTNERS);
    node->partner = ++plan->partner_count;
    plan->current = (plan_value){plan_node_count(plan) - 1, shape_rect(node->shape)};
    emit_upright(plan, part->info.orientation);
    plan_partner *partner = &plan->partners[plan->partner_count - 1];
    *partner = (plan_partner){sample, part, .upright = plan_shape(plan)};
    return partner;
}

const char *plan_side_path(const image_plan *plan, plan_value image)
{
    const side_image *side = plan_node_at(plan, image.node)->side;
    return side ? side->path : "";
}

void emit_crop(image_plan *plan, image_rect rect)
{
    if (!plan->failed)
        plan->current.window = rect_moved(rect, plan->current.window.x, plan->current.window.y);
}

void emit_flip(image_plan *plan, bool horizontal, bool vertical)
{
    plan_node *node = plan_add_node(plan, PRIMITIVE_POINT, plan_shape(plan));
    node->step.mirror = horizontal;
    node->upside_down = vertical;
}

void emit_transpose(image_plan *plan)
{
    image_shape shape = plan_shape(plan);
    plan_add_node(plan, PRIMITIVE_TRANSPOSE, shape_resized(shape, shape.height, shape.width));
}

void emit_layout(image_plan *plan, bool planar)
{
    image_shape shape = plan_shape(plan);
    shape.planar = planar;
    plan_add_node(plan, PRIMITIVE_POINT, shape);
}

void emit_pad(image_plan *plan, image_rect rect, image_border border)
{
    image_shape shape = shape_resized(plan_shape(plan), rect.width, rect.height);
    plan_node *node = plan_add_node(plan, PRIMITIVE_PAD, shape);
    node->step.x = rect.x;
    node->step.y = rect.y;
    node->step.window = (window_params){1, 1, border};
}

void emit_join(image_plan *plan, const plan_value *images, const plan_piece *pieces, int count,
               image_border border)
{
    image_rect all = {0};
    int first_piece = (int)plan->pieces.count + 1;
    for (int i = 0; i < count; i++) {
        all = rect_union(all, pieces[i].place);
        plan->failed = plan->failed || !array_append(&plan->pieces, plan->error, pieces[i]);
    }
    plan_node *node =
        plan_add_node(plan, PRIMITIVE_PAD, shape_resized(plan_shape(plan), all.width, all.height));
    memcpy(node->sources, images, (size_t)count * sizeof *images);
    node->source_count = count;
    node->first_piece = first_piece;
    node->step.x = -pieces->x;
    node->step.y = -pieces->y;
    node->step.window = (window_params){1, 1, border};
}

void emit_point_with(image_plan *plan, point_op op, int reduction)
{
    op.white = plan_white(plan);
    image_shape shape = plan_shape(plan);
    shape.type = op.type;
    shape.channels = (uint8_t)point_channels_after(&op, shape.channels);
    shape.alpha &= shape.channels == MAX_CHANNELS;
    plan_node *node = plan_add_node(plan, PRIMITIVE_POINT, shape);
    plan->failed = plan->failed || !array_append(&plan->ops, plan->error, op);
    node->step.op_count = 1;
    node->data_node = reduction;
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

void emit_select(image_plan *plan, const int *order, int channels)
{
    image_shape shape = plan_shape(plan);
    point_op op = {POINT_SELECT, shape.type, .channels = (uint8_t)channels};
    memcpy(op.order, order, channels * sizeof *order);
    emit_point(plan, op);
    if (!plan->failed && channels == MAX_CHANNELS)
        plan_node_at(plan, plan->current.node)->shape.alpha =
            order[3] == SELECT_WHITE || (order[3] == 3 && shape.alpha);
}

static point_op matrix_op(element_type type, color_matrix matrix, int channels)
{
    float one = (float)(1 << matrix_fraction_bits(channels));
    for (int c = 0; c < 3 && type == TYPE_U8; c++) {
        matrix.row[c][3] += 0.5f; /* the operation truncates */
        for (int i = 0; i < 4; i++)
            matrix.row[c][i] = rintf(matrix.row[c][i] * one) / one;
    }
    return (point_op){POINT_MATRIX, type, .channels = (uint8_t)channels, .matrix = matrix};
}

void emit_matrix(image_plan *plan, color_matrix matrix, int channels)
{
    emit_point(plan, matrix_op(plan_shape(plan).type, matrix, channels));
}

void emit_gray(image_plan *plan)
{
    /* On u8, blue is rounded down, so that the sum is 1. */
    float blue = plan_shape(plan).type == TYPE_U8 ? 3735 * 0x1p-15f : LUMA_BLUE;
    if (plan_shape(plan).channels > 1)
        emit_matrix(plan, (color_matrix){{{LUMA_RED, LUMA_GREEN, blue}}}, 1);
}

static void add_nv12(image_plan *plan, step_primitive primitive, color_matrix matrix, int height,
                     int channels)
{
    image_shape shape = plan_shape(plan);
    if (shape.planar)
        emit_layout(plan, false);
    plan_node *node = plan_add_node(plan, primitive,
                                    (image_shape){shape.width, height, (uint8_t)channels, TYPE_U8});
    point_op op = matrix_op(TYPE_U8, matrix, 3);
    node->step.matrix = byte_matrix_of(&op);
    if (shape.planar)
        emit_layout(plan, true);
}

void emit_to_nv12(image_plan *plan, color_matrix matrix)
{
    add_nv12(plan, PRIMITIVE_TO_NV12, matrix, plan_shape(plan).height / 2 * 3, 1);
}

void emit_from_nv12(image_plan *plan, color_matrix matrix)
{
    add_nv12(plan, PRIMITIVE_FROM_NV12, matrix, plan_shape(plan).height / 3 * 2, 3);
}

void emit_noise(image_plan *plan, noise_params noise)
{
    plan_add_node(plan, PRIMITIVE_NOISE, plan_shape(plan))->step.noise = noise;
}

void emit_fill(image_plan *plan, fill_params fill)
{
    plan_add_node(plan, PRIMITIVE_FILL, plan_shape(plan))->step.fill = fill;
}

void emit_resample(image_plan *plan, resample_params resample)
{
    image_shape shape = shape_resized(plan_shape(plan), resample.horizontal.result_size,
                                      resample.vertical.result_size);
    plan_add_node(plan, PRIMITIVE_RESAMPLE, shape)->step.resample = resample;
}

void plan_give_constants(image_plan *plan, plan_node *node, const void *constants, size_t bytes)
{
    node->constants_offset = plan->constants.size;
    node->step.constant_bytes = (uint32_t)bytes;
    /* Bytes may be followed by floats. */
    void *stored = buffer_extend(&plan->constants, align_up(bytes, sizeof(float)), plan->error);
    plan->failed |= !stored;
    if (stored && bytes > 0)
        memcpy(stored, constants, bytes);
}

void emit_window_at(image_plan *plan, step_primitive primitive, window_params window, int anchor_x,
                    int anchor_y, const void *constants, size_t bytes)
{
    plan_node *node = plan_add_node(plan, primitive, plan_shape(plan));
    node->step.x = -anchor_x;
    node->step.y = -anchor_y;
    node->step.window = window;
    plan_give_constants(plan, node, constants, bytes);
}

void emit_window(image_plan *plan, step_primitive primitive, window_params window)
{
    emit_window_at(plan, primitive, window, window.width / 2, window.height / 2, NULL, 0);
}

void emit_box_comparison(image_plan *plan, window_params window, combine_params comparison)
{
    emit_window(plan, PRIMITIVE_BOX, window);
    if (!plan->failed)
        plan_node_at(plan, plan->current.node)->step.box = (box_params){true, comparison};
}

void emit_filter(image_plan *plan, window_params window, const float *across, const float *down)
{
    float weights[2 * MAX_WINDOW];
    memcpy(weights, across, window.width * sizeof(float));
    memcpy(weights + window.width, down, window.height * sizeof(float));
    emit_window_at(plan, PRIMITIVE_FILTER, window, window.width / 2, window.height / 2, weights,
                   (window.width + window.height) * sizeof(float));
}

void emit_stencil(image_plan *plan, window_params window, stencil_params stencil,
                  const float *constants)
{
    size_t count = (size_t)window.width * window.height << (stencil.kind == STENCIL_MAGNITUDE);
    emit_window_at(plan, PRIMITIVE_STENCIL, window, window.width / 2, window.height / 2, constants,
                   count * sizeof(float));
    if (!plan->failed) {
        plan_node *node = plan_node_at(plan, plan->current.node);
        node->step.stencil = stencil;
        if (stencil_gives_floats(stencil.kind))
            node->shape.type = TYPE_F32;
    }
}

void emit_warp(image_plan *plan, const warp_transform *transform, window_params window)
{
    image_shape shape = shape_resized(plan_shape(plan), transform->width, transform->height);
    plan_node *node = plan_add_node(plan, PRIMITIVE_WARP, shape);
    node->step.window = window;
    node->step.warp.kind = warp_kind_of(transform->backward, shape);
    memcpy(node->step.warp.matrix, transform->backward, sizeof transform->backward);
}

void emit_remap(image_plan *plan, plan_value map, warp_params warp, window_params window)
{
    image_shape shape = shape_resized(plan_shape(plan), map.window.width, map.window.height);
    plan_node *node = plan_add_node(plan, PRIMITIVE_WARP, shape);
    node->sources[node->source_count++] = map;
    node->step.window = window;
    node->step.warp = warp;
}

void emit_displacement(image_plan *plan, field_params field, window_params window)
{
    plan_value image = plan->current;
    plan_node *node = plan_add_node(
        plan, PRIMITIVE_FIELD, (image_shape){image.window.width, image.window.height, 2, TYPE_F32});
    node->source_count = 0;
    node->step.field = field;
    plan_value map = plan->current;
    plan->current = image;
    emit_remap(plan, map, (warp_params){WARP_RELATIVE_MAP, {1, 0, 0, 0, 1, 0}}, window);
}

void emit_combine(image_plan *plan, plan_value other, combine_params combination)
{
    plan_node *node = plan_add_node(plan, PRIMITIVE_COMBINE, plan_shape(plan));
    node->sources[node->source_count++] = other;
    node->step.combine = combination;
}

static void add_overlay(image_plan *plan, byte_span patches, int count, const plan_value *image,
                        const plan_value *mask)
{
    bool planar = plan_shape(plan).planar;
    if (planar)
        emit_layout(plan, false);
    plan_node *node = plan_add_node(plan, PRIMITIVE_OVERLAY, plan_shape(plan));
    node->step.overlay = (overlay_params){.white = plan_white(plan), count};
    if (image)
        node->sources[node->source_count++] = *image;
    if (mask)
        node->sources[node->source_count++] = *mask;
    plan_give_constants(plan, node, patches.data, patches.size);
    if (planar)
        emit_layout(plan, true);
}

void emit_overlay(image_plan *plan, const plan_value *image, const plan_value *mask,
                  image_rect place)
{
    overlay_patch patch = {place};
    add_overlay(plan, (byte_span){(const uint8_t *)&patch, sizeof patch}, 1, image, mask);
}

void emit_patches(image_plan *plan, byte_span patches, int count)
{
    add_overlay(plan, patches, count, NULL, NULL);
}

void emit_jpeg(image_plan *plan, jpeg_params jpeg, const uint8_t steps[2 * JPEG_COEFFICIENTS])
{
    plan_node *node = plan_add_node(plan, PRIMITIVE_JPEG, plan_shape(plan));
    node->step.jpeg = jpeg;
    plan_give_constants(plan, node, steps, 2 * (size_t)JPEG_COEFFICIENTS);
}
