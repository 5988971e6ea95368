/* stb_image_write, as BMP and TGA use it. */
#pragma once

#include <stb_image_write.h>

#include "lib/codec/codec.h"

/* stb counts bytes in an int. */
enum { STB_MAX_BYTES = 1 << 30 };

typedef int stb_writer(stbi_write_func *write, void *context, int width, int height, int channels,
                       const void *pixels);

bool stb_encode(stb_writer *writer, const image_view *pixels, byte_buffer *file,
                roccv_error *error);
