/* For stages that take one channel of bytes, whatever the image is. */
#include "lib/base/shape.h"
#include "lib/stages/stages.h"

void emit_interleaved(image_plan *plan)
{
    if (plan_shape(plan).planar)
        emit_layout(plan, false);
}

void emit_as_bytes(image_plan *plan)
{
    element_type type = plan_shape(plan).type;
    float black = type_black(type), white = type == TYPE_I8 ? type_white(type) : plan_white(plan);
    if (type != TYPE_U8)
        emit_linear(plan, TYPE_U8, UINT8_MAX / (white - black), -black);
}

void emit_nonzero(image_plan *plan)
{
    image_shape shape = plan_shape(plan);
    emit_interleaved(plan);
    if (shape.type != TYPE_U8)
        emit_point(plan, (point_op){POINT_LINEAR_ABS, TYPE_U8, .a = {FLT_MAX, FLT_MAX, FLT_MAX}});
    if (shape.channels > 1) /* half of 1 is rounded up */
        emit_matrix(plan, (color_matrix){{{0.5f, 0.5f, 0.5f}}}, 1);
}

plan_value plan_side_mask(image_plan *plan, stage_arg file)
{
    plan_value image = plan_current(plan), mask = plan_side_image(plan, file);
    image_shape own = plan_shape(plan), shape = plan_shape_of(plan, mask);
    if (shape.channels != 1)
        plan_reject(plan, "the mask %s has %d channels, not 1", plan_side_path(plan, mask),
                    shape.channels);
    if (!shape_same_size(shape, own))
        plan_reject(plan, "the mask %s is %dx%d, but the image is %dx%d",
                    plan_side_path(plan, mask), shape.width, shape.height, own.width, own.height);
    plan_resume(plan, mask);
    emit_nonzero(plan);
    mask = plan_current(plan);
    plan_resume(plan, image);
    return mask;
}
