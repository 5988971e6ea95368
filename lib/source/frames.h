/* Where one image ends and the next begins, among JPEG, PNG and PNM files that lie end to end. */
#pragma once

#include "lib/base/stream.h"

/* Whether the bytes begin as such a file does. It takes up to FRAME_SIGNATURE_BYTES. */
enum { FRAME_SIGNATURE_BYTES = 8 };
bool frame_begins(const uint8_t *bytes, size_t size);

/* Reads until the stream holds its first image, and no longer, and gives the length of that. One of
 * another format, or whose end cannot be found, is all the rest; then `*is_whole` is false. */
bool frame_await(byte_stream *stream, size_t *length, bool *is_whole, roccv_error *error);
