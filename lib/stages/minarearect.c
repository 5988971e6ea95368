/* The least rotated rectangle around each contour. */
#include "kernels/elementary.h"
#include "lib/sample/hull.h"
#include "lib/stages/contours.h"
#include "lib/stages/stages.h"

static const measure_layout rectangle_measures = {
    NO_FIELDS, "rectangles",
    FIELDS({"x", "of its centre"}, {"y", "of its centre"}, {"width", "before it is turned"},
           {"height", "likewise"}, {"angle", "in degrees clockwise, from -90 to below 0"})};

typedef struct {
    int32_t top, bottom;
} column_reach;

typedef struct {
    ARRAY(column_reach) columns;
    point_list sorted, hull;
} hull_memory;

/* Only the top and bottom of a column can be corners, and those need no sorting. */
static bool find_hull(hull_memory *memory, const pixel_point *points, size_t count,
                      roccv_error *error)
{
    int left = INT_MAX, right = 0;
    for (size_t i = 0; i < count; i++) {
        left = imin(left, points[i].x);
        right = imax(right, points[i].x);
    }
    size_t width = (size_t)(right - left) + 1, kept = 0;
    if (!array_resize(&memory->columns, width, error) ||
        !array_reserve(&memory->sorted, 2 * width, error))
        return false;
    column_reach *columns = memory->columns.items;
    for (size_t x = 0; x < width; x++)
        columns[x] = (column_reach){INT32_MAX, -1};
    for (size_t i = 0; i < count; i++) {
        column_reach *own = &columns[points[i].x - left];
        *own = (column_reach){imin(own->top, points[i].y), imax(own->bottom, points[i].y)};
    }
    for (size_t x = 0; x < width; x++) {
        memory->sorted.items[kept] = (plane_point){left + (int)x, columns[x].top};
        kept += columns[x].top <= columns[x].bottom;
        memory->sorted.items[kept] = (plane_point){left + (int)x, columns[x].bottom};
        kept += columns[x].top < columns[x].bottom;
    }
    memory->sorted.count = kept;
    return hull_of_sorted(&memory->sorted, &memory->hull, error);
}

static bool report_rectangles(image_plan *plan, const plan_finding *finding)
{
    measure_set *set = &plan->measures;
    measure_group contours =
        *measures_find(set, (measure_source){&contour_measures, finding->options[0]});
    size_t last = field_count(contour_measures.columns) - 1;
    measure_cell *cell = measures_add(set, finding->source, contours.rows, plan->error);
    if (cell)
        measures_find(set, finding->source)->leader = contours.source;
    hull_memory memory = {0};
    for (size_t row = 0; cell && row < contours.rows; row++) {
        measure_cell ring = measures_row(set, &contours, row)[last];
        if (!find_hull(&memory, set->points.items + ring.points.first, ring.points.count,
                       plan->error)) {
            cell = NULL;
            break;
        }
        /* OpenCV gives it turned back by a quarter. */
        rotated_rectangle r = hull_least_rectangle(&memory.hull);
        double numbers[] = {r.center.x, r.center.y, r.height, r.width,
                            atan2(r.across.y, r.across.x) * 180 / PI - 90};
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            cell++->number = to_millionths(numbers[i]);
    }
    array_free(&memory.columns);
    array_free(&memory.sorted);
    array_free(&memory.hull);
    return cell != NULL;
}

static const plan_finding *last_contours(const image_plan *plan)
{
    const plan_finding *last = NULL;
    FOR_EACH (finding, &plan->findings)
        last = finding->source.layout == &contour_measures ? finding : last;
    return last;
}

static void lower_minarearect(image_plan *plan, const stage_arg *args)
{
    (void)args;
    const plan_finding *contours = last_contours(plan);
    if (contours)
        plan_add_finding(plan, (plan_finding){report_rectangles,
                                              {&rectangle_measures},
                                              .options = {contours->source.earlier}});
}

const stage_def stage_minarearect = {
    .name = "minarearect",
    .summary = "find the least rotated rectangle around each polygon of contours; no pixel changes",
    .reference = "OpenCV's minAreaRect",
    .tolerance = "within 0.001",
    .examples = WORDS("gray|threshold=128|contours|minarearect"),
    .mode = TAKES_ANY_TYPE,
    .keeps_pixels = true,
    .lower = lower_minarearect,
    .measures = &rectangle_measures,
    .follows = "contours",
};
