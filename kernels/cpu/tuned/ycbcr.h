/* From the rows of JPEG's components to red, green and blue. Every row has room for its whole
 * blocks. */
#pragma once

#include "kernels/cpu/tuned/row.h"

#define ycbcr_upsample LEVELED(ycbcr_upsample)
#define ycbcr_to_rgb LEVELED(ycbcr_to_rgb)

typedef struct {
    bool halved_across, halved_down;
    bool repeats;      /* see jpeg_repeats_chroma() */
    int count;         /* of a row's samples */
    uint16_t *between; /* YCBCR_SPARE more than that */
} chroma_sampling;

enum { YCBCR_SPARE = 2 * BLOCK };

/* Returns the chroma of each pixel of row y, which is in `room` unless it is `own`. `next` is the
 * row of jpeg_neighbour(). */
const uint8_t *ycbcr_upsample(const chroma_sampling *sampling, uint8_t *room, const uint8_t *own,
                              const uint8_t *next, int y);

void ycbcr_to_rgb(row_planes rgb, const uint8_t *luma, const uint8_t *blue, const uint8_t *red,
                  int count);
