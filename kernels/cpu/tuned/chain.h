/* A chain of point operations, interpreted over planes of floats: the switch runs once for each
 * operation and chunk, and the loop inside it is vectorised. */
#pragma once

#include "kernels/cpu/tuned/level.h"

#define chain_run LEVELED(chain_run)

enum { CHUNK = 256 };

typedef struct {
    _Alignas(CACHE_LINE) float plane[MAX_CHANNELS][CHUNK];
} float_chunk;

/* Takes the first `count` pixels of `planes` planes through the step's operations. The caller
 * stores them as the step's `dst` type, which may be what rounds them. */
void chain_run(const image_step *step, float_chunk *chunk, int planes, int count);
