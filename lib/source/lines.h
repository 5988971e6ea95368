/* A file of names, as a program prints it or as an editor on any system saves it. */
#pragma once

#include "lib/base/buffer.h"

typedef enum { LINES_AS_THEY_ARE, LINES_OF_PATHS, LINES_ENDING_WITH_NUL } line_style;

/* Each of the lines ends with a NUL, and none is empty. */
typedef bool line_taker(void *context, const byte_buffer *lines, roccv_error *error);

/* Hands on the lines as they arrive, some at a time. See byte_stream for `interrupt`. */
bool lines_read(const char *path, line_style style, int interrupt, line_taker *take, void *context,
                roccv_error *error);

/* Each works in place. */
void line_trim(char *line);
void line_unquote(char *line);
