#include "lib/analysis/objects.h"

#include "lib/analysis/borders.h"

typedef ARRAY(image_rect) class_bounds;

INLINE int class_at(const uint8_t *row, int type, int x)
{
    return type == TYPE_U8 ? row[x] : ((const uint16_t *)row)[x];
}

/* So that an image with many classes is not read through for each. */
INLINE bool find_bounds(const image_view *classes, int type, class_bounds *bounds,
                        roccv_error *error)
{
    for (int y = 0; y < classes->shape.height; y++) {
        const uint8_t *row = view_row(classes, y);
        for (int x = 0, end; x < classes->shape.width; x = end) {
            int number = class_at(row, type, x);
            for (end = x + 1; end < classes->shape.width && class_at(row, type, end) == number;)
                end++;
            if (!array_extend(bounds, (size_t)number + 1, error))
                return false;
            bounds->items[number] =
                rect_union(bounds->items[number], (image_rect){x, y, end - x, 1});
        }
    }
    return true;
}

typedef struct {
    object_search search;
    object_visitor *visit;
    void *context;
    border_map map;
    roccv_figure figure;
} object_walk;

static bool visit_class(object_walk *walk, const image_view *classes, image_rect bounds, int number,
                        roccv_error *error)
{
    image_view part = view_crop(*classes, bounds);
    border_search search = {number, walk->search.is_one_class ? UINT16_MAX : number};
    polygon_set *outline = &walk->figure.outline;
    if (!borders_find(&walk->map, &part, search, error))
        return false;
    FOR_EACH (border, &walk->map.borders) {
        if (border_is_hole(border))
            continue;
        outline->points.count = outline->ends.count = 0;
        if (!border_outline(&walk->map, border, (pixel_point){bounds.x, bounds.y}, outline, error))
            return false;
        polygons_orient(outline);
        if (polygons_area(outline) >= walk->search.least_area &&
            !walk->visit(walk->context, number, &walk->figure, error))
            return false;
    }
    return true;
}

bool objects_visit(const image_view *classes, object_search search, object_visitor *visit,
                   void *context, roccv_error *error)
{
    object_walk walk = {search, visit, context};
    class_bounds bounds = {0};
    bool ok = search.is_one_class
                  ? visit_class(&walk, classes, shape_rect(classes->shape), 1, error)
              : classes->shape.type == TYPE_U8 ? find_bounds(classes, TYPE_U8, &bounds, error)
                                               : find_bounds(classes, TYPE_U16, &bounds, error);
    for (int number = 1; ok && (size_t)number < bounds.count; number++)
        if (number != search.ignored && !rect_is_empty(bounds.items[number]))
            ok = visit_class(&walk, classes, bounds.items[number], number, error);
    array_free(&bounds);
    borders_free(&walk.map);
    figure_free(&walk.figure);
    return ok;
}
