/* A mask's plan: each move of its image, made without ever blending two classes. */
#include "kernels/warp.h"
#include "lib/plan/follow.h"
#include "lib/plan/lower.h"
#include "lib/plan/passes.h"

/* FILTER_NEAREST breaks ties as torchvision does, but takes only a whole axis. For a part of one,
 * a box that is a pixel wide has one tap too. */
resample_axis axis_nearest(resample_axis axis)
{
    bool is_whole = axis.start == 0 && axis.scale == (double)axis.source_size / axis.result_size;
    axis.filter = is_whole ? FILTER_NEAREST : FILTER_BOX;
    axis.antialias = false;
    return axis;
}

static void emit_nearest_resample(image_plan *plan, resample_params resample)
{
    emit_resample(plan, (resample_params){axis_nearest(resample.horizontal),
                                          axis_nearest(resample.vertical)});
}

static void join_partners_masks(image_plan *plan, const plan_move *move)
{
    const image_plan *picture = plan->leader;
    element_type type = plan_shape(plan).type, stored = plan_node_at(plan, 0)->shape.type;
    plan_value masks[MAX_SOURCES] = {plan_current(plan)};
    plan_piece pieces[MAX_SOURCES] = {
        {{0, 0, move->to.width, move->to.height}, -move->to.x, -move->to.y}};
    for (int i = 0; i < picture->partner_count; i++) {
        const plan_partner *partner = &picture->partners[i];
        const sample_part *mask = sample_find(partner->sample, ROLE_MASK);
        if (type_size(mask->info.shape.type) > type_size(stored))
            plan_reject(plan, "it has fewer bits than that of its partner, %s", part_title(mask));
        plan_add_partner(plan, partner->sample, mask);
        if (plan_shape(plan).type != type)
            emit_linear(plan, type, 1, 0);
        emit_nearest_resample(plan, partner->resample);
        masks[i + 1] = plan_current(plan);
        pieces[i + 1] = partner->piece;
    }
    emit_join(plan, masks, pieces, picture->partner_count + 1, move->window.border);
}

static void emit_nearest(image_plan *plan, plan_move move, float fill)
{
    move.window = (window_params){WARP_NEAREST, WARP_NEAREST, {BORDER_CONSTANT, {fill}}};
    if (move.kind == MOVE_RESAMPLE)
        emit_nearest_resample(plan, move.resample);
    else if (move.joins_partners)
        join_partners_masks(plan, &move);
    else
        emit_move(plan, &move);
}

bool plan_mask(image_plan *plan, const image_plan *image, const image_info *mask, int fill,
               roccv_error *error)
{
    static const plan_options options = {.max_pixels = UINT64_MAX};
    if (!plan_begin(plan, &options, mask->shape, mask->orientation, MASK_POSITION, error))
        return false;
    bool widens = mask->shape.type != TYPE_U8 && mask->shape.type != TYPE_F32;
    follow_in_proportion(plan, image);
    if (widens)
        emit_linear(plan, TYPE_F32, 1, 0);
    FOR_EACH (move, &image->moves)
        emit_nearest(plan, move_in_proportion(plan, move), (float)fill);
    if (widens)
        emit_linear(plan, mask->shape.type, 1, 0);
    return plan_finish(plan);
}

bool moves_may_add_pixels(const image_plan *plan)
{
    FOR_EACH (move, &plan->moves)
        if (move->kind == MOVE_PAD || move->kind == MOVE_WARP)
            return true;
    return false;
}
