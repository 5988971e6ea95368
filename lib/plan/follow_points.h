/* Where a move takes a point, which lies as a box's corners do; and where it reads a pixel. */
#pragma once

#include "kernels/warp.h"
#include "lib/plan/follow.h"

/* Where a warp reads a pixel of its result. Nothing else that follows an image looks at a map. */
static inline warp_position move_locate(const plan_move *move, int x, int y, int taps)
{
    image_step step = {.warp = move->warp};
    if (move->map)
        step.other = move->map->pixels;
    return warp_locate(&step, x, y, taps);
}

/* The same for the pixel's centre, as a point. */
static inline plane_point move_source(const plan_move *move, int x, int y)
{
    warp_position read = move_locate(move, x, y, WARP_LINEAR);
    return (plane_point){(double)read.x / PHASES + 0.5, (double)read.y / PHASES + 0.5};
}

/* A move, as it leads from the source to the result. */
typedef struct {
    const plan_move *move;
    bool has_formula; /* a map has none, and can only be searched */
    double matrix[9]; /* of a warp that has */
} forward_move;

forward_move move_forward(const plan_move *move);

/* Whether the formula takes straight edges within the bounds to straight edges. It does not across
 * the horizon of a perspective. */
bool move_keeps_edges(const forward_move *forward, plane_bounds bounds);

/* These two are for a move that has a formula. The latter is around the four corners. */
plane_point move_point(const forward_move *forward, plane_point point);
plane_bounds move_bounds(const forward_move *forward, plane_bounds bounds);

/* Moves a point, by any move, and says whether it is on the result. */
bool move_onto_result(const forward_move *forward, plane_point *point);

/* Whether the move turns over an object, given where that was and where it now is. */
bool move_mirrors(const forward_move *forward, plane_bounds was, plane_bounds is);

/* The pixels of the result that are read from within some bounds, and where they are read. */
typedef struct {
    plane_bounds pixels, sources;
} warp_reach;

warp_reach move_search(const plan_move *move, plane_bounds bounds);

/* Pixels of the result, among which are all that come from within the bounds. */
image_rect move_window(const forward_move *forward, plane_bounds bounds);

static inline plane_bounds move_result_bounds(const plan_move *move)
{
    return (plane_bounds){0, 0, move->to.width, move->to.height};
}

/* Moves a box's figure and clips it. If the figure leads the box, this places the box too. */
bool figure_move(roccv_box *box, const forward_move *forward, roccv_error *error);

/* Moves a box and clips it, with no regard to its figure. */
void box_move(roccv_box *box, const forward_move *forward);
bool box_is_left(const roccv_box *box);
