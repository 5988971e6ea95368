/* Where a move takes a box. Boxes lie on the edges of pixels: the first pixel is from 0 to 1. */
#include "lib/base/error.h"
#include "lib/base/shape.h"
#include "lib/plan/follow_points.h"
#include "lib/plan/lower.h"

/* Any less is what rounding leaves of a box that ends just where a crop begins. */
#define LEAST_SIDE 1e-3

/* Files round a box's corner and its size apart, which may take it this far over the edge. */
#define ROUNDED_OVERHANG 0.11

/* A map does not say where the rest of a box would have gone. So if the box meets the result's
 * edge, what is left of it is measured on the source. */
static void search_for_box(roccv_box *box, const plan_move *move)
{
    plane_bounds was = bounds_of_box(box);
    warp_reach reach = move_search(move, was);
    box_place(box, reach.pixels);
    if (box->left == 0 || box->top == 0 || box->right == move->to.width ||
        box->bottom == move->to.height)
        box->visible *= bounds_area(bounds_within(reach.sources, was)) / bounds_area(was);
}

void box_move(roccv_box *box, const forward_move *forward)
{
    if (!move_keeps_edges(forward, bounds_of_box(box))) {
        search_for_box(box, forward->move);
        return;
    }
    plane_bounds whole = move_bounds(forward, bounds_of_box(box));
    box_place(box, bounds_within(whole, move_result_bounds(forward->move)));
    if (box_is_left(box))
        box->visible *= bounds_area(bounds_of_box(box)) / bounds_area(whole);
}

bool box_is_left(const roccv_box *box)
{
    return box->right - box->left >= LEAST_SIDE && box->bottom - box->top >= LEAST_SIDE;
}

static void move_and_keep(image_plan *plan, size_t first, const plan_move *move)
{
    forward_move forward = move_forward(move);
    size_t kept = first;
    for (size_t i = first; i < plan->boxes.count && !plan->failed; i++) {
        roccv_box box = plan->boxes.items[i];
        if (box.figure)
            plan->failed = !figure_move(&box, &forward, plan->error);
        else
            box_move(&box, &forward);
        if (box_is_left(&box))
            plan->boxes.items[kept++] = box;
    }
    plan->boxes.count = kept;
}

/* One pixel of a field costs as much as dozens in a row, and each box is searched for. So the field
 * is first written out as a map. */
static void move_by_field(image_plan *plan, size_t first, plan_move move)
{
    image_shape shape = {move.to.width, move.to.height, 2, TYPE_F32};
    side_image map = {.pixels =
                          view_packed(allocate_zeroed(shape_bytes(shape), plan->error), shape)};
    plan->failed |= !map.pixels.data;
    for (int y = 0; y < shape.height && !plan->failed; y++)
        field_span(&move.field, 0, y, shape.width, (float *)view_row(&map.pixels, y));
    move.map = &map;
    move_and_keep(plan, first, &move);
    free(map.pixels.data);
}

void follow_move_boxes(image_plan *plan, size_t first, const plan_move *move)
{
    if (move_has_field(move) && first < plan->boxes.count)
        move_by_field(plan, first, *move);
    else
        move_and_keep(plan, first, move);
}

/* The plan moves figures of its own, since a sample's serve all of its draws. */
static bool copy_box(image_plan *plan, roccv_box box)
{
    return (!box.figure ||
            (box.figure = figure_pool_copy(&plan->figures, box.figure, plan->error))) &&
           array_append(&plan->boxes, plan->error, box);
}

static void make_upright(image_plan *plan, size_t first, image_shape upright, int orientation)
{
    if (orientation >= 5)
        follow_move_boxes(
            plan, first,
            &(plan_move){MOVE_TRANSPOSE, shape_upright(upright, orientation), shape_rect(upright)});
    /* Even with neither flip, this clips them. */
    follow_move_boxes(plan, first,
                      &(plan_move){MOVE_FLIP, upright, shape_rect(upright),
                                   orientation_flips_x(orientation),
                                   orientation_flips_y(orientation)});
}

void follow_add_boxes(image_plan *plan, const sample_part *boxes, image_shape upright,
                      const plan_move *own_moves, size_t move_count)
{
    size_t first = plan->boxes.count;
    plan->has_boxes = true;
    for (size_t i = 0; i < boxes->boxes.count && !plan->failed; i++)
        plan->failed = !copy_box(plan, boxes->boxes.items[i]);
    make_upright(plan, first, upright, boxes->boxes.orientation);
    for (size_t i = first; i < plan->boxes.count; i++)
        plan->boxes.items[i].visible = 1;
    for (size_t i = 0; i < move_count; i++)
        follow_move_boxes(plan, first, &own_moves[i]);
}

void follow_finish(image_plan *plan)
{
    FOR_EACH (box, &plan->boxes)
        if (box->figure && box->figure->is_mirrored && figure_labelled_keypoints(box->figure))
            plan_reject(
                plan,
                "it is mirrored, and nothing says which of its %zu keypoints are left and "
                "right; give --flip-idx with their flipped order, as in 0,2,1, or --flip-idx "
                "none",
                box->figure->keypoints.count);
}

void boxes_count_strays(const roccv_box *boxes, size_t count, image_shape image,
                        roccv_box_counts *counts)
{
    for (size_t i = 0; i < count; i++) {
        roccv_box box = boxes[i];
        double overhang = fmax(fmax(-box.left, box.right - image.width),
                               fmax(-box.top, box.bottom - image.height));
        box_place(&box, bounds_within(bounds_of_box(&box),
                                      (plane_bounds){0, 0, image.width, image.height}));
        if (!box_is_left(&box))
            counts->dropped++;
        else if (!box.figure || !polygons_count(&box.figure->rotated.covered))
            counts->clipped += overhang > ROUNDED_OVERHANG;
    }
}
