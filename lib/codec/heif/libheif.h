/* What libheif does for us. It is loaded on first use. */
#pragma once

#include "lib/codec/codec.h"
#include "lib/codec/heif/planes.h"

/* Decodes a coded item into the picture, with its corner at (x, y), and cuts off what lies beyond.
 * Unless `colors` is NULL, it gets those that its own bits name. */
bool libheif_decode(const heif_item *item, const video_picture *into, int x, int y,
                    video_colors *colors, roccv_error *error);

bool libheif_can_encode(roccv_error *error);
bool libheif_encode_avif(const encode_request *request, byte_buffer *file, roccv_error *error);
