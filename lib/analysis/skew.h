/* How far the lines of a page are turned. */
#pragma once

#include "lib/roccv.h"

/* Of interleaved bytes, in degrees clockwise up to `most` either way; 0 if it shows no lines. */
bool skew_find(const image_view *page, double most, double *degrees, roccv_error *error);
