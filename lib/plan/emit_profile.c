/* The steps from a file's own colours to sRGB, in the channels and type that were asked for. */
#include "lib/codec/color/profile.h"
#include "lib/plan/lower.h"
#include "lib/plan/passes.h"

static void emit_profile(image_plan *plan, const color_profile *profile, element_type type)
{
    plan_value table = plan_add_side(plan, &profile->table);
    image_shape shape = plan_shape(plan);
    shape.channels = profile->params.inputs == MAX_CHANNELS ? 3 : shape.channels;
    shape.type = type;
    plan_node *node = plan_add_node(plan, PRIMITIVE_PROFILE, shape);
    node->sources[node->source_count++] = table;
    node->step.profile = profile->params;
    plan->stage_type = type;
}

/* Floats, less the background, are weighted by alpha, and have it back. */
static void emit_blend(image_plan *plan, roccv_background background, element_type type)
{
    float white = type_white(type);
    point_op take = {POINT_LINEAR, TYPE_F32, .a = {1, 1, 1, 1}};
    point_op give = {POINT_LINEAR, type, .a = {white, white, white}};
    for (int c = 0; c < 3; c++) {
        take.b[c] = background.kind == ROCCV_BACKGROUND_RGB ? (float)background.rgb[c] / -255 : -1;
        give.b[c] = -take.b[c] * white;
    }
    emit_point(plan, take);
    emit_point(plan, (point_op){POINT_PREMULTIPLY, TYPE_F32});
    emit_point(plan, give);
    plan->stage_type = type;
}

void emit_to_srgb(image_plan *plan, const srgb_conversion *conversion)
{
    image_shape wanted = conversion->shape;
    element_type stage_type = plan->stage_type;
    bool blends = plan_shape(plan).alpha && !wanted.alpha &&
                  conversion->background.kind != ROCCV_BACKGROUND_NONE;
    /* A matrix takes only the types that stages compute in. */
    bool is_widened =
        wanted.type == TYPE_U16 && wanted.channels == 1 && plan_shape(plan).channels > 1;
    element_type type = is_widened ? TYPE_F32 : wanted.type;
    emit_profile(plan, conversion->profile, blends ? TYPE_F32 : type);
    if (blends)
        emit_blend(plan, conversion->background, type);

    int channels = plan_shape(plan).channels, step = channels > 1;
    if (wanted.channels == 1)
        emit_gray(plan);
    else if (wanted.channels != channels)
        emit_select(plan, (const int[]){0, step, 2 * step, SELECT_WHITE}, wanted.channels);
    if (is_widened)
        emit_linear(plan, TYPE_U16, type_white(TYPE_U16), 0);
    plan->stage_type = stage_type;
}
