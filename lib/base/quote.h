/* Appending users' text to JSON and CSV, so that it stays text. Bytes that are not UTF-8 are spelt
 * out as utf8_escape() does. */
#pragma once

#include "lib/base/buffer.h"

bool json_print_string(byte_buffer *text, const char *value, roccv_error *error);

/* What a spreadsheet would take for a formula or a number gets an apostrophe in front. */
bool csv_print_text(byte_buffer *text, const char *value, roccv_error *error);
