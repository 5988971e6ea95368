/* What the files of the JPEG codec share. */
#pragma once

#include "lib/codec/codec.h"
#include "lib/codec/jpeg/markers.h"

#define JPEG_EXIF_NAME "Exif\0\0"
#define JPEG_XMP_NAME "http://ns.adobe.com/xap/1.0/\0"

enum { JFIF_NO_UNIT, JFIF_INCH, JFIF_CENTIMETRE };

/* layout.c. Returns whether the file is plain. */
bool jpeg_read_layout(jpeg_layout *layout, const uint8_t *bytes, size_t size);

/* segments.c. The image's length is that up to its own end marker, and grows by the pictures that
 * it lists. Its profile is kept in `icc`, which is empty. */
bool jpeg_read_segments(encoded_image *image, byte_buffer *icc, roccv_error *error);

/* baseline.c. Decodes a plain file of one scan with the image's `kernels`. It returns false for
 * whatever libjpeg might decode in another way or not at all. */
bool jpeg_decode_baseline(const encoded_image *image, const jpeg_layout *layout, image_rect cover,
                          const image_view *view);

/* encode.c */
bool jpeg_encode(const encode_request *request, byte_buffer *file, roccv_error *error);
