/* Files that are read beside the inputs: a stage's map or overlay, and an input's mask.
 *
 * A pattern is a path in which {name} and {stem} stand for an input's name, with and without its
 * extension. Every `char *` that is written to holds PATH_MAX bytes. */
#pragma once

#include "lib/io/path.h"
#include "lib/io/reader.h"
#include "lib/io/side_image.h"

bool side_path_varies(const char *pattern);
bool side_path(const char *pattern, input_entry input, char *path, roccv_error *error);

/* From now on, an output that would replace a file of this pattern is refused. */
bool side_path_protect(input_list *inputs, const char *pattern, roccv_error *error);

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
