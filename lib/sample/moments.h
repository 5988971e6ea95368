/* The mean and spread of each channel of an image. */
#pragma once

#include "lib/roccv.h"

/* `pixels` is packed. */
void measure_moments(const image_view *pixels, roccv_moments moments[MAX_CHANNELS]);
