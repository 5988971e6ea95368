/* Sharing the rows of a large image between threads. */
#pragma once

#include "kernels/image.h"

typedef void band_work(void *context, image_rect band);

/* Does `work` on bands of whole rows, which together make up `shape`. */
void share_bands(image_shape shape, int threads, band_work *work, void *context);
