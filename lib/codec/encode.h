/* Turns a result into a file's bytes, first making it something that the format can hold. */
#pragma once

#include "lib/codec/codec.h"

/* Whether a file of this format gives such pixels back unchanged. */
bool encodes_exactly(const image_codec *codec, image_shape shape);

/* Whether it can hold the metadata's colour tag beside pixels of this shape. */
bool encodes_colors(const image_codec *codec, const image_metadata *metadata, image_shape shape);

/* Replaces `file`. Alpha that the format cannot hold is blended over `background`. */
bool encode_image(const image_codec *codec, encode_request request, roccv_background background,
                  byte_buffer *file, roccv_error *error);

/* The quality at which a GPU could encode the request's pixels, as they are; or 0. */
int encode_gpu_quality(const image_codec *codec, const encode_request *request);

/* The tables that it is to use. Returns false if the CPU would write the file in another way. */
bool encode_find_jpeg_coding(int quality, jpeg_coding *coding);
