/* Chains that mix channels and are defined on u8 from end to end. They skip the trip through floats
 * that chain.h would give them. */
#pragma once

#include "kernels/cpu/tuned/row.h"

#define bytes_can_run LEVELED(bytes_can_run)
#define bytes_run LEVELED(bytes_run)

enum { MOST_BYTE_PIXELS = 1024 };

bool bytes_can_run(const image_step *step);

/* Takes from BLOCK to MOST_BYTE_PIXELS pixels through the step's operations. */
void bytes_run(const image_step *step, row_planes to, row_planes from, int count);
