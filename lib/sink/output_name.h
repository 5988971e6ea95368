/* What the name of an output says, as it was typed. */
#pragma once

#include "lib/base/path.h"

/* Where a base name has %d, %05d or the like; or NULL. */
const char *output_counter(const char *typed);

#define VIEW_PLACEHOLDER "{view}"
#define WIDTH_PLACEHOLDER "{width}"
#define HEIGHT_PLACEHOLDER "{height}"
#define SPLIT_PLACEHOLDER "{split}"

/* `typed` may be NULL. */
bool output_has(const char *typed, const char *placeholder);

static inline bool output_has_sizes(const char *typed)
{
    return output_has(typed, WIDTH_PLACEHOLDER) || output_has(typed, HEIGHT_PLACEHOLDER);
}

/* Puts `text` for each placeholder, in a pattern of PATH_MAX bytes. */
bool output_fill_in(char *pattern, const char *placeholder, const char *text, roccv_error *error);

/* Puts `view` for each placeholder, or after a dash if there is none. NULL changes nothing. */
bool output_name_view(const char *pattern, const char *view, char *named, roccv_error *error);

/* Where the first name in the path that holds a placeholder begins; or NULL. A stack for
 * each view is no pattern. */
const char *output_pattern(const char *typed);

/* The folder that holds all the files of a pattern. Any other path stays as it is. */
bool output_folder(const char *typed, char *folder, roccv_error *error);

/* Splits a path into its folder, resolved, and if it has one, the pattern of the names in it, less
 * an image's extension. */
bool output_locate(const char *typed, char *resolved, char *pattern, roccv_error *error);

/* Whether the extension looks like a file's, so that a folder of this name would be a surprise. */
bool output_looks_like_a_file(const char *typed);

enum {
    NAME_IS_LITERAL,
    NAME_TAKES_PATTERN = 1,
    NAME_TAKES_COUNTER = 2,
    NAME_TAKES_VIEW = 4,
    NAME_TAKES_FACTS = 8
};

/* Refuses a name that a shell or another tool would have expanded, unless it is of a kind that the
 * output `takes`. Folders that exist may be called anything. `typed` may be NULL. */
bool output_check_name(const char *typed, int takes, roccv_error *error);
