/* One operation from interleaved RGB to interleaved floats. The store would take them into
 * planes and back, a piece at a time, with the memory idle meanwhile. */
#pragma once

#include "kernels/cpu/tuned/level.h"

#define triples_run LEVELED(triples_run)

/* Returns whether it has done the step. `streams` is as in a row_store. */
bool triples_run(const image_step *step, bool streams);
