/* The members of a COCO annotation that hold its figure. */
#include <inttypes.h>

#include "lib/annotations/coco_write.h"

/* Of a place on an image. A data set has tens of millions, and printf() would hold up the commits.
 */
static bool print_place(byte_buffer *text, bool is_first, double place, roccv_error *error)
{
    char letters[24], *end = letters + sizeof letters, *start = end;
    uint64_t rest = (uint64_t)coco_units(fmax(place, 0));
    for (uint64_t unit = 1; unit <= COCO_UNITS_PER_PIXEL || rest > 0; unit *= 10, rest /= 10) {
        if (unit == COCO_UNITS_PER_PIXEL && start < end)
            *--start = '.';
        if (unit >= COCO_UNITS_PER_PIXEL || start < end || rest % 10 != 0)
            *--start = (char)('0' + rest % 10);
    }
    if (!is_first)
        *--start = ',';
    return buffer_append(text, start, (size_t)(end - start), error);
}

static bool print_point(byte_buffer *text, bool is_first, plane_point point, roccv_error *error)
{
    return print_place(text, is_first, point.x, error) && print_place(text, false, point.y, error);
}

static bool print_polygons(byte_buffer *text, const polygon_set *set, roccv_error *error)
{
    bool ok = buffer_print(text, error, "[");
    for (size_t i = 0; i < polygons_count(set); i++) {
        polygon ring = polygons_at(set, i);
        ok = ok && buffer_print(text, error, i ? ",[" : "[");
        FOR_EACH (point, &ring)
            ok = ok && print_point(text, point == ring.items, *point, error);
        ok = ok && buffer_print(text, error, "]");
    }
    return ok && buffer_print(text, error, "]");
}

static bool print_packed_number(byte_buffer *text, int64_t number, roccv_error *error)
{
    for (bool has_more = true; has_more;) {
        int digit = (int)(number & (COCO_DIGIT_MORE - 1));
        number = (number - digit) / COCO_DIGIT_MORE;
        has_more = number != (digit >= COCO_DIGIT_MORE / 2 ? -1 : 0);
        char letter = (char)(COCO_DIGIT_ZERO + digit + has_more * COCO_DIGIT_MORE);
        if (!buffer_append(text, (char[]){letter, letter}, letter == '\\' ? 2 : 1, error))
            return false;
    }
    return true;
}

static bool print_mask(byte_buffer *text, const run_mask *mask, bool packs, roccv_error *error)
{
    const uint32_t *runs = mask->runs.items;
    bool ok = buffer_print(text, error, "{\"size\":[%d,%d],\"counts\":%c", mask->height,
                           mask->width, packs ? '"' : '[');
    for (size_t i = 0; ok && i < mask->runs.count; i++)
        ok = packs ? print_packed_number(
                         text, (int64_t)runs[i] - (i >= COCO_PLAIN_RUNS ? runs[i - 2] : 0), error)
                   : buffer_print(text, error, "%s%" PRIu32, i ? "," : "", runs[i]);
    return ok && buffer_print(text, error, packs ? "\"}" : "]}");
}

static bool print_keypoints(byte_buffer *text, const roccv_figure *figure, roccv_error *error)
{
    bool ok = buffer_print(text, error, ",\"num_keypoints\":%zu,\"keypoints\":[",
                           figure_labelled_keypoints(figure));
    FOR_EACH (point, &figure->keypoints)
        ok = ok && print_point(text, point == figure->keypoints.items, point->at, error) &&
             buffer_print(text, error, ",%.10g", point->visibility);
    return ok && buffer_print(text, error, "]");
}

bool coco_print_figure(byte_buffer *text, const roccv_figure *figure, bool packs_runs,
                       roccv_error *error)
{
    bool has_outline = polygons_count(&figure->outline) > 0;
    if ((has_outline || figure->mask.runs.count > 0) &&
        !(buffer_print(text, error, ",\"segmentation\":") &&
          (has_outline ? print_polygons(text, &figure->outline, error)
                       : print_mask(text, &figure->mask, packs_runs, error))))
        return false;
    return figure->keypoints.count == 0 || print_keypoints(text, figure, error);
}
