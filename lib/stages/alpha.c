/* For stages that would otherwise make an opaque picture transparent. */
#include "lib/stages/stages.h"

/* A subtraction does it: the colours less nothing, and some base less (that base less alpha). */
void restore_alpha(image_plan *plan, plan_value source)
{
    image_shape shape = plan_shape(plan);
    if (!shape.alpha)
        return;
    float base = shape.type == TYPE_U8 ? UINT8_MAX : 0;
    emit_point(plan, (point_op){POINT_LINEAR, shape.type, .a = {1, 1, 1, 0}, .b = {[3] = base}});
    plan_value colors = plan_current(plan);
    plan_resume(plan, source);
    emit_point(plan, (point_op){POINT_LINEAR, shape.type, .a = {[3] = -1}, .b = {[3] = base}});
    plan_value alpha = plan_current(plan);
    plan_resume(plan, colors);
    emit_combine(plan, alpha, (combine_params){COMBINE_SUBTRACT});
}

void color_of(const image_plan *plan, stage_arg color, float pixel[MAX_CHANNELS])
{
    for (int c = 0; c < MAX_CHANNELS; c++)
        pixel[c] = plan_pixel_value(plan, arg_item(color, c));
    if (plan_shape(plan).alpha && arg_length(color) < MAX_CHANNELS)
        pixel[3] = plan_pixel_value(plan, type_white(plan->stage_type));
}
