/* File names are bytes, but JSON and HTML must be UTF-8. */
#pragma once

#include "lib/base/buffer.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Returns `text` with each byte that is not UTF-8 spelt out as \xNN, in `escaped`; or NULL. */
const char *utf8_escape(const char *text, byte_buffer *escaped, roccv_error *error);

/* The first byte that is not UTF-8, or NULL. */
const char *utf8_first_fault(const char *text);

/* Undoes utf8_escape(), in place. */
void utf8_unescape(char *text);
