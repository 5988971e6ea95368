#include "lib/sample/hull.h"

/* Andrew's monotone chain: along the sorted points, and back. */
bool hull_of_sorted(const point_list *points, point_list *hull, roccv_error *error)
{
    size_t count = points->count, kept = 0;
    if (!array_reserve(hull, 2 * count, error))
        return false;
    plane_point *corners = hull->items;
    for (size_t i = 0, fixed = 1; i < 2 * count - 1; i++) {
        plane_point next = points->items[i < count ? i : 2 * count - 2 - i];
        fixed = i == count ? kept : fixed;
        while (kept > fixed && turn_of(corners[kept - 2], corners[kept - 1], next) <= 0)
            kept--;
        corners[kept++] = next;
    }
    hull->count = kept - (kept > 1); /* it has come back to its first point */
    return true;
}

static int compare_points(const void *left, const void *right)
{
    const plane_point *a = left, *b = right;
    return a->x != b->x ? (a->x > b->x) - (a->x < b->x) : (a->y > b->y) - (a->y < b->y);
}

bool hull_of(const point_list *points, point_list *hull, roccv_error *error)
{
    point_list sorted = {0};
    bool ok = array_assign(&sorted, points->items, points->count, error);
    array_sort(&sorted, compare_points);
    ok = ok && hull_of_sorted(&sorted, hull, error);
    array_free(&sorted);
    return ok;
}

rotated_rectangle rectangle_along(const point_list *points, plane_point direction)
{
    double length = sqrt(point_dot(direction, direction));
    plane_point across = {direction.x / length, direction.y / length}, down = clockwise_of(across);
    plane_bounds b = NO_BOUNDS;
    FOR_EACH (point, points)
        b = bounds_with(b, (plane_point){point_dot(*point, across), point_dot(*point, down)});
    plane_point middle = point_along((plane_point){0}, across, (b.left + b.right) / 2);
    return (rotated_rectangle){point_along(middle, down, (b.top + b.bottom) / 2), across,
                               b.right - b.left, b.bottom - b.top};
}

enum { TOP, RIGHT, BOTTOM, LEFT, JAWS };

/* A direction that lies along one jaw, as it would along the top one. */
static plane_point as_top(plane_point direction, int jaw)
{
    for (; jaw > TOP; jaw--)
        direction = (plane_point){direction.y, -direction.x};
    return direction;
}

/* In floats, as in OpenCV. Small polygons often have several rectangles of one area, and the
 * rounding then chooses among them. */
static float area_between(const plane_point *corners, const size_t jaws[JAWS],
                          plane_point direction)
{
    float scale = (float)(1 / sqrt(point_dot(direction, direction)));
    float x = (float)direction.x * scale, y = (float)direction.y * scale;
    plane_point across = point_minus(corners[jaws[RIGHT]], corners[jaws[LEFT]]);
    plane_point down = point_minus(corners[jaws[BOTTOM]], corners[jaws[TOP]]);
    return ((float)across.x * x + (float)across.y * y) * ((float)down.y * x - (float)down.x * y);
}

/* Rotating calipers. They turn through a quarter, and so lie along each edge once. */
static plane_point least_direction(const plane_point *corners, size_t count)
{
    size_t start = 0;
    for (size_t i = 1; i < count; i++)
        start = corners[i].x >= corners[start].x ? i : start;
    size_t jaws[JAWS] = {start, start, start, start};
    for (size_t turn = 1; turn < count; turn++) {
        size_t i = start + turn - (start + turn < count ? 0 : count);
        jaws[TOP] = corners[i].y < corners[jaws[TOP]].y ? i : jaws[TOP];
        jaws[RIGHT] = corners[i].x > corners[jaws[RIGHT]].x ? i : jaws[RIGHT];
        jaws[BOTTOM] = corners[i].y > corners[jaws[BOTTOM]].y ? i : jaws[BOTTOM];
        jaws[LEFT] = corners[i].x < corners[jaws[LEFT]].x ? i : jaws[LEFT];
    }
    plane_point edges[JAWS], best = {1, 0};
    for (int jaw = TOP; jaw < JAWS; jaw++)
        edges[jaw] = as_top(point_minus(corners[(jaws[jaw] + 1) % count], corners[jaws[jaw]]), jaw);
    float least = INFINITY;
    for (size_t turn = 0; turn < count; turn++) {
        int first = TOP;
        for (int jaw = RIGHT; jaw < JAWS; jaw++)
            first = point_cross(edges[jaw], edges[first]) > 0 ? jaw : first;
        size_t at = jaws[first] = jaws[first] + 1 < count ? jaws[first] + 1 : 0;
        float area = area_between(corners, jaws, edges[first]);
        best = area <= least ? edges[first] : best;
        least = area <= least ? area : least;
        edges[first] =
            as_top(point_minus(corners[at + 1 < count ? at + 1 : 0], corners[at]), first);
    }
    return best;
}

rotated_rectangle hull_least_rectangle(const point_list *hull)
{
    plane_point direction = hull->count > 2
                                ? least_direction(hull->items, hull->count)
                                : point_minus(hull->items[hull->count - 1], *hull->items);
    if (direction.x == 0 && direction.y == 0)
        direction.x = 1;
    while (direction.x <= 0 || direction.y < 0)
        direction = clockwise_of(direction);
    return rectangle_along(hull, direction);
}
