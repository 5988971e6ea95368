#include "lib/stages/drawing.h"

text_style text_style_of(const stage_arg *size)
{
    return (text_style){size[1].given ? size[1].file->font : NULL, arg_int(*size)};
}

overlay_patch paint_of(const image_plan *plan, stage_arg color, const uint8_t rgb[3])
{
    overlay_patch patch = {0};
    for (int c = 0; c < MAX_CHANNELS; c++) {
        float value = plan_white(plan);
        if (color.given && (c < 3 || arg_length(color) == 4))
            value = plan_pixel_value(plan, arg_item(color, c));
        else if (c < 3)
            value = value * rgb[c] / UINT8_MAX;
        element_store(patch.color.bytes, c, plan_shape(plan).type, value);
    }
    return patch;
}

patch_canvas canvas_of(const image_plan *plan)
{
    return (patch_canvas){shape_rect(plan_shape(plan)), plan->error, plan->failed};
}

void emit_canvas(image_plan *plan, patch_canvas *canvas)
{
    byte_buffer constants = {0};
    plan->failed |=
        canvas->failed || (canvas->patches.count > 0 && !canvas_pack(canvas, &constants));
    if (canvas->patches.count > 0)
        emit_patches(plan, (byte_span){constants.data, constants.size}, (int)canvas->patches.count);
    buffer_free(&constants);
    canvas_free(canvas);
}
