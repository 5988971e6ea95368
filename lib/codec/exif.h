/* The few EXIF and XMP fields that matter here. Damage to either is no reason to refuse an image.
 */
#pragma once

#include "lib/codec/codec.h"

/* These set the orientation, the resolution and the block itself, unless they are known already.
 * EXIF goes first. */
void exif_read(encoded_image *image, const uint8_t *exif, size_t size);
void xmp_read(encoded_image *image, const uint8_t *xmp, size_t size);

/* As HEIF and JPEG XL hold it: after four bytes that say how many more to skip. */
void exif_read_with_offset(encoded_image *image, const uint8_t *box, size_t size);

typedef struct {
    unsigned keeps;
    int orientation;
    int width, height;
} metadata_edit;

/* These append what is to be kept of a source's block, which may be empty or damaged; or nothing,
 * if there is nothing to say. Previews, and whatever else is about the old pixels, are left out. */
bool exif_rewrite(byte_span exif, metadata_edit edit, byte_buffer *to, roccv_error *error);
bool xmp_rewrite(byte_span xmp, metadata_edit edit, byte_buffer *to, roccv_error *error);

typedef struct {
    int class;
    uint32_t size, offset; /* from the index's start */
} listed_picture;

/* An entry of a JPEG's multi-picture index, which is laid out as EXIF is; false after the last. */
bool exif_listed_picture(const uint8_t *index, size_t size, uint32_t number,
                         listed_picture *picture);
