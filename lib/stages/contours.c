/* Tracing the borders of what is not 0. The picture stays as it is. */
#include "lib/stages/contours.h"
#include "lib/analysis/borders.h"
#include "lib/analysis/objects.h"
#include "lib/base/error.h"
#include "lib/pipeline/format.h"
#include "lib/plan/follow.h"
#include "lib/sample/mask_classes.h"
#include "lib/stages/stages.h"

enum { CONTOURS_MODE, CONTOURS_POINTS, CONTOURS_MIN_AREA, CONTOURS_IGNORE, CONTOURS_NAMES };
enum { MODE_EXTERNAL, MODE_LIST, MODE_TREE };
enum {
    CELL_AREA,
    CELL_PERIMETER,
    CELL_NEXT,
    CELL_PREVIOUS,
    CELL_CHILD,
    CELL_PARENT,
    CELL_POINTS,
    CELLS
};

const measure_layout contour_measures = {
    NO_FIELDS, "contours",
    FIELDS({"area", "of its polygon"}, {"perimeter", "of its polygon"},
           {"next", "the index of the next with the same parent, or -1"},
           {"previous", "that of the one before, or -1"},
           {"child", "that of the first within it, or -1"},
           {"parent", "that of the one around it, or -1"},
           {"points", "[x, y] of its pixels", FIELD_POINTS})};

/* Borders by their numbers, and then rows of the table by theirs. */
typedef struct {
    int32_t first_child, next_sibling;
    int32_t row, last_child_row;
} border_links;

typedef struct {
    const plan_finding *finding;
    border_map map;
    ARRAY(border_links) links; /* after one for the whole image, which is NO_BORDER's */
    ARRAY(measure_cell) cells;
} contour_table;

static border_links *links_of(const contour_table *table, int32_t border)
{
    return &table->links.items[border + 1];
}

static int32_t parent_of(const contour_table *table, int32_t border)
{
    return table->finding->options[CONTOURS_MODE] == MODE_TREE
               ? table->map.borders.items[border].parent
               : NO_BORDER;
}

/* As in OpenCV, the last that was found comes first. */
static bool link_borders(contour_table *table, roccv_error *error)
{
    if (!array_resize(&table->links, table->map.borders.count + 1, error))
        return false;
    memset(table->links.items, NO_BORDER, table->links.count * sizeof(border_links));
    for (int32_t i = 0; (size_t)i < table->map.borders.count; i++) {
        border_links *parent = links_of(table, parent_of(table, i));
        links_of(table, i)->next_sibling = parent->first_child;
        parent->first_child = i;
    }
    return true;
}

/* One that is too small gets no row, and nor does what lies within it. */
static bool add_row(contour_table *table, int32_t border, pixel_list *points, roccv_error *error)
{
    const int *options = table->finding->options;
    size_t first = points->count;
    border_size size;
    if (!border_pixels(&table->map, &table->map.borders.items[border], options[CONTOURS_POINTS],
                       points, &size, error))
        return false;
    if (size.area < options[CONTOURS_MIN_AREA]) {
        points->count = first;
        links_of(table, border)->first_child = NO_BORDER;
        return true;
    }
    border_links *parent = links_of(table, parent_of(table, border));
    int32_t row = links_of(table, border)->row = (int32_t)(table->cells.count / CELLS),
            previous = parent->last_child_row;
    if (!array_resize(&table->cells, ((size_t)row + 1) * CELLS, error))
        return false;
    measure_cell(*rows)[CELLS] = (measure_cell(*)[CELLS])table->cells.items;
    measure_cell own[] = {{size.area},
                          {to_millionths(size.perimeter)},
                          {NO_BORDER},
                          {previous},
                          {NO_BORDER},
                          {parent->row},
                          {.points = {(uint32_t)first, (uint32_t)(points->count - first)}}};
    memcpy(rows[row], own, sizeof own);
    if (previous != NO_BORDER)
        rows[previous][CELL_NEXT].number = row;
    else if (parent->row != NO_BORDER)
        rows[parent->row][CELL_CHILD].number = row;
    parent->last_child_row = row;
    return true;
}

/* Each comes before those within it. */
static int32_t next_border(const contour_table *table, int32_t border)
{
    if (links_of(table, border)->first_child != NO_BORDER)
        return links_of(table, border)->first_child;
    while (border != NO_BORDER && links_of(table, border)->next_sibling == NO_BORDER)
        border = parent_of(table, border);
    return links_of(table, border)->next_sibling;
}

