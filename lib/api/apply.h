/* Running a pipeline on one image in memory, outside any job. */
#pragma once

#include "lib/base/buffer.h"

/* Replaces `image` with the result, which lies packed in `memory`. */
bool apply_pipeline(const char *text, image_view *image, byte_buffer *memory, roccv_error *error);
