#include "lib/sample/run_mask.h"

#include "lib/base/error.h"

bool runs_add(run_mask *mask, bool is_within, uint64_t length, roccv_error *error)
{
    if (length == 0)
        return true;
    while (mask->runs.count == 0 || (mask->runs.count % 2 == 0) != is_within)
        if (!array_append(&mask->runs, error, 0))
            return false;
    mask->runs.items[mask->runs.count - 1] += (uint32_t)length;
    return true;
}

bool runs_sample(run_mask *mask, image_rect window, pixel_test *is_within, const void *context,
                 roccv_error *error)
{
    uint64_t height = (uint64_t)mask->height, done = 0;
    for (int x = window.x; x < window.x + window.width; x++)
        for (int y = window.y, end = y + window.height; y < end; y++) {
            int top = y;
            while (y < end && is_within(context, x, y))
                y++;
            if (y == top)
                continue;
            if (!runs_add(mask, false, x * height + top - done, error) ||
                !runs_add(mask, true, (uint64_t)(y - top), error))
                return false;
            done = x * height + y;
        }
    return runs_add(mask, false, mask->width * height - done, error);
}

uint64_t runs_area(const run_mask *mask)
{
    uint64_t area = 0;
    for (size_t i = 1; i < mask->runs.count; i += 2)
        area += mask->runs.items[i];
    return area;
}

typedef void span_visitor(void *context, int x, int top, int bottom);

/* The object's pixels, cut at the ends of columns. */
static void visit_spans(const run_mask *mask, span_visitor *visit, void *context)
{
    uint64_t height = (uint64_t)mask->height, end = 0;
    for (size_t i = 0; i < mask->runs.count; i++) {
        uint64_t at = end;
        end += mask->runs.items[i];
        for (uint64_t length; i % 2 && at < end; at += length) {
            uint64_t top = at % height;
            length = end - at < height - top ? end - at : height - top;
            visit(context, (int)(at / height), (int)top, (int)(top + length));
        }
    }
}

static void take_in(void *context, int x, int top, int bottom)
{
    plane_bounds *bounds = context;
    *bounds =
        bounds_with(bounds_with(*bounds, (plane_point){x, top}), (plane_point){x + 1, bottom});
}

plane_bounds runs_bounds(const run_mask *mask)
{
    plane_bounds bounds = NO_BOUNDS;
    visit_spans(mask, take_in, &bounds);
    return bounds;
}

static void fill(void *patch, int x, int top, int bottom)
{
    uint8_t *first = patch_at(patch, x, top);
    if (first)
        memset(first, 1, (size_t)(bottom - top));
}

bool runs_unpack(const run_mask *mask, mask_patch *patch, roccv_error *error)
{
    plane_bounds b = runs_bounds(mask);
    *patch =
        (mask_patch){{(int)b.left, (int)b.top, (int)(b.right - b.left), (int)(b.bottom - b.top)},
                     allocate_zeroed((size_t)bounds_area(b), error)};
    if (patch->pixels)
        visit_spans(mask, fill, patch);
    return patch->pixels != NULL;
}
