/* Medians of floats in a time that grows only with the window's side. All that a tile's windows
 * cover is sorted once. A window is then a set of ranks, a bit for each, and its median is found by
 * counting bits from where the last one was. */
#pragma once

#include "kernels/cpu/tuned/level.h"

#define ranks_lay_out LEVELED(ranks_lay_out)
#define ranks_medians LEVELED(ranks_medians)

typedef struct {
    uint64_t *sorted, *spare; /* a key that sorts as the float does, above its place */
    uint32_t *ranks;          /* by place */
    uint64_t *inside;         /* a bit for each rank */
} ranked_tile;

ranked_tile ranks_lay_out(int places, workspace_cursor *memory);

/* One channel, whose elements are `spacing` apart in the rows `from` and `to`. */
typedef struct {
    const float *const *from;
    float *const *to;
    int channel, spacing;
    int width, height; /* of the result */
} ranked_rows;

void ranks_medians(ranked_tile tile, ranked_rows rows, const window_params *window);
