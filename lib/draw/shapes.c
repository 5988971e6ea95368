#include "lib/draw/shapes.h"

/* Of pixels, from `first` to `last`; perhaps none. */
typedef struct {
    int first, last;
} pixel_range;

static pixel_range pixels_between(double low, double high, int size)
{
    return (pixel_range){(int)ceil(fmin(fmax(low, 0), size)),
                         (int)floor(fmax(fmin(high, size - 1), -1))};
}

static void add_span(drawn_shape *shape, int y, double left, double right)
{
    patch_canvas *canvas = shape->canvas;
    pixel_range xs = pixels_between(left, right, canvas->bounds.width);
    canvas->failed = canvas->failed ||
                     (xs.first <= xs.last && !array_append(&shape->spans, canvas->error,
                                                           (row_span){y, xs.first, xs.last + 1}));
}

/* Half the chord of a circle, at `offset` from its centre; or -1. */
static double half_chord(double radius, double offset)
{
    return fabs(offset) <= radius ? sqrt(radius * radius - offset * offset) : -1;
}

void shape_add_line(drawn_shape *shape, plane_point from, plane_point to, int thickness)
{
    /* An odd one is as thick as it says along a row or column, and a little more on a slant. */
    double radius = thickness == 1 ? 0.5 - 1e-9 : thickness / 2.0 + thickness % 2 * 0.4;
    double length = sqrt(squared_distance(from, to));
    plane_point aside =
        length > 0
            ? clockwise_of(point_along((plane_point){0}, point_minus(to, from), radius / length))
            : (plane_point){0};
    pixel_range rows = pixels_between(fmin(from.y, to.y) - radius, fmax(from.y, to.y) + radius,
                                      shape->canvas->bounds.height);
    for (int y = rows.first; y <= rows.last; y++) {
        plane_bounds reach = NO_BOUNDS;
        for (int side = -1; side <= 1; side += 2) {
            plane_point end = side < 0 ? from : to, a = point_along(from, aside, side),
                        b = point_along(to, aside, side);
            double half = half_chord(radius, y - end.y);
            if (half >= 0)
                reach = bounds_with(bounds_with(reach, (plane_point){end.x - half}),
                                    (plane_point){end.x + half});
            if ((a.y <= y) != (b.y <= y))
                reach = bounds_with(reach, (plane_point){line_x_at(a, b, y)});
        }
        add_span(shape, y, reach.left, reach.right);
    }
}

void shape_add_ring(drawn_shape *shape, plane_point center, double inner, double outer)
{
    pixel_range rows =
        pixels_between(center.y - outer, center.y + outer, shape->canvas->bounds.height);
    for (int y = rows.first; y <= rows.last; y++) {
        double whole = half_chord(outer, y - center.y),
               gap = fmax(half_chord(inner, y - center.y), 0);
        add_span(shape, y, center.x - whole, center.x - gap);
        add_span(shape, y, center.x + gap, center.x + whole);
    }
}

static int in_raster_order(const void *left, const void *right)
{
    const plane_point *a = left, *b = right;
    return a->y != b->y ? (a->y > b->y) - (a->y < b->y) : (a->x > b->x) - (a->x < b->x);
}

void shape_add_inside(drawn_shape *shape, polygon ring)
{
    patch_canvas *canvas = shape->canvas;
    point_list crossings = {0};
    for (size_t i = 0; i < ring.count; i++) {
        plane_point a = ring.items[i], b = polygon_point(ring, i + 1);
        pixel_range rows = pixels_between(fmin(a.y, b.y), fmax(a.y, b.y), canvas->bounds.height);
        for (int y = rows.first; y <= rows.last && !canvas->failed; y++)
            if ((a.y <= y) != (b.y <= y))
                canvas->failed =
                    !array_append(&crossings, canvas->error, (plane_point){line_x_at(a, b, y), y});
    }
    array_sort(&crossings, in_raster_order);
    for (size_t i = 0; i + 1 < crossings.count; i += 2)
        add_span(shape, (int)crossings.items[i].y, crossings.items[i].x, crossings.items[i + 1].x);
    array_free(&crossings);
}

static int by_row_and_start(const void *left, const void *right)
{
    const row_span *a = left, *b = right;
    return a->y != b->y ? a->y - b->y : a->start - b->start;
}

static void merge_spans(drawn_shape *shape)
{
    size_t kept = 0;
    array_sort(&shape->spans, by_row_and_start);
    FOR_EACH (span, &shape->spans) {
        row_span *last = kept > 0 ? &shape->spans.items[kept - 1] : NULL;
        if (last && last->y == span->y && last->end >= span->start)
            last->end = imax(last->end, span->end);
        else
            shape->spans.items[kept++] = *span;
    }
    shape->spans.count = kept;
}

/* Moves the first span of each row into a patch. */
static void paint_layer(drawn_shape *shape, overlay_patch paint)
{
    image_rect rect = {0};
    FOR_EACH (span, &shape->spans)
        if (span == shape->spans.items || span[-1].y != span->y)
            rect = rect_union(rect, (image_rect){span->start, span->y, span->end - span->start, 1});
    patch_span *rows = canvas_add_shaped(shape->canvas, paint, rect, PATCH_SPANS);
    size_t left = 0;
    for (const row_span *span = shape->spans.items;
         rows && span < shape->spans.items + shape->spans.count; span++)
        if (rows[span->y - rect.y].end == 0)
            rows[span->y - rect.y] = (patch_span){(uint16_t)span->start, (uint16_t)span->end};
        else
            shape->spans.items[left++] = *span;
    shape->spans.count = left;
}

void shape_paint(drawn_shape *shape, overlay_patch paint)
{
    merge_spans(shape);
    while (shape->spans.count > 0)
        paint_layer(shape, paint);
    array_free(&shape->spans);
}
