/* A line of text on a picture. */
#pragma once

#include "lib/roccv.h"

enum { LABEL_HEIGHT = 12 }; /* at a zoom of 1 */

/* Writes at the top left of an RGB u8 `area`, as large as fits. A character outside ASCII
 * shows as '?', and text that is too long loses its middle. */
void draw_label(image_view area, const char *text, const uint8_t rgb[3]);
