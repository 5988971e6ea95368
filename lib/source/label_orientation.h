/* Whether a mask or boxes were drawn before or after an image's EXIF orientation was applied. */
#pragma once

#include "lib/sample/metadata.h"

typedef struct {
    image_shape size; /* that the labels were drawn at; 0x0 if that is not known */
    roccv_label_orientation said;
    const char *option; /* that says it */
} label_frame;

/* Finds the orientation that lays the labels on the upright image. The caller refuses a size that
 * fits neither way. */
bool label_orientation(label_frame labels, const image_info *image, int *orientation,
                       roccv_error *error);
