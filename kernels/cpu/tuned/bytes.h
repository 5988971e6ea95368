/* Where a chain begins with colour conversions and curves, which are defined on u8, they skip the
 * trip through floats that chain.h would give them. */
#pragma once

#include "kernels/cpu/tuned/row.h"

#define bytes_op_count LEVELED(bytes_op_count)
#define bytes_run LEVELED(bytes_run)

enum { MOST_BYTE_PIXELS = 1024 };

/* How many of the step's operations to run so. The last of them, if any, mixes channels. */
int bytes_op_count(const image_step *step);

/* Takes from BLOCK to MOST_BYTE_PIXELS pixels through the step's first `ops` operations. */
void bytes_run(const image_step *step, int ops, row_planes to, row_planes from, int count);
