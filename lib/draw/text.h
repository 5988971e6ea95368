/* Text, in the built-in font or one from a file. A place is where pixels meet: (0, 0) is the top
 * left of the first. */
#pragma once

#include "lib/draw/canvas.h"
#include "lib/draw/font.h"

/* The built-in font has ASCII, and grows in whole multiples of this. */
enum { BUILT_IN_FONT_SIZE = 12 };

typedef struct {
    const text_font *font; /* NULL for the built-in one */
    int size;
} text_style;

/* Zeroed, it is empty. */
typedef struct {
    int width, height; /* of its lines, which some letters may overhang */
    stroke_list strokes;
} text_block;

/* In place of any other. `text` is UTF-8, and may have line breaks. */
bool text_lay_out(text_block *block, text_style style, const char *text, roccv_error *error);

/* With the top left of its lines at (x, y). */
void text_paint(const text_block *block, patch_canvas *canvas, overlay_patch paint, int x, int y);

/* Puts one '?' for each character that the built-in font lacks. */
void text_reduce_to_ascii(char *text);
