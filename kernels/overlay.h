/* Laying patches of colour, or of another image, over an image. */
#pragma once

#include "kernels/color.h"

typedef enum {
    PATCH_SOLID,
    PATCH_SPANS,   /* it covers one patch_span of each row */
    PATCH_COVERAGE /* a byte for each pixel, row by row, says how much of it is covered */
} patch_form;

/* From `start` to before `end`, in the whole result. */
typedef struct {
    uint16_t start, end;
} patch_span;

typedef struct {
    image_rect rect; /* inside the whole result */
    /* RGBA in the image's type, for a step that has no other image. */
    union {
        uint8_t bytes[MAX_CHANNELS];
        float floats[MAX_CHANNELS];
    } color;
    patch_form form;
    uint32_t shape_at; /* the bytes from the patch to its spans or coverage */
} overlay_patch;

typedef struct {
    image_view mask; /* one channel, the size of the other image; or zeroed */
    float white;
    int patch_count;
} overlay_params;

/* What a loop over pixels may be specialised for. */
typedef struct {
    int type, channels, over_channels;
    bool has_alpha, has_mask;
} overlay_format;

/* (1 - opacity) * under + opacity * over, in 255ths, rounded to nearest. It fits 16-bit lanes. */
INLINE uint8_t overlay_byte(uint8_t under, uint8_t over, uint8_t opacity)
{
    uint16_t sum = (uint16_t)(under * (uint8_t)(255 - opacity) + over * opacity + 128);
    return (uint8_t)((uint16_t)(sum + (sum >> 8)) >> 8);
}

INLINE float overlay_float(float under, float over, float opacity)
{
    return opacity > 0 ? fmaf(opacity, over, (1 - opacity) * under) : under;
}

/* The channel of `over` that goes onto channel `c`; or else one of these. */
enum { OVERLAY_WHITE = -1, OVERLAY_GRAY = -2 };

INLINE int overlay_channel(overlay_format format, int c)
{
    if (c == 3)
        return format.over_channels == 4 && format.has_mask && !format.has_alpha ? 3
                                                                                 : OVERLAY_WHITE;
    return format.over_channels == 1 ? 0 : format.channels == 1 ? OVERLAY_GRAY : c;
}

INLINE void overlay_bytes(overlay_format format, uint8_t *pixel, const uint8_t *over,
                          const uint8_t *mask)
{
    uint8_t opacity = format.has_mask ? *mask : format.over_channels == 4 ? over[3] : 255;
    for (int c = 0; c < format.channels; c++) {
        int from = overlay_channel(format, c);
        uint8_t value = from >= 0               ? over[from]
                        : from == OVERLAY_WHITE ? 255
                                                : color_opencv_gray(over[0], over[1], over[2]);
        pixel[c] = overlay_byte(pixel[c], value, opacity);
    }
}

INLINE float overlay_gray(const uint8_t *rgb, int type)
{
    return fmaf(element_load(rgb, 2, type), 0.114f,
                fmaf(element_load(rgb, 1, type), 0.587f, element_load(rgb, 0, type) * 0.299f));
}

INLINE void overlay_floats(overlay_format format, float white, uint8_t *pixel, const uint8_t *over,
                           const uint8_t *mask)
{
    int type = format.type;
    float level = format.has_mask             ? element_load(mask, 0, type)
                  : format.over_channels == 4 ? element_load(over, 3, type)
                                              : white;
    float opacity = fclamp(level / white, 0, 1), color_share = opacity;
    /* Porter and Duff's "over": what is transparent underneath gives none of its colour. */
    if (format.has_alpha && opacity > 0)
        color_share /=
            overlay_float(fclamp(element_load(pixel, 3, type) / white, 0, 1), 1, opacity);

    for (int c = 0; c < format.channels; c++) {
        int from = overlay_channel(format, c);
        float value = from >= 0               ? element_load(over, from, type)
                      : from == OVERLAY_WHITE ? white
                                              : overlay_gray(over, type);
        float under = element_load(pixel, c, type);
        element_store(pixel, c, type, overlay_float(under, value, c < 3 ? color_share : opacity));
    }
}

/* Changes `pixel` in place. The opacity is the mask's; or else that of a fourth channel of `over`;
 * or else full. All three are of one type, which is u8 or f32. */
INLINE void overlay_pixel(overlay_format format, float white, uint8_t *pixel, const uint8_t *over,
                          const uint8_t *mask)
{
    if (format.type == TYPE_U8 && !format.has_alpha)
        overlay_bytes(format, pixel, over, mask);
    else
        overlay_floats(format, white, pixel, over, mask);
}

INLINE overlay_format overlay_format_of(image_shape under, const image_view *other,
                                        const overlay_params *params)
{
    overlay_format format = {under.type, under.channels,
                             other->data ? other->shape.channels : (int)MAX_CHANNELS, under.alpha,
                             params->mask.data != NULL};
    return format;
}

/* The part of `row`, which is one pixel high, that the patch covers at all. It may be empty. */
INLINE image_rect patch_within(const overlay_patch *patch, image_rect row)
{
    row = rect_overlap(patch->rect, row);
    if (patch->form != PATCH_SPANS || rect_is_empty(row))
        return row;
    patch_span span =
        ((const patch_span *)((const uint8_t *)patch + patch->shape_at))[row.y - patch->rect.y];
    image_rect covered = {span.start, row.y, span.end - span.start, 1};
    return rect_overlap(covered, row);
}

INLINE overlay_format color_format(overlay_format under, int type)
{
    overlay_format format = {type, under.channels, MAX_CHANNELS, under.has_alpha, false};
    return format;
}

/* Lays a patch of colour on `pixel`, which is at (x, y) of the whole result, and within it. */
INLINE void overlay_color(overlay_format format, float white, uint8_t *pixel,
                          const overlay_patch *patch, int x, int y)
{
    uint8_t coverage = patch->form != PATCH_COVERAGE
                           ? UINT8_MAX
                           : ((const uint8_t *)patch +
                              patch->shape_at)[(size_t)(y - patch->rect.y) * patch->rect.width +
                                               (x - patch->rect.x)];
    if (coverage == 0)
        return;
    if (format.type == TYPE_U8) {
        const uint8_t *own = patch->color.bytes;
        uint8_t color[] = {own[0], own[1], own[2], overlay_byte(0, own[3], coverage)};
        overlay_pixel(color_format(format, TYPE_U8), white, pixel, color, NULL);
    } else {
        const float *own = patch->color.floats;
        float color[] = {own[0], own[1], own[2], own[3] * ((float)coverage / UINT8_MAX)};
        overlay_pixel(color_format(format, TYPE_F32), white, pixel, (const uint8_t *)color, NULL);
    }
}

/* What a patch lays on pixel (x, y) of the whole result, and through what. */
typedef struct {
    const uint8_t *over, *mask;
} overlay_source;

INLINE overlay_source overlay_source_at(const overlay_patch *patch, const image_view *other,
                                        const image_view *mask, int x, int y)
{
    x -= patch->rect.x;
    y -= patch->rect.y;
    overlay_source source = {other->data ? view_at(other, x, y, 0) : patch->color.bytes,
                             mask->data ? view_at(mask, x, y, 0) : NULL};
    return source;
}
