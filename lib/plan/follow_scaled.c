/* A picture that goes with a leader of another size, as in super-resolution. It takes the stages
 * that move no pixel as they are, and in place of the others it makes the leader's moves, in
 * proportion. */
#include "lib/base/matrix.h"
#include "lib/base/shape.h"
#include "lib/plan/follow.h"
#include "lib/plan/lower.h"

static int in_proportion(int length, double ratio)
{
    return imax((int)lround(length * ratio), 1);
}

static resample_axis scale_axis(resample_axis axis, int source, int result)
{
    double ratio = (double)source / axis.source_size;
    bool is_whole = axis.start == 0 && axis.scale == (double)axis.source_size / axis.result_size;
    axis.start *= ratio;
    axis.scale =
        is_whole ? (double)source / result : axis.scale * ratio * axis.result_size / result;
    axis.source_size = source;
    axis.result_size = result;
    return axis;
}

/* Between the pixel centres of two sizes of one picture. */
static void scaling(double matrix[9], double across, double down)
{
    memcpy(matrix, (double[9]){across, 0, (across - 1) / 2, 0, down, (down - 1) / 2, 0, 0, 1},
           9 * sizeof *matrix);
}

static void scale_warp(plan_move *own, const plan_move *move)
{
    double to_leader[9], from_leader[9], product[9];
    scaling(to_leader, (double)move->to.width / own->to.width,
            (double)move->to.height / own->to.height);
    scaling(from_leader, (double)own->from.width / move->from.width,
            (double)own->from.height / move->from.height);
    matrix_multiply(product, move->warp.matrix, to_leader);
    matrix_multiply(own->warp.matrix, from_leader, product);
}

void follow_in_proportion(image_plan *plan, const image_plan *leader)
{
    plan->leader = leader;
    plan->proportion[0] = (double)plan_shape(plan).width / leader->upright.width;
    plan->proportion[1] = (double)plan_shape(plan).height / leader->upright.height;
}

plan_move move_in_proportion(image_plan *plan, const plan_move *move)
{
    double *ratio = plan->proportion, across = ratio[0], down = ratio[1];
    plan_move own = *move;
    own.from = plan_shape(plan);
    if (across == 1 && down == 1)
        return own;
    own.to =
        (image_rect){(int)lround(move->to.x * across), (int)lround(move->to.y * down),
                     in_proportion(move->to.width, across), in_proportion(move->to.height, down)};
    if (move->kind == MOVE_TRANSPOSE) {
        ratio[0] = down;
        ratio[1] = across;
    } else if (move->kind == MOVE_CROP) {
        own.to.width = imin(own.to.width, own.from.width);
        own.to.height = imin(own.to.height, own.from.height);
        own.to.x = imin(own.to.x, own.from.width - own.to.width);
        own.to.y = imin(own.to.y, own.from.height - own.to.height);
    } else if (move->kind == MOVE_RESAMPLE) {
        own.resample.horizontal =
            scale_axis(move->resample.horizontal, own.from.width, own.to.width);
        own.resample.vertical = scale_axis(move->resample.vertical, own.from.height, own.to.height);
    } else if (move_has_field(move)) {
        for (int axis = 0; axis < 2; axis++) {
            own.field.frequency[axis] /= (float)ratio[axis];
            own.field.gain[axis] *= (float)ratio[axis];
        }
    } else if (move->map) {
        plan_reject(plan, "it is not of the first picture's size, so it cannot follow remap");
    } else if (move->kind == MOVE_WARP) {
        scale_warp(&own, move);
    }
    return own;
}

void emit_move(image_plan *plan, const plan_move *move)
{
    warp_transform transform = {.width = move->to.width, .height = move->to.height};
    memcpy(transform.backward, move->warp.matrix, sizeof transform.backward);
    switch (move->kind) {
    case MOVE_CROP: emit_crop(plan, move->to); break;
    case MOVE_PAD: emit_pad(plan, move->to, move->window.border); break;
    case MOVE_FLIP: emit_flip(plan, move->horizontal, move->vertical); break;
    case MOVE_TRANSPOSE: emit_transpose(plan); break;
    case MOVE_RESAMPLE: emit_resample(plan, move->resample); break;
    case MOVE_WARP:
        if (move->map)
            emit_remap(plan, plan_add_side(plan, move->map), move->warp, move->window);
        else if (move_has_field(move))
            emit_displacement(plan, move->field, move->window);
        else
            emit_warp(plan, &transform, move->window);
        break;
    }
}

/* The leader may have other channels, and another white. */
static void recolor_border(const image_plan *plan, const plan_move *move, float *value)
{
    int colors = move->from.channels - move->from.alpha;
    for (int c = 0; c < plan_shape(plan).channels; c++)
        value[c] = c == 3 && move->from.channels < 4
                       ? plan_white(plan)
                       : move->window.border.value[c == 3 ? c : imin(c, colors - 1)] *
                             plan_white(plan) / move->white;
}

static void lower_leaders_moves(image_plan *plan, const stage_arg *args)
{
    (void)args;
    FOR_EACH (move, &plan->leader->moves)
        if (move->turn == plan->turn) {
            plan_move own = move_in_proportion(plan, move);
            recolor_border(plan, move, own.window.border.value);
            emit_move(plan, &own);
        }
}

const stage_def stage_of_leader = {.lower = lower_leaders_moves};
