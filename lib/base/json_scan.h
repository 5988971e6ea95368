/* Walks through JSON without building it. A tree of COCO's training set would take gigabytes,
 * nearly all for polygons that are only skipped; and text that is passed on keeps every digit.
 *
 * The first fault stays in `error`, and from then on everything is empty. */
#pragma once

#include "lib/base/buffer.h"

typedef struct {
    const char *start, *end;
} json_span;

typedef struct {
    const char *text, *at, *end; /* a NUL is at `end` */
    roccv_error *error;          /* begins as ROCCV_OK */
} json_scanner;

static inline bool json_is_sound(const json_scanner *scanner)
{
    return scanner->error->status == ROCCV_OK;
}

typedef struct {
    const char *at;
    size_t line, column;
} json_position;

/* Moves on to a later place. */
void json_advance(json_position *position, const char *place);

/* Reports a fault as the user's, with the line and column of `place`. */
__attribute__((format(printf, 3, 4))) void json_fault(json_scanner *scanner, const char *place,
                                                      const char *format, ...);

/* The next character that is not blank; NUL at the end. */
char json_peek(json_scanner *scanner);

/* For a loop that begins at a [ or a {, with `*count` at 0. Each is true while there is another
 * value, which the caller must then take. */
bool json_next_item(json_scanner *scanner, size_t *count);
bool json_next_member(json_scanner *scanner, size_t *count, json_span *key);

/* Checks and passes over one value of any kind. */
json_span json_take(json_scanner *scanner);

/* Takes a value, and gives NaN if it is no finite number. One in quotes counts: converters from
 * XML and CSV leave them so. */
double json_take_number(json_scanner *scanner);

bool json_key_is(json_span key, const char *name);

/* Appends a value that was taken, less its blanks. */
bool json_append_compact(byte_buffer *text, json_span value, roccv_error *error);
