/* Where a move takes an object's outline, mask, rotated box and keypoints. */
#include "lib/plan/follow_points.h"

typedef struct {
    const forward_move *forward;
    resample_axis across, down;
    mask_patch patch;
} moving_mask;

/* As the plan of follow_mask.c reads it. */
static bool mask_reaches(const void *context, int x, int y)
{
    const moving_mask *mask = context;
    const plan_move *move = mask->forward->move;
    warp_position read = {x + move->to.x, y + move->to.y};
    if (move->kind == MOVE_WARP)
        read = move_locate(move, x, y, WARP_NEAREST);
    else if (move->kind == MOVE_RESAMPLE)
        read =
            (warp_position){axis_window(&mask->across, x).first, axis_window(&mask->down, y).first};
    else if (move->kind == MOVE_TRANSPOSE)
        read = (warp_position){y, x};
    else if (move->kind == MOVE_FLIP)
        read = (warp_position){move->horizontal ? move->to.width - 1 - x : x,
                               move->vertical ? move->to.height - 1 - y : y};
    return patch_has(&mask->patch, read.x, read.y);
}

static bool move_mask(run_mask *mask, const forward_move *forward, roccv_error *error)
{
    const plan_move *move = forward->move;
    if (mask->runs.count == 0 || (move->kind == MOVE_FLIP && !move->horizontal && !move->vertical))
        return true;
    moving_mask moving = {forward};
    if (move->kind == MOVE_RESAMPLE) {
        moving.across = axis_nearest(move->resample.horizontal);
        moving.down = axis_nearest(move->resample.vertical);
    }
    bool is_empty = !runs_have_pixels(mask);
    image_rect window = is_empty ? (image_rect){0} : move_window(forward, runs_bounds(mask));
    bool ok = is_empty || runs_unpack(mask, &moving.patch, error);
    mask->width = move->to.width;
    mask->height = move->to.height;
    mask->runs.count = 0;
    ok = ok && runs_sample(mask, window, mask_reaches, &moving, error);
    free(moving.patch.pixels);
    return ok;
}

typedef struct {
    const plan_move *move;
    const polygon_set *set;
    plane_bounds bounds;
} bending_polygons;

static bool polygons_reach(const void *context, int x, int y)
{
    const bending_polygons *bending = context;
    plane_point read = move_source(bending->move, x, y);
    plane_bounds b = bending->bounds;
    return read.x >= b.left && read.x <= b.right && read.y >= b.top && read.y <= b.bottom &&
           polygons_contain(bending->set, read);
}

/* A map may bend, tear and repeat a polygon, so the pixels that come from it are traced. */
static bool bend_polygons(polygon_set *set, const plan_move *move, roccv_error *error)
{
    run_mask mask = {move->to.width, move->to.height};
    polygon_set traced = {0};
    bool ok = runs_sample(&mask, (image_rect){0, 0, mask.width, mask.height}, polygons_reach,
                          &(bending_polygons){move, set, polygons_bounds(set)}, error) &&
              runs_trace(&mask, &traced, error);
    polygons_replace(set, &traced);
    array_free(&mask.runs);
    return ok;
}

/* Sets `*whole` to their bounds before they are clipped, if there are such. */
static bool move_polygons(polygon_set *set, const forward_move *forward, plane_bounds *whole,
                          roccv_error *error)
{
    if (polygons_count(set) == 0)
        return true;
    if (!move_keeps_edges(forward, polygons_bounds(set)))
        return bend_polygons(set, forward->move, error);
    FOR_EACH (point, &set->points)
        *point = move_point(forward, *point);
    *whole = polygons_bounds(set);
    return polygons_clip(set, forward->move->to.width, forward->move->to.height, error);
}

/* A perspective turns them by another angle in each place, so they are taken at the middle. */
static void turn_sides(rotated_box *box, const forward_move *forward)
{
    if (polygons_count(&box->covered) == 0)
        return;
    plane_bounds b = polygons_bounds(&box->covered);
    plane_point middle = {(b.left + b.right) / 2, (b.top + b.bottom) / 2};
    for (plane_point *side = box->sides; side < box->sides + COUNT_OF(box->sides); side++) {
        double length = sqrt(point_dot(*side, *side));
        *side = length > 0 && move_keeps_edges(forward, b)
                    ? point_minus(move_point(forward, point_along(middle, *side, 0.5 / length)),
                                  move_point(forward, middle))
                    : (plane_point){0};
    }
}

static void move_keypoints(roccv_figure *figure, const forward_move *forward, plane_bounds was,
                           plane_bounds is)
{
    FOR_EACH (point, &figure->keypoints)
        if (point->visibility > 0 && !move_onto_result(forward, &point->at))
            *point = (keypoint){.twin = point->twin};
    if (figure->keypoints.count > 0 && move_mirrors(forward, was, is))
        figure_mirror_keypoints(figure);
}

static int count_extents(const roccv_figure *figure)
{
    return (polygons_count(&figure->outline) > 0) + runs_have_pixels(&figure->mask) +
           (polygons_count(&figure->rotated.covered) > 0);
}

bool figure_move(roccv_box *box, const forward_move *forward, roccv_error *error)
{
    roccv_figure *figure = box->figure;
    int extents = count_extents(figure);
    plane_bounds was = bounds_of_box(box), whole = NO_BOUNDS;
    turn_sides(&figure->rotated, forward);
    if (!move_mask(&figure->mask, forward, error) ||
        !move_polygons(&figure->outline, forward, &whole, error) ||
        !move_polygons(&figure->rotated.covered, forward, &whole, error))
        return false;

    if (figure->leads_box && bounds_area(whole) > 0)
        box->visible *= bounds_area(figure_bounds(figure)) / bounds_area(whole);
    else
        box_move(box, forward);
    if (figure->leads_box)
        box_place(box, figure_bounds(figure));
    /* The corner of a box may stay on the image when all of its object has left. */
    if (count_extents(figure) < extents)
        box_place(box, NO_BOUNDS);
    if (box_is_left(box))
        move_keypoints(figure, forward, was, bounds_of_box(box));
    return true;
}
