#include "lib/draw/canvas.h"

#include "lib/base/error.h"

void canvas_add_rect(patch_canvas *canvas, overlay_patch paint, image_rect rect)
{
    paint.rect = rect_overlap(rect, canvas->bounds);
    canvas->failed = canvas->failed || (!rect_is_empty(paint.rect) &&
                                        !array_append(&canvas->patches, canvas->error, paint));
}

void *canvas_add_shaped(patch_canvas *canvas, overlay_patch paint, image_rect rect, patch_form form)
{
    enum { MOST_SHAPE_BYTES = 1 << 30 };
    size_t bytes =
        (size_t)rect.height * (form == PATCH_SPANS ? sizeof(patch_span) : (size_t)rect.width);
    if (!canvas->failed && canvas->shapes.size + bytes > MOST_SHAPE_BYTES)
        canvas->failed = !FAIL(canvas->error, ROCCV_BAD_INPUT, "there is more than 1 GiB to draw");
    paint.form = form;
    paint.shape_at = (uint32_t)canvas->shapes.size;
    canvas_add_rect(canvas, paint, rect);
    bytes = align_up(bytes, sizeof(patch_span));
    void *shape = canvas->failed ? NULL : buffer_extend(&canvas->shapes, bytes, canvas->error);
    canvas->failed = !shape;
    return shape ? memset(shape, 0, bytes) : NULL;
}

bool canvas_pack(const patch_canvas *canvas, byte_buffer *constants)
{
    size_t count = canvas->patches.count;
    if (canvas->failed || !buffer_allocate(constants, count * sizeof(overlay_patch), canvas->error))
        return false;
    overlay_patch *patches = (overlay_patch *)constants->data;
    for (size_t i = 0; i < count; i++) {
        patches[i] = canvas->patches.items[i];
        patches[i].shape_at += (uint32_t)((count - i) * sizeof *patches);
    }
    return canvas->shapes.size == 0 ||
           buffer_append(constants, canvas->shapes.data, canvas->shapes.size, canvas->error);
}

void canvas_free(patch_canvas *canvas)
{
    array_free(&canvas->patches);
    buffer_free(&canvas->shapes);
}
