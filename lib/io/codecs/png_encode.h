/* Writes PNG through libdeflate. libpng is tied to zlib, which is slower at every setting. */
#pragma once

#include "lib/io/codec.h"

bool png_encode(const encode_request *request, byte_buffer *file, roccv_error *error);
