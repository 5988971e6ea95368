/* Showing a result's mask and boxes over its picture. */
#include "lib/api/paint_annotations.h"
#include "kernels/element.h"
#include "kernels/overlay.h"
#include "lib/base/class_color.h"

enum { TINT_OPACITY = 128, STRIPE_WIDTH = 3, OUTLINE_WIDTH = 2 };

static void tint(uint8_t *pixel, int64_t category, uint8_t opacity)
{
    for (int c = 0; c < 3; c++)
        pixel[c] = overlay_byte(pixel[c], class_color(category, c), opacity);
}

static void paint_mask(const image_view *mask, int fill, const image_view *picture)
{
    image_shape from = mask->shape, to = picture->shape;
    for (int y = 0; y < to.height; y++)
        for (int x = 0; x < to.width; x++) {
            int category = (int)view_load(mask, (int)((x + 0.5) * from.width / to.width),
                                          (int)((y + 0.5) * from.height / to.height), 0);
            uint8_t *pixel = view_at(picture, x, y, 0);
            if (category == 0)
                continue;
            if (category != fill)
                tint(pixel, category, TINT_OPACITY);
            else if ((x + y) / STRIPE_WIDTH % 2)
                for (int c = 0; c < 3; c++)
                    pixel[c] = overlay_byte(pixel[c], UINT8_MAX, TINT_OPACITY);
        }
}

static void paint_box(const roccv_box *box, image_shape from, const image_view *picture)
{
    image_shape to = picture->shape;
    double across = (double)to.width / from.width, down = (double)to.height / from.height;
    int left = (int)(box->left * across), right = imin((int)ceil(box->right * across), to.width);
    int top = (int)(box->top * down), bottom = imin((int)ceil(box->bottom * down), to.height);
    for (int y = top; y < bottom; y++)
        for (int x = left; x < right; x++)
            if (imin(imin(x - left, right - 1 - x), imin(y - top, bottom - 1 - y)) < OUTLINE_WIDTH)
                tint(view_at(picture, x, y, 0), box->category, UINT8_MAX);
}

void paint_annotations(const roccv_annotations *annotations, image_shape result,
                       const image_view *picture)
{
    if (annotations->mask.data)
        paint_mask(&annotations->mask, annotations->mask_fill, picture);
    for (size_t i = 0; i < annotations->box_count; i++)
        paint_box(&annotations->boxes[i], result, picture);
}
