/* How PNG predicts a byte from its neighbours. */
#pragma once

#include <stdlib.h>

#include "kernels/cpu/codecs.h"

/* In 16 bits, so that the loop around it vectorises well. */
INLINE uint8_t predict_paeth(int16_t left, int16_t up, int16_t corner)
{
    int16_t across = (int16_t)(left - corner), down = (int16_t)(up - corner),
            both = (int16_t)(across + down);
    int16_t from_left = (int16_t)abs(down), from_up = (int16_t)abs(across),
            from_corner = (int16_t)abs(both);
    int16_t other = from_up <= from_corner ? up : corner;
    int16_t from_other = from_up <= from_corner ? from_up : from_corner;
    return (uint8_t)(from_left <= from_other ? left : other);
}
