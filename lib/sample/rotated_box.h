/* A box that lies at an angle. Moves and clipping make any polygon of it, and a rectangle or four
 * corners are found again only when one is asked for. */
#pragma once

#include "lib/sample/hull.h"

typedef struct {
    polygon_set covered;
    plane_point sides[2]; /* the directions of its width and height; zero if they are not known */
} rotated_box;

/* Clockwise, from the one that is the top left if `across` points right. */
plane_point rectangle_corner(rotated_rectangle rectangle, int corner);

/* Each fills a box that is empty. */
bool rotated_from_corners(rotated_box *box, plane_point corners[4], roccv_error *error);
bool rotated_from_rectangle(rotated_box *box, rotated_rectangle rectangle, roccv_error *error);

/* The least rectangle around a box that is not empty: along one of its sides, if those are known,
 * so that clipping does not change its angle. */
bool rotated_to_rectangle(const rotated_box *box, rotated_rectangle *rectangle, roccv_error *error);

/* The box's own corners if it has four, and else the four that leave most of it. Unlike the
 * rectangle's, they lie on the image. */
bool rotated_to_corners(const rotated_box *box, plane_point corners[4], roccv_error *error);
