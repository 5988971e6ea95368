/* What the stages that draw share. */
#pragma once

#include "lib/draw/text.h"
#include "lib/stages/stages.h"

#define PAINT_ARG(name, help)                                                    \
    {                                                                            \
        name, help, ARG_LIST, ANY_NUMBER, .presence = OPTIONAL, .is_paint = true \
    }

/* Two arguments: `size`, and after it `font`. */
#define TEXT_STYLE_ARGS(usual_size)                                                          \
    {"size", "of the letters, in pixels; the built-in font has multiples of 12", ARG_NUMBER, \
     WHOLE(1, 4096), .fallback.number = (usual_size)},                                       \
    {                                                                                        \
        "font", "a TrueType or OpenType file; the built-in font has only ASCII", ARG_FONT,   \
            .presence = OPTIONAL                                                             \
    }

text_style text_style_of(const stage_arg *size);

/* A patch of the argument's colour; or if there is none, of this one, from 0 to 255. */
overlay_patch paint_of(const image_plan *plan, stage_arg color, const uint8_t rgb[3]);

patch_canvas canvas_of(const image_plan *plan);

/* Draws it on the current image, and frees it. */
void emit_canvas(image_plan *plan, patch_canvas *canvas);
