/* Reading the files that stages name: a map, a mask or an overlay. */
#pragma once

#include "lib/sample/sample.h"

/* `path` may be a `synth:` description. A message begins with it. */
side_image *side_image_read(const char *path, roccv_color color, roccv_error *error);
void side_image_free(side_image *image);

/* The sample's own image of this pattern, which becomes a part of it when it is first asked for. */
const side_image *side_image_of(input_sample *sample, const char *pattern, roccv_color color,
                                roccv_error *error);
