#pragma once

#include "lib/roccv.h"

/* `picture` is RGB u8, and shows the whole of a result at any scale. Class 0 stays as it is, the
 * mask's fill is striped, and every other class has its colour. */
bool paint_annotations(const roccv_annotations *annotations, image_shape result,
                       const image_view *picture, roccv_error *error);
