#include "lib/sample/polygon.h"

/* In square pixels. Any less is what rounding leaves of a polygon that only touches an edge. */
#define LEAST_AREA 1e-6

static double fan_triangle(polygon ring, size_t index)
{
    return turn_of(ring.items[0], ring.items[index - 1], ring.items[index]) / 2;
}

double polygon_area(polygon ring)
{
    double area = 0;
    for (size_t i = 2; i < ring.count; i++)
        area += fan_triangle(ring, i);
    return area;
}

/* Its area would not tell: the two loops of a figure of eight cancel. */
static bool is_flat(polygon ring)
{
    double swept = 0;
    for (size_t i = 2; i < ring.count && swept < LEAST_AREA; i++)
        swept += fabs(fan_triangle(ring, i));
    return swept < LEAST_AREA;
}

static size_t start_of(const polygon_set *set, size_t index)
{
    return index ? set->ends.items[index - 1] : 0;
}

polygon polygons_at(const polygon_set *set, size_t index)
{
    size_t start = start_of(set, index);
    return (polygon){set->points.items + start, set->ends.items[index] - start};
}

bool polygons_add(polygon_set *set, plane_point point, roccv_error *error)
{
    return array_append(&set->points, error, point);
}

bool polygons_close(polygon_set *set, roccv_error *error)
{
    size_t start = start_of(set, set->ends.count), count = set->points.count - start;
    if (count >= 3 && !is_flat((polygon){set->points.items + start, count}))
        return array_append(&set->ends, error, set->points.count);
    set->points.count = start;
    return true;
}

bool polygons_add_whole(polygon_set *set, polygon ring, roccv_error *error)
{
    FOR_EACH (point, &ring)
        if (!polygons_add(set, *point, error))
            return false;
    return polygons_close(set, error);
}

bool polygons_copy(polygon_set *to, const polygon_set *from, roccv_error *error)
{
    to->points.count = to->ends.count = 0;
    return polygons_count(from) == 0 ||
           (array_assign(&to->points, from->points.items, from->points.count, error) &&
            array_assign(&to->ends, from->ends.items, from->ends.count, error));
}

void polygons_free(polygon_set *set)
{
    array_free(&set->points);
    array_free(&set->ends);
}

void polygons_replace(polygon_set *set, polygon_set *other)
{
    polygons_free(set);
    *set = *other;
    *other = (polygon_set){0};
}

double polygons_area(const polygon_set *set)
{
    double area = 0;
    for (size_t i = 0; i < polygons_count(set); i++)
        area += fabs(polygon_area(polygons_at(set, i)));
    return area;
}

plane_bounds polygons_bounds(const polygon_set *set)
{
    plane_bounds bounds = NO_BOUNDS;
    FOR_EACH (point, &set->points)
        bounds = bounds_with(bounds, *point);
    return bounds;
}

/* Whether a ray to the right crosses an odd number of edges. */
static bool polygon_contains(polygon ring, plane_point point)
{
    bool is_inside = false;
    plane_point from = ring.items[ring.count - 1];
    FOR_EACH (to, &ring) {
        if ((from.y > point.y) != (to->y > point.y))
            is_inside ^= (turn_of(from, *to, point) > 0) == (to->y > from.y);
        from = *to;
    }
    return is_inside;
}

bool polygons_contain(const polygon_set *set, plane_point point)
{
    for (size_t i = 0; i < polygons_count(set); i++)
        if (polygon_contains(polygons_at(set, i), point))
            return true;
    return false;
}

void polygons_orient(polygon_set *set)
{
    for (size_t i = 0; i < polygons_count(set); i++) {
        polygon ring = polygons_at(set, i);
        if (polygon_area(ring) > 0)
            continue;
        for (plane_point *low = ring.items, *high = low + ring.count - 1; low < high;) {
            plane_point last = *high;
            *high-- = *low;
            *low++ = last;
        }
    }
}
