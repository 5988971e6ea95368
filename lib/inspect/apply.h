/* Running a pipeline on one image in memory, outside any job. */
#pragma once

#include "lib/base/buffer.h"

/* Replaces `image` with the result, which lies packed in `memory`. `orientation` is EXIF's. */
bool apply_pipeline(const char *text, int orientation, image_view *image, byte_buffer *memory,
                    roccv_error *error);
