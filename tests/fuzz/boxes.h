/* For the targets that read annotations: taking them through a move of each kind. */
#pragma once

#include "lib/plan/follow.h"
#include "tests/fuzz/fuzz.h"

static const image_shape fuzzed_shape = {24, 16};

/* They end on an image of the size that they began on. The last warp has a horizon within it. */
static inline void move_about(image_plan *plan, const roccv_box *boxes, size_t count)
{
    image_shape shape = fuzzed_shape, turned = {shape.height, shape.width};
    const plan_move moves[] = {
        {MOVE_WARP, shape, shape_rect(shape),
         .warp = {WARP_AFFINE, {0.9, 0.4, -2, -0.4, 0.9, 4, 0, 0, 1}}},
        {MOVE_CROP, shape, {3, 2, 8, 12}},
        {MOVE_RESAMPLE,
         {8, 12},
         shape_rect(turned),
         .resample = {{0, 0.5, 8, turned.width}, {0, 0.5, 12, turned.height}}},
        {MOVE_TRANSPOSE, turned, shape_rect(shape)},
        {MOVE_WARP, shape, shape_rect(shape),
         .warp = {WARP_PERSPECTIVE, {1, 0, 0, 0, 1, 0, 0.05, 0, 1}}}};
    plan->boxes.count = plan->figures.used = 0;
    follow_add_boxes(plan, &(sample_part){.boxes = {boxes, count}}, shape, moves, COUNT_OF(moves));
    insist(!plan->failed, "boxes can be moved");
    FOR_EACH (box, &plan->boxes)
        insist(box->left >= 0 && box->top >= 0 && box->right <= shape.width &&
                   box->bottom <= shape.height && box->visible >= 0 && box->visible < 1.000001,
               "a box lies on its image");
}
