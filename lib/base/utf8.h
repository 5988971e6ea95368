/* File names are bytes, but JSON and HTML must be UTF-8. */
#pragma once

#include "lib/base/buffer.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Returns `text` with each byte that is not UTF-8 spelt out as \xNN, in `escaped`; or NULL. */
const char *utf8_escape(const char *text, byte_buffer *escaped, roccv_error *error);

/* The first byte that is not UTF-8, or NULL. */
const char *utf8_first_fault(const char *text);

/* The code point that `text` begins with, or -1 if it is malformed. */
int32_t utf8_code_at(const char *text);

/* The bytes of the space that `text` begins with, or 0. No-break and invisible ones count, since
 * they come along with text that is pasted. A line break does not. */
size_t utf8_space_length(const char *text);

/* The length of the first `size` bytes, less the spaces that end them. */
size_t utf8_trimmed_length(const char *text, size_t size);

/* Undoes utf8_escape(), in place. */
void utf8_unescape(char *text);

/* Unicode's composed form, since macOS spells é as e and an accent. Text that is not UTF-8 stays as
 * it is. The result is to free(), and NULL if there is no memory. */
char *utf8_composed(const char *text);
