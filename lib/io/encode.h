/* Turns a result into a file's bytes, first making it something that the format can hold. */
#pragma once

#include "lib/io/codec.h"

/* Replaces `file`. Alpha that the format cannot hold is blended over `background`. */
bool encode_image(const image_codec *codec, encode_request request, roccv_background background,
                  byte_buffer *file, roccv_error *error);
