/* What an object has besides its box: an outline, a mask, a rotated box and keypoints, or some. */
#pragma once

#include "lib/sample/rotated_box.h"
#include "lib/sample/run_mask.h"
#include "lib/sample/sample.h"

enum { UNKNOWN_TWIN = -1 };

typedef struct {
    plane_point at;
    double visibility; /* 0 if it is not there, and then it is at (0, 0) */
    int64_t twin;      /* the keypoint that a mirror makes of it, which may be itself */
} keypoint;

/* Zeroed, it has nothing. */
typedef struct roccv_figure {
    polygon_set outline;
    run_mask mask; /* of the image's size */
    rotated_box rotated;
    ARRAY(keypoint) keypoints;
    bool leads_box;    /* after each move, the box is drawn tight around it */
    bool is_mirrored;  /* its keypoints have yet to change places, since their twins are unknown */
    double first_area; /* before any move */
} roccv_figure;

/* An empty one, which lasts until the sample is cleared; or NULL. */
roccv_figure *figure_create(input_sample *sample, roccv_error *error);
void figure_free(roccv_figure *figure);

/* Whether it covers anything, as keypoints do not. */
bool figure_has_extent(const roccv_figure *figure);

/* Of the first that it has of an outline, a mask and a rotated box. */
double figure_area(const roccv_figure *figure);

/* Of the first that it has of a rotated box, an outline and a mask. */
plane_bounds figure_bounds(const roccv_figure *figure);

size_t figure_labelled_keypoints(const roccv_figure *figure);

/* Makes each keypoint change places with its twin. */
void figure_mirror_keypoints(roccv_figure *figure);

/* Fills an empty set with the object's edge, clockwise: of the first that it has of an outline, a
 * mask and a rotated box, or else of the box itself. */
bool box_outline(const roccv_box *box, polygon_set *outline, roccv_error *error);

uint64_t figure_hash(const roccv_figure *figure);

static inline plane_bounds bounds_of_box(const roccv_box *box)
{
    return (plane_bounds){box->left, box->top, box->right, box->bottom};
}

static inline void box_place(roccv_box *box, plane_bounds bounds)
{
    box->left = bounds.left;
    box->top = bounds.top;
    box->right = bounds.right;
    box->bottom = bounds.bottom;
}

/* Gives a box the figure that has been filled in for it. */
void box_attach(roccv_box *box, roccv_figure *figure);

/* Figures whose memory is used again and again. Zeroed, it is empty; set `used` to 0 to clear it.
 */
typedef struct {
    ARRAY(roccv_figure *) all;
    size_t used;
} figure_pool;

/* NULL if there is no memory. */
roccv_figure *figure_pool_copy(figure_pool *pool, const roccv_figure *figure, roccv_error *error);
void figure_pool_free(figure_pool *pool);
