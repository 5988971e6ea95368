/* How far apart two images are, as numbers and as a picture. */
#include "kernels/element.h"
#include "lib/roccv/check.h"

#define OVERSHOOT 0.2

/* Counts have more digits than a float. */
static double sample_at(const image_view *view, int x, int y, int channel)
{
    if (view->shape.type == TYPE_U32)
        return *(const uint32_t *)view_at(view, x, y, channel);
    return view_load(view, x, y, channel);
}

static double distance_between(double a, double b)
{
    if (isfinite(a) && isfinite(b))
        return fabs(a - b);
    return a == b || (isnan(a) && isnan(b)) ? 0 : INFINITY;
}

static bool is_beyond(double distance, double b, roccv_tolerance tolerance)
{
    return isinf(distance) || distance > tolerance.absolute + tolerance.relative * fabs(b);
}

static bool rows_are_identical(const image_view *a, const image_view *b, int y)
{
    bool identical = a->shape.planar == b->shape.planar;
    for (int plane = 0; plane < shape_planes(a->shape) && identical; plane++)
        identical = memcmp(view_at(a, 0, y, plane), view_at(b, 0, y, plane),
                           shape_row_bytes(a->shape)) == 0;
    return identical;
}

static void compare_row(const image_view *a, const image_view *b, int y, roccv_tolerance tolerance,
                        roccv_difference *found)
{
    for (int x = 0; x < a->shape.width; x++)
        for (int c = 0; c < a->shape.channels; c++) {
            double left = sample_at(a, x, y, c), right = sample_at(b, x, y, c);
            double distance = distance_between(left, right);
            found->beyond += is_beyond(distance, right, tolerance);
            found->sum += distance;
            found->squares += distance * distance;
            if (distance > found->largest) {
                found->largest = distance;
                found->worst = (roccv_element_pair){x, y, c, left, right};
            }
        }
}

roccv_difference roccv_compare(const image_view *a, const image_view *b, roccv_tolerance tolerance)
{
    roccv_difference found = {.elements = shape_bytes(a->shape) / type_size(a->shape.type)};
    for (int y = 0; y < a->shape.height; y++)
        if (!rows_are_identical(a, b, y))
            compare_row(a, b, y, tolerance, &found);
    double span = type_white(a->shape.type) - type_black(a->shape.type);
    found.squares /= span * span;
    return found;
}

/* Sharp filters overshoot black and white a little. */
static bool is_black_to_white(const image_view *view)
{
    for (int y = 0; y < view->shape.height; y++)
        for (int x = 0; x < view->shape.width; x++)
            for (int c = 0; c < view->shape.channels; c++) {
                double value = sample_at(view, x, y, c);
                if (isfinite(value) && (value < -OVERSHOOT || value > 1 + OVERSHOOT))
                    return false;
            }
    return true;
}

bool roccv_tolerance_is_blind(const image_view *a, const image_view *b, roccv_tolerance tolerance)
{
    element_type type = a->shape.type;
    bool has_white = type_size(type) < 4 || type_is_float(type);
    return has_white && tolerance.absolute >= type_white(type) - type_black(type) &&
           (!type_is_float(type) || (is_black_to_white(a) && is_black_to_white(b)));
}

void roccv_heat_map(const image_view *a, const image_view *b, roccv_tolerance tolerance,
                    const image_view *map)
{
    double largest = roccv_compare(a, b, tolerance).largest;
    for (int y = 0; y < a->shape.height; y++)
        for (int x = 0; x < a->shape.width; x++) {
            double worst = 0;
            bool beyond = false;
            for (int c = 0; c < a->shape.channels; c++) {
                double right = sample_at(b, x, y, c);
                double distance = distance_between(sample_at(a, x, y, c), right);
                beyond |= is_beyond(distance, right, tolerance);
                worst = fmax(worst, distance);
            }
            double heat = worst < largest ? worst / largest : 1;
            uint8_t *rgb = view_at(map, x, y, 0);
            rgb[0] = beyond ? UINT8_MAX : 0;
            rgb[1] = beyond ? (uint8_t)lround(UINT8_MAX * heat) : 0;
            rgb[2] = !beyond && worst > 0 ? UINT8_MAX : 0;
        }
}
