/* How masks and boxes follow their image.
 *
 * No stage knows of them. After each stage, the nodes that it added are read for the moves that
 * they make. Boxes make those moves at once, since a later stage may draw them; a mask is planned
 * from the list afterwards. */
#pragma once

#include "lib/plan/plan.h"

typedef enum { MOVE_CROP, MOVE_PAD, MOVE_FLIP, MOVE_TRANSPOSE, MOVE_RESAMPLE, MOVE_WARP } move_kind;

typedef struct plan_move {
    move_kind kind;
    image_shape from;
    image_rect to; /* the result's size; for a crop or a pad, also its place on the source */
    bool horizontal, vertical;
    bool joins_partners; /* of a pad, which is then a mosaic */
    int turn;            /* see image_plan */
    resample_params resample;
    warp_params warp;
    const side_image *map; /* of a warp that has one */
    field_params field;    /* of one that has this instead; or zeroed */
    window_params window;  /* of a pad or a warp */
    float white;           /* that its border's colour goes by */
} plan_move;

static inline bool move_has_field(const plan_move *move)
{
    return move->field.frequency[0] > 0;
}

/* Begins with the current image, which is the upright picture, if the sample has anything
 * to follow it. */
void follow_sample(image_plan *plan, const input_sample *sample);

/* Follows the image from what it was `before` a stage to what it is now. */
void follow_stage(image_plan *plan, plan_value before);

/* Adds the boxes of the partners that have just been joined to the image. */
void follow_partners(image_plan *plan);

/* Has the current image, which is upright, go with that of a leader which has followed its own. */
void follow_in_proportion(image_plan *plan, const image_plan *leader);

/* The leader's next move, as the current image is to make it. */
plan_move move_in_proportion(image_plan *plan, const plan_move *move);
void emit_move(image_plan *plan, const plan_move *move);

/* Makes all of the leader's moves of the stage that is being lowered. */
extern const stage_def stage_of_leader;

/* Appends a sample's boxes to the plan's, each with a copy of its figure. They are first laid on
 * their own picture, which has the size `upright` once it is so, and then make `own_moves`. */
void follow_add_boxes(image_plan *plan, const sample_part *boxes, image_shape upright,
                      const plan_move *own_moves, size_t move_count);

/* Moves the plan's boxes from the `first` on, clips them, and keeps those that are left. */
void follow_move_boxes(image_plan *plan, size_t first, const plan_move *move);

/* After the last stage, since two mirrors cancel: rejects keypoints that have the wrong sides. */
void follow_finish(image_plan *plan);

/* Counts the boxes that do not fit the image that they were given for. */
void boxes_count_strays(const roccv_box *boxes, size_t count, image_shape image,
                        roccv_box_counts *counts);

/* Stands in a mask's steps for the number of a stage. */
enum { MASK_POSITION = MAX_STAGES + 1 };

/* Plans the moves that `image` has followed, for a mask or a depth map. `fill` is the class of what
 * no pixel moves to. The side images of `image` must live. */
bool plan_mask(image_plan *plan, const image_plan *image, const image_info *mask, int fill,
               roccv_error *error);

/* The same axis, as a mask is resampled along it. */
resample_axis axis_nearest(resample_axis axis);

/* Whether a mask's fill could show. */
bool moves_may_add_pixels(const image_plan *plan);
