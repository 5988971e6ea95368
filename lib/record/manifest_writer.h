/* A manifest while it is being written. */
#pragma once

#include <cJSON.h>

#include "lib/base/atomic_file.h"
#include "lib/record/earlier_manifest.h"
#include "lib/record/manifest.h"

struct manifest_writer {
    atomic_file file;
    char folder[PATH_MAX]; /* resolved */
    byte_buffer pending, escaped;
    manifest_header header;
    size_t lines;
    /* Only at the end of a stream is the header known. Until then the lines wait here too. */
    byte_buffer beginning;
    byte_spool body;
    bool spools_lines;
    earlier_manifest earlier;
    roccv_error failure; /* the first, so that a line is built in one go and checked once */
};

/* manifest_json.c */

/* Adds `item` to an object, or to an array if there is no key. Returns it, or NULL. */
cJSON *manifest_add(manifest_writer *manifest, cJSON *parent, const char *key, cJSON *item);

void manifest_add_text(manifest_writer *manifest, cJSON *parent, const char *key, const char *text);
void manifest_add_integer(manifest_writer *manifest, cJSON *parent, const char *key,
                          uint64_t value);
void manifest_add_path(manifest_writer *manifest, cJSON *parent, const char *key,
                       const char *resolved);
bool manifest_flush(manifest_writer *manifest, roccv_error *error);
bool manifest_flush_if_full(manifest_writer *manifest, roccv_error *error);

/* Takes `item` and frees it. */
bool manifest_print_item(manifest_writer *manifest, cJSON *item, const char *ending,
                         roccv_error *error);

bool manifest_print_text(manifest_writer *manifest, const char *text, const char *ending,
                         roccv_error *error);

/* manifest_header.c */

/* Leaves the object open. A line of an earlier manifest holds good if this much is the same. */
bool manifest_begin_header(manifest_writer *manifest, const manifest_header *header,
                           roccv_error *error);

/* `results` is the number of lines to follow, so that a reader notices a file cut short. */
bool manifest_end_header(manifest_writer *manifest, size_t results, roccv_error *error);
