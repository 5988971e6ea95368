/* Reading the files that stages name: a map, a mask or an overlay. */
#pragma once

#include "lib/base/array.h"
#include "lib/sample/input.h"
#include "lib/sample/side_image.h"

/* `path` may be a `synth:` description. A message begins with it. */
side_image *side_image_read(const char *path, roccv_color color, roccv_error *error);
void side_image_free(side_image *image);

/* The side images of one input, each read when it is first asked for. Set `input`; zero the rest.
 */
typedef struct {
    input_entry input;
    byte_buffer images;
    size_t bytes;                  /* of their pixels */
    struct color_profile *profile; /* the input's own, or NULL */
} side_files;

const side_image *side_files_get(side_files *files, const char *pattern, roccv_color color,
                                 roccv_error *error);
void side_files_free(side_files *files);