static bool measure_contours(image_plan *plan, const plan_finding *finding, const image_view *image)
{
    roccv_error *error = plan->error;
    contour_table table = {finding};
    border_search search = {1, UINT16_MAX, finding->options[CONTOURS_MODE] == MODE_EXTERNAL};
    bool ok = borders_find(&table.map, image, search, error) && link_borders(&table, error);
    for (int32_t at = NO_BORDER; ok && (at = next_border(&table, at)) != NO_BORDER;)
        ok = add_row(&table, at, &plan->measures.points, error);
    measure_cell *cells =
        ok ? measures_add(&plan->measures, finding->source, table.cells.count / CELLS, error)
           : NULL;
    if (cells && table.cells.count > 0)
        memcpy(cells, table.cells.items, table.cells.count * sizeof *cells);
    borders_free(&table.map);
    array_free(&table.links);
    array_free(&table.cells);
    return cells != NULL;
}

static bool report_contours(image_plan *plan, const plan_finding *finding)
{
    return measure_contours(plan, finding, &finding->pixels);
}

typedef struct {
    image_plan *plan;
    int class_count; /* that have names, or 0 */
} object_taker;

static bool add_object(void *context, int class_number, const roccv_figure *figure,
                       roccv_error *error)
{
    const object_taker *taker = context;
    if (taker->class_count && class_number > taker->class_count)
        return FAIL(error, ROCCV_BAD_INPUT,
                    "it holds the class %d, but only %d have names; name it, or give ignore=%d",
                    class_number, taker->class_count, class_number);
    roccv_box box = {.score = 1, .category = class_number - 1, .source = SIZE_MAX, .visible = 1};
    roccv_figure *own = figure_pool_copy(&taker->plan->figures, figure, error);
    if (!own)
        return false;
    own->leads_box = true;
    box_attach(&box, own);
    return array_append(&taker->plan->boxes, error, box);
}

/* They then make the moves that the picture has made since. */
static bool report_objects(image_plan *plan, const plan_finding *finding)
{
    const int *options = finding->options;
    image_view classes = finding->pixels;
    byte_buffer memory = {0};
    object_search search = {pipeline_format(plan->options->pipeline, TYPE_U8).thresholded,
                            options[CONTOURS_IGNORE], options[CONTOURS_MIN_AREA]};
    size_t first = plan->boxes.count;
    plan->failed = !(classes_extract(&classes, &memory, plan->error) &&
                     measure_contours(plan, finding, &classes) &&
                     objects_visit(&classes, search, add_object,
                                   &(object_taker){plan, options[CONTOURS_NAMES]}, plan->error));
    for (size_t i = finding->first_move; i < plan->moves.count; i++)
        follow_move_boxes(plan, first, &plan->moves.items[i]);
    buffer_free(&memory);
    return !plan->failed;
}

static void lower_contours(image_plan *plan, const stage_arg *args)
{
    if (!plan_wants_measures(plan))
        return;
    plan_value picture = plan_current(plan);
    bool makes_objects = plan->options->traces_objects;
    if (!makes_objects)
        emit_nonzero(plan);
    plan_add_finding(
        plan,
        (plan_finding){makes_objects ? report_objects : report_contours,
                       {&contour_measures},
                       plan_current(plan),
                       .options = {arg_int(args[CONTOURS_MODE]), arg_int(args[CONTOURS_POINTS]),
                                   arg_int(args[CONTOURS_MIN_AREA]), arg_int(args[CONTOURS_IGNORE]),
                                   args[CONTOURS_NAMES].count}});
    plan_resume(plan, picture);
}

const stage_def stage_contours = {
    .name = "contours",
    .summary =
        "trace the borders of what is not 0, for --measures or --boxes-out; no pixel changes",
    .reference = "OpenCV's findContours, contourArea and arcLength",
    .tolerance = "the same points",
    .examples = WORDS("gray|threshold=128|contours", "contours=mode=tree,points=all,min_area=2"),
    .positional = 1,
    .args = {{"mode",
              "external leaves out holes and what lies in them; tree says what lies in what",
              ARG_CHOICE, .choices = WORDS("external", "list", "tree")},
             {"points", "those where a border turns, or all", ARG_CHOICE,
              .choices = WORDS("corners", "all")},
             {"min_area", "leave out those with less", ARG_NUMBER, WHOLE(0, 1e9)},
             {"ignore", "for --boxes-out: a class that is no object, such as 255", ARG_NUMBER,
              WHOLE(0, UINT16_MAX)},
             {"names", "for --boxes-out: of the classes from 1 up", ARG_NAMES,
              .presence = OPTIONAL}},
    .mode = TAKES_ANY_TYPE,
    .keeps_pixels = true,
    .lower = lower_contours,
    .measures = &contour_measures,
    .takes_classes = true,
    .traces_objects = true,
};
