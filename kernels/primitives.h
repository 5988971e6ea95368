/* What the planner and the executors must know of each primitive, as data. */
#pragma once

#include "kernels/step.h"

/* Which part of `src` a part of the result needs. */
typedef enum {
    READS_ALL,
    READS_SAME_PLACE,
    READS_WINDOW, /* that `window` and (x, y) describe */
    READS_TRANSPOSED,
    READS_TAPS /* of `resample` */
} source_reach;

typedef struct {
    const char *name; /* as `roccv explain` shows it */
    source_reach reads;
    bool pairs_pixels;    /* `other` is read at the same places as `src`; or else all of it is */
    bool has_border;      /* in `window` */
    bool has_plain_store; /* no operations: pixels are written as they were made */
    bool reduces;         /* it writes `counters`, and has no `dst` */
    bool is_undivided;    /* it cannot be cut into strips */
    bool runs_on_host;    /* even in a GPU's batch, since it is serial by nature */
    bool makes_all;       /* of its result, however little is needed */
} primitive_traits;

extern const primitive_traits primitive_table[PRIMITIVE_COUNT];

static inline const primitive_traits *step_traits(const image_step *step)
{
    return &primitive_table[step->primitive];
}

/* The rows by which a step's work can be shared out, and the part that lies in some of them. */
int step_height(const image_step *step);
image_step step_strip(image_step step, int first, int count);

/* Asserts what step.h promises a kernel. */
void step_assert_contract(const image_step *step);
