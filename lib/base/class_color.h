/* The colour that shows a class of a mask or a box. */
#pragma once

#include <stdlib.h>

#include "kernels/border.h"

/* Channel `c` of RGB, from 0 to 255. Each class is 137 degrees of hue past the one before, so that
 * no two of the first 360 are alike, and neighbours are far apart. */
static inline uint8_t class_color(int64_t category, int c)
{
    int hue = floor_mod((int)(category % 360) * 137 - 120 * c, 360);
    return (uint8_t)((iclamp(abs(hue - 180) - 60, 0, 60) * 255 + 30) / 60);
}
