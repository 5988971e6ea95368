/* The perceptual hash of the Python package imagehash. */
#pragma once

#include "kernels/image.h"

enum { PHASH_SIDE = 32 };

/* Of one channel of u8, of that side: a bit for each of the 8x8 lowest frequencies, from the
 * highest bit down, that is set if it is above their median. */
uint64_t phash_of(const image_view *gray);
