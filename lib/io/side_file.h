/* Files that are read beside the inputs: a stage's map or overlay, and an input's mask.
 *
 * A pattern is a path in which {name} and {stem} stand for an input's name, with and without its
 * extension. Every `char *` that is written to holds PATH_MAX bytes. */
#pragma once

#include "lib/io/path.h"
#include "lib/io/reader.h"

bool side_path_varies(const char *pattern);
bool side_path(const char *pattern, input_entry input, char *path, roccv_error *error);

/* From now on, an output that would replace a file of this pattern is refused. */
bool side_path_protect(input_list *inputs, const char *pattern, roccv_error *error);

/* A whole image in memory. It never changes, so threads may share it. */
typedef struct {
    char *path;
    roccv_color color;  /* that it was read as */
    uint64_t serial;    /* no other in this process has had the same */
    content_hash hash;  /* of the file */
    image_view pixels;  /* packed and upright, in the type that the file has */
    byte_buffer memory; /* just those pixels */
} side_image;

/* `path` may be a `synth:` description. A message begins with it. */
side_image *side_image_read(const char *path, roccv_color color, roccv_error *error);
void side_image_free(side_image *image);

/* The side images of one input, each read when it is first asked for. Set `input`; zero the rest.
 */
typedef struct {
    input_entry input;
    byte_buffer images;
    size_t bytes; /* of their pixels */
} side_files;

const side_image *side_files_get(side_files *files, const char *pattern, roccv_color color,
                                 roccv_error *error);
void side_files_free(side_files *files);
