/* Showing a result's mask, boxes and figures over its picture. */
#include "lib/api/paint_annotations.h"
#include "kernels/element.h"
#include "kernels/overlay.h"
#include "lib/base/class_color.h"
#include "lib/sample/figure.h"

enum { TINT_OPACITY = 128, STRIPE_WIDTH = 3, OUTLINE_WIDTH = 2, KEYPOINT_RADIUS = 3 };

/* Of a keypoint that is its own twin, that comes before its twin, and that comes after it. */
static const uint8_t keypoint_colors[][3] = {{255, 255, 255}, {0, 255, 0}, {255, 128, 0}};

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

static plane_point on_picture(plane_point point, image_shape from, const image_view *picture)
{
    image_shape to = picture->shape;
    return (plane_point){fmin(point.x * to.width / from.width, to.width - 0.5),
                         fmin(point.y * to.height / from.height, to.height - 0.5)};
}

static void paint_polygons(const polygon_set *set, int64_t category, image_shape from,
                           const image_view *picture)
{
    for (size_t i = 0; i < polygons_count(set); i++) {
        polygon ring = polygons_at(set, i);
        for (size_t j = 0; j < ring.count; j++) {
            plane_point start = on_picture(ring.items[j], from, picture);
            plane_point edge =
                point_minus(on_picture(polygon_point(ring, j + 1), from, picture), start);
            int steps = (int)fmax(fabs(edge.x), fabs(edge.y)) + 1;
            for (int step = 0; step < steps; step++) {
                plane_point at = point_along(start, edge, (double)step / steps);
                tint(view_at(picture, (int)at.x, (int)at.y, 0), category, UINT8_MAX);
            }
        }
    }
}

/* A dot with a black rim. That of a hidden keypoint is hollow. */
static void paint_keypoint(plane_point at, const uint8_t color[3], bool is_hidden,
                           const image_view *picture)
{
    static const uint8_t black[3];
    enum { R = KEYPOINT_RADIUS };
    int center_x = (int)at.x, center_y = (int)at.y;
    for (int y = imax(center_y - R, 0); y < imin(center_y + R + 1, picture->shape.height); y++)
        for (int x = imax(center_x - R, 0); x < imin(center_x + R + 1, picture->shape.width); x++) {
            int square = (x - center_x) * (x - center_x) + (y - center_y) * (y - center_y);
            bool is_black = square > R * (R - 1) || (is_hidden && square <= 1);
            if (square <= R * (R + 1))
                memcpy(view_at(picture, x, y, 0), is_black ? black : color, sizeof black);
        }
}

static void paint_keypoints(const roccv_figure *figure, image_shape from, const image_view *picture)
{
    FOR_EACH (point, &figure->keypoints) {
        int64_t own = point - figure->keypoints.items;
        int side = point->twin == UNKNOWN_TWIN || point->twin == own ? 0 : 1 + (point->twin < own);
        if (point->visibility > 0)
            paint_keypoint(on_picture(point->at, from, picture), keypoint_colors[side],
                           point->visibility == 1, picture);
    }
}

static bool paint_object(const roccv_box *box, image_shape from, const image_view *picture,
                         roccv_error *error)
{
    const roccv_figure *figure = box->figure;
    if (figure && polygons_count(&figure->rotated.covered))
        paint_polygons(&figure->rotated.covered, box->category, from, picture);
    else
        paint_box(box, from, picture);
    polygon_set outline = {0};
    bool ok = !figure || !figure_has_extent(figure) || box_outline(box, &outline, error);
    paint_polygons(&outline, box->category, from, picture);
    polygons_free(&outline);
    return ok;
}

bool paint_annotations(const roccv_annotations *annotations, image_shape result,
                       const image_view *picture, roccv_error *error)
{
    if (annotations->mask.data)
        paint_mask(&annotations->mask, annotations->mask_fill, picture);
    for (size_t i = 0; i < annotations->box_count; i++)
        if (!paint_object(&annotations->boxes[i], result, picture, error))
            return false;
    for (size_t i = 0; i < annotations->box_count; i++)
        if (annotations->boxes[i].figure)
            paint_keypoints(annotations->boxes[i].figure, result, picture);
    return true;
}
