#include "lib/sample/rotated_box.h"

/* Rectangles whose areas differ by less than this fraction are equally good. */
#define AREA_ROUNDING 1e-9

plane_point rectangle_corner(rotated_rectangle r, int corner)
{
    plane_point half = bounds_corner((plane_bounds){-0.5, -0.5, 0.5, 0.5}, corner);
    return point_along(point_along(r.center, r.across, half.x * r.width), clockwise_of(r.across),
                       half.y * r.height);
}

bool rotated_from_corners(rotated_box *box, plane_point corners[4], roccv_error *error)
{
    box->sides[0] = point_minus(corners[1], corners[0]);
    box->sides[1] = point_minus(corners[3], corners[0]);
    return polygons_add_whole(&box->covered, (polygon){corners, 4}, error);
}

bool rotated_from_rectangle(rotated_box *box, rotated_rectangle rectangle, roccv_error *error)
{
    plane_point corners[4];
    for (int i = 0; i < 4; i++)
        corners[i] = rectangle_corner(rectangle, i);
    return rotated_from_corners(box, corners, error);
}

static void try_direction(rotated_rectangle *best, const point_list *points, plane_point direction)
{
    if (point_dot(direction, direction) == 0)
        return;
    rotated_rectangle own = rectangle_along(points, direction);
    if (own.width * own.height < best->width * best->height * (1 - AREA_ROUNDING))
        *best = own;
}

bool rotated_to_rectangle(const rotated_box *box, rotated_rectangle *rectangle, roccv_error *error)
{
    const point_list *points = &box->covered.points;
    plane_point across = box->sides[0], down = box->sides[1];
    /* A mirrored box keeps its top. */
    if (point_cross(across, down) < 0)
        across = (plane_point){-across.x, -across.y};
    *rectangle = (rotated_rectangle){.width = INFINITY, .height = INFINITY};
    try_direction(rectangle, points, across);
    try_direction(rectangle, points, (plane_point){down.y, -down.x});
    if (isfinite(rectangle->width))
        return true;

    point_list hull = {0};
    bool ok = hull_of(points, &hull, error);
    if (ok)
        *rectangle = hull_least_rectangle(&hull);
    array_free(&hull);
    return ok;
}

static void cut_least_corner(point_list *convex)
{
    polygon ring = {convex->items, convex->count};
    size_t least = 0;
    double least_loss = INFINITY;
    for (size_t i = 0; i < ring.count; i++) {
        double loss = turn_of(polygon_point(ring, i + ring.count - 1), ring.items[i],
                              polygon_point(ring, i + 1));
        least = loss < least_loss ? i : least;
        least_loss = fmin(loss, least_loss);
    }
    memmove(ring.items + least, ring.items + least + 1,
            (--convex->count - least) * sizeof *ring.items);
}

bool rotated_to_corners(const rotated_box *box, plane_point corners[4], roccv_error *error)
{
    const point_list *points = &box->covered.points;
    point_list hull = {0};
    bool ok = points->count == 4 ? array_assign(&hull, points->items, points->count, error)
                                 : hull_of(points, &hull, error);
    while (ok && hull.count > 4)
        cut_least_corner(&hull);
    for (size_t i = 0; ok && i < 4; i++)
        corners[i] = hull.items[i < hull.count ? i : 0];
    array_free(&hull);
    return ok;
}
