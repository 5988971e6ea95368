/* What the files of the JPEG codec share. */
#pragma once

#include "lib/codec/codec.h"
#include "lib/codec/jpeg/trap.h"

enum { JFIF_NO_UNIT, JFIF_INCH, JFIF_CENTIMETRE };

/* jpeg.c */

/* Checks a JPEG that lies inside another file, and whose tables may be kept apart. */
bool jpeg_check(byte_buffer tables, byte_buffer stream, byte_buffer *scratch, roccv_error *error);

/* segments.c. `jpeg` has just read the header, and has saved its APP1 and APP2 segments. */

/* The image's length is that up to its own end marker, and grows by the pictures that it lists. */
void jpeg_read_segments(encoded_image *image, const struct jpeg_decompress_struct *jpeg);

/* The first end marker in the bytes, or NULL. Compressed data never holds one. */
const uint8_t *jpeg_find_end(const uint8_t *bytes, size_t size);

/* Refuses a file of too many scans. Here `jpeg` need not have saved any segment. */
bool jpeg_check_scan_count(struct jpeg_decompress_struct *jpeg, roccv_error *error);

/* scan.c */

bool jpeg_describe_scan(const encoded_image *image, const struct jpeg_decompress_struct *jpeg,
                        const uint8_t *end_marker, jpeg_scan *scan);

/* encode.c */

bool jpeg_encode(const encode_request *request, byte_buffer *file, roccv_error *error);
