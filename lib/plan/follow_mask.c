/* A mask's plan: each move of its image, made without ever blending two classes. */
#include "kernels/warp.h"
#include "lib/plan/follow.h"
#include "lib/plan/lower.h"
#include "lib/plan/passes.h"

/* FILTER_NEAREST breaks ties as torchvision does, but takes only a whole axis. For a part of one,
 * a box that is a pixel wide has one tap too. */
static resample_axis nearest(resample_axis axis)
{
    bool is_whole = axis.start == 0 && axis.scale == (double)axis.source_size / axis.result_size;
    axis.filter = is_whole ? FILTER_NEAREST : FILTER_BOX;
    axis.antialias = false;
    return axis;
}

static void emit_nearest_warp(image_plan *plan, const plan_move *move, image_border fill)
{
    window_params window = {WARP_NEAREST, WARP_NEAREST, fill};
    warp_transform transform = {.width = move->to.width, .height = move->to.height};
    memcpy(transform.backward, move->warp.matrix, sizeof transform.backward);
    if (move->map)
        emit_remap(plan, plan_add_side(plan, move->map), move->warp, window);
    else
        emit_warp(plan, &transform, window);
}

static void emit_move(image_plan *plan, const plan_move *move, image_border fill)
{
    const resample_params *resample = &move->resample;
    switch (move->kind) {
    case MOVE_CROP: emit_crop(plan, move->to); break;
    case MOVE_PAD: emit_pad(plan, move->to, fill); break;
    case MOVE_FLIP: emit_flip(plan, move->horizontal, move->vertical); break;
    case MOVE_TRANSPOSE: emit_transpose(plan); break;
    case MOVE_RESAMPLE:
        emit_resample(
            plan, (resample_params){nearest(resample->horizontal), nearest(resample->vertical)});
        break;
    case MOVE_WARP: emit_nearest_warp(plan, move, fill); break;
    }
}

bool plan_mask(image_plan *plan, const image_plan *image, const image_info *mask, int fill,
               roccv_error *error)
{
    static const plan_options options = {.max_pixels = UINT64_MAX};
    if (!plan_begin(plan, &options, mask->shape, mask->orientation, MASK_POSITION, error))
        return false;
    bool widens = mask->shape.type != TYPE_U8;
    if (widens)
        emit_linear(plan, TYPE_F32, 1, 0);
    FOR_EACH (move, &image->moves)
        emit_move(plan, move, (image_border){BORDER_CONSTANT, {(float)fill}});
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
