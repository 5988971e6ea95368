/* The JSON Lines record of a run: a header, then a line for each result or failure. */
#pragma once

#include "lib/base/hash.h"
#include "lib/sink/sink.h"

/* The version is that of the format. The revision is that of the results: it rises with each
 * release that corrects some (see lib/record/corrections.c), and was 0 in 0.1.0. */
enum { MANIFEST_VERSION = 1, MANIFEST_REVISION = 1 };

typedef struct manifest_writer manifest_writer;

typedef struct {
    const char *pipeline; /* with its presets expanded */
    uint64_t seed;
    int copies;
    const roccv_input_options *inputs;
    const roccv_decode_options *decode; /* with the colour resolved */
    const char *output;                 /* as typed, or NULL */
    const char *format;                 /* see destination_format() */
    size_t results;            /* the lines to follow, so that a reader notices a file cut short */
    const byte_buffer *listed; /* see input_list */
    bool resumes;
    const roccv_annotation_options *annotations;
    const char *labels, *masks_output, *boxes_output; /* as typed, or NULL */
} manifest_header;

typedef struct {
    const char *input;              /* its name */
    const content_hash *input_hash; /* NULL if it could not be read */
    int copy;
    int32_t label;
    const char *error; /* the cause of a failure, or NULL. It may have a hash, but no more */
    sink_place place;
    image_shape shape;
    content_hash hash; /* hash_bytes() of the packed pixels; empty if there are none */
    const char *replay;
    size_t position; /* of the input, among those that are not set aside */
    roccv_annotation_record annotations;
} manifest_line;

/* The folder, resolved, that the paths in the manifest at `path` lead from. */
bool manifest_folder(const char *path, char *folder, roccv_error *error);

/* Call it after sink_open(), which checks the path. */
manifest_writer *manifest_open(const char *path, const manifest_header *header, roccv_error *error);

/* What the header says of the pixels, as one flat object to cJSON_Delete(); or NULL. */
struct cJSON *manifest_settings(const manifest_header *header);

/* For a run that resumes, in input order: keeps an input's lines from the earlier manifest, if that
 * has them and is no older than `since`. They go before the input that is left at `position`. */
bool manifest_keep(manifest_writer *manifest, const char *name, double since, size_t position,
                   bool *is_kept, roccv_error *error);

/* One call at a time, in input order. */
bool manifest_add(manifest_writer *manifest, const manifest_line *line, roccv_error *error);

/* Gives the file its final name. */
bool manifest_publish(manifest_writer *manifest, roccv_error *error);

/* Discards the file unless it is published; a run that resumes leaves it for the next instead.
 * `manifest` may be NULL. */
void manifest_close(manifest_writer *manifest);
