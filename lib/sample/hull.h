/* Convex hulls, and the least rectangle around one. */
#pragma once

#include "lib/sample/polygon.h"

typedef struct {
    plane_point center;
    plane_point across; /* the direction of its width, of length 1 */
    double width, height;
} rotated_rectangle;

/* The hull runs clockwise from the first point, and has no three in a line. The points, of which
 * there are some, are in order of x and then y; or of y and then x. */
bool hull_of_sorted(const point_list *points, point_list *hull, roccv_error *error);

/* Of points in any order. */
bool hull_of(const point_list *points, point_list *hull, roccv_error *error);

/* The least one that has a side along `direction`, which is not zero. */
rotated_rectangle rectangle_along(const point_list *points, plane_point direction);

/* The one of least area. Its `across` points right or down or between. */
rotated_rectangle hull_least_rectangle(const point_list *hull);
