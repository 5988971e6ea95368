/* The few EXIF and XMP fields that matter here. Damage to either is no reason to refuse an image.
 */
#pragma once

#include "lib/codec/codec.h"

/* These set the orientation and the resolution, unless they are known already. EXIF goes first. */
void exif_read(encoded_image *image, const uint8_t *exif, size_t size);
void xmp_read(encoded_image *image, const uint8_t *xmp, size_t size);

/* EXIF that holds an orientation and nothing else. Only JPEG has the prefix. */
typedef struct {
    uint8_t prefix[6], block[26];
} exif_segment;

exif_segment exif_of_orientation(int orientation);

typedef struct {
    int class;
    uint32_t size, offset; /* from the index's start */
} listed_picture;

/* An entry of a JPEG's multi-picture index, which is laid out as EXIF is; false after the last. */
bool exif_listed_picture(const uint8_t *index, size_t size, uint32_t number,
                         listed_picture *picture);
