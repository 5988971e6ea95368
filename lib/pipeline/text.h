/* The text being parsed, and messages that point into it. */
#pragma once

#include "lib/base/buffer.h"

typedef struct {
    const char *start, *end;
} text_span;

typedef struct {
    const char *text;
    const char *name; /* of the file or preset; NULL for the text that the user gave */
    roccv_error *error;
    const char *root; /* goes in front of relative paths in arguments; or NULL */
} pipeline_text;

/* For "%.*s". A very long span is cut, to leave room for the rest of the message. */
#define SPAN_ARGS(span) imin((int)((span).end - (span).start), 80), (span).start

/* Whatever the letter case. */
bool span_is(text_span span, const char *word);

/* The index of the word that `span` is, or -1. `words` ends with NULL. */
int span_index(text_span span, const char *const *words);

text_span span_trimmed(text_span span);

/* Sets the error to the cause, the line, and a caret under `place`. */
__attribute__((format(printf, 3, 4))) void text_report(const pipeline_text *source, text_span place,
                                                       const char *format, ...);

#define MISTAKE(source, place, ...) (text_report(source, place, __VA_ARGS__), false)

/* "unknown KIND 'x'", with the one of `words` that was meant, and all of them if they are few. */
void text_report_unknown(const pipeline_text *source, text_span place, const char *kind,
                         const char *const *words);

/* Appends a word or path, in quotes if it needs them to parse as one. A word that `is_nested`
 * stands in parentheses. */
bool text_print_quoted(byte_buffer *text, const char *word, bool is_nested, roccv_error *error);
