/* The horizontal pass of resampling, for any number of channels and any scale.
 *
 * Each lane makes one element of the result. A window of the source row is loaded and shuffled to
 * give every lane its first term; the next term is the same shuffle of a window a little further
 * on. The further apart the pixels' sources lie, the fewer lanes are used. */
#pragma once

#include "kernels/cpu/tuned/row.h"
#include "kernels/cpu/tuned/weights.h"

#define across_lay_out LEVELED(across_lay_out)
#define across_open LEVELED(across_open)
#define across_run LEVELED(across_run)

/* Rows resampled together, which share the loads of their shuffles and weights. */
enum { ACROSS_ROWS = 4 };

typedef struct {
    byte_vector closing; /* picks that close the gap between two windows' results */
    axis_weights weights;
    int channels, element_bytes;
    int lanes_used;      /* of each window */
    int vectors;         /* in a row of the result */
    int *offsets;        /* of each window in the source row, in bytes */
    int_vector *program; /* for each vector: its picks, then its terms, limb after limb */

    /* The other vectors would read beyond the end of a row, so they read a copy of its tail. */
    int safe_first, safe_end;
    size_t tail_start, tail_stride;
    uint8_t *tails;
} across_pass;

across_pass across_lay_out(const image_step *step, workspace_cursor *memory);

/* It mirrors at no cost, if the step asks. */
void across_open(across_pass *pass, const image_step *step);

/* Resamples those rows of `source`; the one listed after them begins the next group. It writes up
 * to VECTOR_BYTES beyond the end of each result. */
void across_run(const across_pass *pass, row_planes to, const image_view *source,
                const int rows[ACROSS_ROWS + 1]);
