/* A TrueType or OpenType font. It never changes, so threads may share it. */
#pragma once

#include "lib/base/hash.h"
#include "lib/sample/polygon.h"

typedef struct text_font text_font;

/* A straight piece of a letter's outline. */
typedef struct {
    plane_point from, to;
} glyph_stroke;

typedef ARRAY(glyph_stroke) stroke_list;

text_font *font_read(const char *path, roccv_error *error);
void font_free(text_font *font);

/* Of its file. */
content_hash font_hash(const text_font *font);

/* Appends the outlines of a line of UTF-8, `size` pixels to the em, with its top left at `pen`. It
 * moves that to the right of the line, and to the top of the next. */
bool font_add_line(const text_font *font, int size, const char *line, size_t length,
                   plane_point *pen, stroke_list *strokes, roccv_error *error);
