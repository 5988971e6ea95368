/* What is to be drawn on an image, as the constants of PRIMITIVE_OVERLAY. */
#pragma once

#include "kernels/overlay.h"
#include "lib/base/array.h"

/* Set the first two, and zero the rest. After a failure, nothing more is added. */
typedef struct {
    image_rect bounds;
    roccv_error *error;
    bool failed;
    ARRAY(overlay_patch) patches;
    byte_buffer shapes; /* until the end, a patch's `shape_at` counts from the start of these */
} patch_canvas;

/* Each adds a patch with the colour of `paint`. The first cuts off what lies outside. */
void canvas_add_rect(patch_canvas *canvas, overlay_patch paint, image_rect rect);

/* `rect` lies within the bounds. Returns the patch's spans or coverage, zeroed and good until the
 * next is added; or NULL. */
void *canvas_add_shaped(patch_canvas *canvas, overlay_patch paint, image_rect rect,
                        patch_form form);

/* Replaces `constants` with the patches, and then their shapes. */
bool canvas_pack(const patch_canvas *canvas, byte_buffer *constants);
void canvas_free(patch_canvas *canvas);
