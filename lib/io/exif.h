/* The few EXIF tags that matter here. Damaged EXIF is no reason to refuse an image. */
#pragma once

#include "lib/io/codec.h"

/* Sets the orientation, and the resolution unless it is known already. */
void exif_read(encoded_image *image, const uint8_t *exif, size_t size);

/* The number of pictures in a multi-picture index, which is laid out as EXIF is. */
uint32_t exif_picture_count(const uint8_t *index, size_t size);
