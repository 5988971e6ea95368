/* Making one element from the matching elements of two images. */
#pragma once

#include "kernels/element.h"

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

/* COMBINE_COMPARE of u8 in integers, more of which fit in a vector or a word. */
typedef struct {
    int16_t level;
    uint8_t above, below;
} byte_comparison;

INLINE byte_comparison byte_comparison_of(const combine_params *params)
{
    byte_comparison bytes = {(int16_t)floorf(fclamp(params->level, -256, 255)),
                             (uint8_t)round_to_type(params->above, TYPE_U8),
                             (uint8_t)round_to_type(params->below, TYPE_U8)};
    return bytes;
}

INLINE uint8_t compare_bytes(byte_comparison by, uint8_t x, uint8_t other)
{
    return (int16_t)(x - other) > by.level ? by.above : by.below;
}
