/* From colours back to the palette that they came from. */
#pragma once

#include "lib/sample/metadata.h"

/* Of packed RGB or RGBA. False unless they are bytes, and every one is in the palette. */
bool palette_find_indices(image_palette palette, const image_view *pixels, uint8_t *indices);
