/* The passes that follow lowering, in order. */
#pragma once

#include "lib/pipeline/plan.h"

void plan_reduce_input(image_plan *plan);
void plan_find_regions(image_plan *plan);
void plan_fuse(image_plan *plan);
void plan_lay_out(image_plan *plan);
