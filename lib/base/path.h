/* File names as text. Every `char *` that is written to holds PATH_MAX bytes. */
#pragma once

#include <limits.h>

#include "lib/roccv.h"

/* What follows the last slash. */
const char *path_base(const char *path);

/* The base name's last dot and what follows it, or the empty string at the end of `path`. */
const char *path_extension(const char *path);

/* The same from the base name's first dot. What comes before is the key of a WebDataset sample. */
const char *path_suffixes(const char *path);

bool path_same_key(const char *a, const char *b);

/* The tail of `path` that cannot lead out of a folder: past any "..", and any leading "/" or "./".
 */
const char *path_confined(const char *path);

/* Prints a path. One that is too long is ROCCV_BAD_INPUT. */
__attribute__((format(printf, 3, 4))) bool path_print(char *path, roccv_error *error,
                                                      const char *format, ...);

/* Makes a path absolute and free of links, though its end need not exist yet. One that leads to an
 * output of this process, as /dev/stderr does, becomes /dev/fd/N; or "-" for standard output. */
bool path_resolve(const char *path, char *resolved, roccv_error *error);

/* The descriptor that a path stands for, or -1: of one that is resolved, and of any. */
int path_descriptor(const char *resolved);
int path_leads_to_descriptor(const char *path);

/* The same, but a link at the very end keeps its own name. */
bool path_resolve_folder(const char *path, char *resolved, roccv_error *error);

/* The way from `folder` to `path`, both of them resolved. */
bool path_relative(const char *folder, const char *path, char *relative, roccv_error *error);
