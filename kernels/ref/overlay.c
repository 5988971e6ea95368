#include "kernels/ref/primitives.h"

/* Lays every patch that covers it on the pixel at (x, y) of the whole result. */
static void lay_patches(const image_step *step, int x, int y, uint8_t *pixel)
{
    const overlay_params *params = &step->overlay;
    overlay_format format = overlay_format_of(step->src.shape, &step->other, params);
    const overlay_patch *patches = step->constants;
    for (int i = 0; i < params->patch_count; i++) {
        if (rect_is_empty(patch_within(&patches[i], (image_rect){x, y, 1, 1})))
            continue;
        overlay_source source = overlay_source_at(&patches[i], &step->other, &params->mask, x, y);
        if (step->other.data)
            overlay_pixel(format, params->white, pixel, source.over, source.mask);
        else
            overlay_color(format, params->white, pixel, &patches[i], x, y);
    }
}

void ref_overlay(const image_step *step, void *workspace)
{
    (void)workspace;
    float elements[MAX_CHANNELS];
    image_view pixel = view_packed(elements, shape_resized(step->src.shape, 1, 1));
    for (int y = 0; y < step->dst.shape.height; y++)
        for (int x = 0; x < step->dst.shape.width; x++) {
            memcpy(elements, view_at(&step->src, x, y, 0), shape_pixel_bytes(pixel.shape));
            lay_patches(step, step->x + x, step->y + y, pixel.data);
            ref_store(step, x, y, ref_load(&pixel, 0, 0));
        }
}
