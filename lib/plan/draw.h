/* Turning a stage's ranges and choices into values. */
#pragma once

#include "lib/plan/plan.h"

typedef struct {
    stage_arg args[MAX_STAGE_ARGS];
    double lists[MAX_STAGE_ARGS][MAX_RANGED_ITEMS];
    bool are_unchecked; /* the parser has not seen these values together */
} drawn_args;

/* Returns whether the stage is applied at all. Its own draws come next. */
bool draw_arguments(image_plan *plan, const pipeline_stage *stage, drawn_args *drawn);

/* The key of the branch that a stage takes in this turn, given its own. */
uint64_t draw_branch_key(uint64_t key, int turn);
