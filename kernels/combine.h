/* Making one element from the matching elements of two images. */
#pragma once

#include "kernels/portable.h"

typedef enum {
    COMBINE_SUBTRACT, /* x - other */
    COMBINE_COMPARE,  /* x - other > level ? above : below */
    COMBINE_CODE_COUNT
} combine_code;

typedef struct {
    combine_code code;
    float level, above, below;
} combine_params;

/* `code` is that of `params`, given apart so that a caller can make it a constant. */
INLINE float combine(int code, const combine_params *params, float x, float other)
{
    if (code == COMBINE_COMPARE)
        return x - other > params->level ? params->above : params->below;
    return x - other;
}
