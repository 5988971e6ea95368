/* Reading any JPEG through libjpeg-turbo, which can leave out the columns and rows that nobody
 * needs. It gives the message for every file that is bad. */
#pragma once

#include "lib/codec/codec.h"
#include "lib/codec/jpeg/entropy.h"

/* Zeroed, it is closed. Each file gets a new one: a reused one would keep its tables, and decode a
 * file that relies on the standard Huffman tables with those of the file before. */
typedef struct {
    struct jpeg_decompress_struct jpeg;
    jpeg_trap trap;
    jpeg_entropy entropy;
} libjpeg_reader;

/* Reads the header into `jpeg`. Close it even if this fails. */
bool libjpeg_open(libjpeg_reader *reader, const encoded_image *image, roccv_error *error);
void libjpeg_close(libjpeg_reader *reader);

/* Of all its components. */
size_t libjpeg_block_count(const libjpeg_reader *reader);

/* `cover` is in an image that is `divisor` times smaller than the file's. */
bool libjpeg_decode(libjpeg_reader *reader, const encoded_image *image, int divisor,
                    image_rect cover, const image_view *view, roccv_error *error);

/* Checks a JPEG that lies inside another file, and whose tables may be kept apart. */
bool libjpeg_check(byte_buffer tables, byte_buffer stream, byte_buffer *scratch,
                   roccv_error *error);
