/* Polygons on an image, where the first pixel reaches from (0, 0) to (1, 1). */
#pragma once

#include "lib/base/array.h"

typedef struct {
    double x, y;
} plane_point;

typedef struct {
    double left, top, right, bottom;
} plane_bounds;

#define NO_BOUNDS ((plane_bounds){INFINITY, INFINITY, -INFINITY, -INFINITY})

static inline plane_point point_minus(plane_point a, plane_point b)
{
    return (plane_point){a.x - b.x, a.y - b.y};
}

/* From `start`, so many times `step`. */
static inline plane_point point_along(plane_point start, plane_point step, double times)
{
    return (plane_point){start.x + step.x * times, start.y + step.y * times};
}

static inline double point_dot(plane_point a, plane_point b)
{
    return a.x * b.x + a.y * b.y;
}

/* Positive if `b` points clockwise of `a`, with y downwards. */
static inline double point_cross(plane_point a, plane_point b)
{
    return a.x * b.y - a.y * b.x;
}

static inline plane_point clockwise_of(plane_point direction)
{
    return (plane_point){-direction.y, direction.x};
}

/* Of the line through two points, which is not level. */
static inline double line_x_at(plane_point a, plane_point b, double y)
{
    return a.x + (y - a.y) * (b.x - a.x) / (b.y - a.y);
}

static inline double squared_distance(plane_point a, plane_point b)
{
    return point_dot(point_minus(a, b), point_minus(a, b));
}

/* Twice the triangle's area; positive if it runs clockwise. */
static inline double turn_of(plane_point a, plane_point b, plane_point c)
{
    return point_cross(point_minus(b, a), point_minus(c, a));
}

static inline plane_bounds bounds_with(plane_bounds b, plane_point p)
{
    return (plane_bounds){fmin(b.left, p.x), fmin(b.top, p.y), fmax(b.right, p.x),
                          fmax(b.bottom, p.y)};
}

static inline double bounds_area(plane_bounds b)
{
    return fmax(b.right - b.left, 0) * fmax(b.bottom - b.top, 0);
}

static inline plane_bounds bounds_within(plane_bounds a, plane_bounds b)
{
    return (plane_bounds){fmax(a.left, b.left), fmax(a.top, b.top), fmin(a.right, b.right),
                          fmin(a.bottom, b.bottom)};
}

/* Clockwise from the top left. */
static inline plane_point bounds_corner(plane_bounds b, int corner)
{
    return (plane_point){corner == 1 || corner == 2 ? b.right : b.left,
                         corner >= 2 ? b.bottom : b.top};
}

typedef ARRAY(plane_point) point_list;

/* The last point is joined to the first. */
typedef struct {
    plane_point *items;
    size_t count;
} polygon;

/* It goes round and round. */
static inline plane_point polygon_point(polygon ring, size_t index)
{
    return ring.items[index % ring.count];
}

/* Positive if it runs clockwise. */
double polygon_area(polygon ring);

/* All that any of some polygons covers. Zeroed, it is empty. */
typedef struct {
    point_list points;
    ARRAY(size_t) ends; /* of each polygon, among the points */
} polygon_set;

static inline size_t polygons_count(const polygon_set *set)
{
    return set->ends.count;
}

polygon polygons_at(const polygon_set *set, size_t index);

/* A polygon is added point by point, and then closed. One that encloses nothing is left out. */
bool polygons_add(polygon_set *set, plane_point point, roccv_error *error);
bool polygons_close(polygon_set *set, roccv_error *error);
bool polygons_add_whole(polygon_set *set, polygon ring, roccv_error *error);

bool polygons_copy(polygon_set *to, const polygon_set *from, roccv_error *error);
void polygons_free(polygon_set *set);

/* Frees `set`, and gives it what `other` had. */
void polygons_replace(polygon_set *set, polygon_set *other);

double polygons_area(const polygon_set *set);
plane_bounds polygons_bounds(const polygon_set *set);
bool polygons_contain(const polygon_set *set, plane_point point);

/* Cuts off what lies outside an image. A polygon may fall into several. */
bool polygons_clip(polygon_set *set, int width, int height, roccv_error *error);

/* Makes them all run clockwise. */
void polygons_orient(polygon_set *set);

/* Makes them one, with seams of no width. One that runs the other way within another is a hole. */
bool polygons_join(polygon_set *set, roccv_error *error);

/* Leaves out points, so that no edge strays by more than `tolerance`. */
bool polygons_simplify(polygon_set *set, double tolerance, roccv_error *error);
