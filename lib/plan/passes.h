/* The parts of planning: its two ends, and the passes that follow lowering, in order. */
#pragma once

#include "lib/plan/plan.h"

/* Makes the upright input the current image. The steps from here on are charged to `position`. */
bool plan_begin(image_plan *plan, const plan_options *options, image_shape input, int orientation,
                int position, roccv_error *error);

/* Adds a node that reads the current image. If the plan has failed, it returns one that is no
 * part of it, so that the caller need not ask. */
plan_node *plan_add_node(image_plan *plan, step_primitive primitive, image_shape shape);

void plan_give_constants(image_plan *plan, plan_node *node, const void *constants, size_t bytes);

/* How the replay spells paths. */
path_spelling plan_spelling(const image_plan *plan);

/* Makes the current image the result, and runs the passes. */
bool plan_finish(image_plan *plan);

void plan_scale_decode(image_plan *plan);
void plan_find_regions(image_plan *plan);
void plan_fuse(image_plan *plan);
void plan_lay_out(image_plan *plan);
