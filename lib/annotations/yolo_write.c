#include "lib/annotations/yolo_write.h"

#include <inttypes.h>
#include <stdio.h>

#include "lib/base/error.h"
#include "lib/base/quote.h"

/* For a keypoint with no visibility. Ultralytics takes a negative one as missing, and refuses one
 * below -0.01. */
#define MISSING_PLACE " -0.001 -0.001"

static roccv_yolo_task richest_task(const coco_set *set)
{
    return set->most_keypoints  ? ROCCV_YOLO_POSE
           : set->has_rotations ? ROCCV_YOLO_OBB
           : set->has_outlines  ? ROCCV_YOLO_SEGMENT
                                : ROCCV_YOLO_DETECT;
}

bool yolo_writer_open(yolo_writer *writer, coco_set *set, yolo_layout read, roccv_yolo_task task,
                      roccv_error *error)
{
    *writer =
        (yolo_writer){set,
                      {task == ROCCV_YOLO_AUTO ? richest_task(set) : task, set->most_keypoints,
                       read.keypoint_numbers ? read.keypoint_numbers : 3}};
    if (task == ROCCV_YOLO_POSE && set->most_keypoints == 0)
        return FAIL(error, ROCCV_BAD_USAGE,
                    "--yolo-task-out pose needs keypoints, and %s gives none", set->path);
    return coco_imply_categories(set, error);
}

bool yolo_writer_drops_shapes(const yolo_writer *writer)
{
    const coco_set *set = writer->set;
    roccv_yolo_task task = writer->layout.task;
    return set->has_crowds || (set->most_keypoints && task != ROCCV_YOLO_POSE) ||
           ((set->has_outlines || set->has_rotations) && task != ROCCV_YOLO_SEGMENT &&
            task != ROCCV_YOLO_OBB);
}

typedef struct {
    image_shape size;
    byte_buffer *text;
    roccv_error *error;
} line_printer;

static bool print_point(const line_printer *line, plane_point point)
{
    /* Adding zero turns -0 into 0. */
    return buffer_print(line->text, line->error, " %.6f %.6f", point.x / line->size.width + 0.0,
                        point.y / line->size.height + 0.0);
}

static bool print_points(const line_printer *line, const plane_point *points, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!print_point(line, points[i]))
            return false;
    return true;
}

static bool print_box(const line_printer *line, const roccv_box *box)
{
    return print_point(line,
                       (plane_point){(box->left + box->right) / 2, (box->top + box->bottom) / 2}) &&
           print_point(line, (plane_point){box->right - box->left, box->bottom - box->top});
}

/* Every line has as many, so an object's own are followed by missing ones. */
static bool print_keypoints(const line_printer *line, const roccv_figure *figure,
                            const yolo_layout *layout)
{
    bool ok = true;
    for (size_t i = 0; ok && i < layout->keypoints; i++) {
        keypoint point =
            figure && i < figure->keypoints.count ? figure->keypoints.items[i] : (keypoint){0};
        if (layout->keypoint_numbers == 3)
            ok = print_point(line, point.at) &&
                 buffer_print(line->text, line->error, " %g", point.visibility);
        else
            ok = point.visibility > 0 ? print_point(line, point.at)
                                      : buffer_print(line->text, line->error, MISSING_PLACE);
    }
    return ok;
}

/* A line holds one polygon, so the pieces of an object are joined. */
static bool print_outline(const line_printer *line, const roccv_box *box)
{
    polygon_set outline = {0};
    bool ok = box_outline(box, &outline, line->error) && polygons_join(&outline, line->error) &&
              print_points(line, outline.points.items, outline.points.count);
    polygons_free(&outline);
    return ok;
}

/* The least rectangle around an outline may overhang, which YOLO's corners may not. */
static bool enclose_outline(const line_printer *line, const roccv_box *box, rotated_box *enclosing)
{
    rotated_box outline = {0};
    rotated_rectangle least;
    bool ok = box_outline(box, &outline.covered, line->error) &&
              rotated_to_rectangle(&outline, &least, line->error) &&
              rotated_from_rectangle(enclosing, least, line->error) &&
              polygons_clip(&enclosing->covered, line->size.width, line->size.height, line->error);
    polygons_free(&outline.covered);
    return ok;
}

static bool print_corners(const line_printer *line, const roccv_box *box)
{
    rotated_box enclosing = {0};
    bool is_rotated = box->figure && polygons_count(&box->figure->rotated.covered);
    plane_point corners[4];
    bool ok =
        (is_rotated || enclose_outline(line, box, &enclosing)) &&
        rotated_to_corners(is_rotated ? &box->figure->rotated : &enclosing, corners, line->error) &&
        print_points(line, corners, COUNT_OF(corners));
    polygons_free(&enclosing.covered);
    return ok;
}

static bool print_shape(const line_printer *line, const roccv_box *box, const yolo_layout *layout)
{
    switch (layout->task) {
    case ROCCV_YOLO_SEGMENT: return print_outline(line, box);
    case ROCCV_YOLO_OBB: return print_corners(line, box);
    case ROCCV_YOLO_POSE: return print_box(line, box) && print_keypoints(line, box->figure, layout);
    default: return print_box(line, box);
    }
}

bool yolo_print_boxes(const yolo_writer *writer, const roccv_box *boxes, size_t count,
                      image_shape size, byte_buffer *text, roccv_error *error)
{
    const coco_set *set = writer->set;
    for (const roccv_box *box = boxes; box < boxes + count; box++) {
        if (coco_annotation_of(set, box)->is_crowd)
            continue;
        /* Traced classes are their own numbers, and their list is still growing. */
        const object_category *category =
            set->is_traced ? NULL : categories_find(&set->categories, box->category);
        if (!category && !set->is_traced)
            return FAIL(error, ROCCV_BAD_INPUT,
                        "%s: the category_id %" PRId64
                        " is not among the \"categories\", so it has no class in YOLO's files",
                        set->path, box->category);
        if (!buffer_print(text, error, "%td",
                          category ? category - set->categories.all.items
                                   : (ptrdiff_t)box->category) ||
            !print_shape(&(line_printer){size, text, error}, box, &writer->layout) ||
            !buffer_print(text, error, "\n"))
            return false;
    }
    return true;
}

/* A string of JSON is one of YAML. */
static bool print_quoted(byte_buffer *text, const char *key, const char *value, roccv_error *error)
{
    return buffer_print(text, error, "%s ", key) && json_print_string(text, value, error) &&
           buffer_print(text, error, "\n");
}

static bool print_names(const category_list *categories, byte_buffer *text, roccv_error *error)
{
    bool ok = buffer_print(text, error, "names:\n");
    FOR_EACH (category, &categories->all) {
        char key[32], id[24];
        snprintf(key, sizeof key, "  %td:", category - categories->all.items);
        snprintf(id, sizeof id, "%" PRId64, category->id);
        ok = ok && print_quoted(text, key, category->name ? category->name : id, error);
    }
    return ok;
}

/* YOLO has one list for all classes, so there is none unless those with keypoints agree. */
static int shared_twin(const category_list *categories, size_t index, size_t count)
{
    int shared = UNKNOWN_TWIN;
    FOR_EACH (category, &categories->all) {
        int twin = categories_twin(categories, category->id, index, count);
        if (twin == UNKNOWN_TWIN ? category->keypoint_count > 0
                                 : shared != UNKNOWN_TWIN && twin != shared)
            return UNKNOWN_TWIN;
        shared = twin == UNKNOWN_TWIN ? shared : twin;
    }
    return shared;
}

static bool print_twins(const category_list *categories, size_t count, byte_buffer *text,
                        roccv_error *error)
{
    for (size_t i = 0; i < count; i++)
        if (shared_twin(categories, i, count) == UNKNOWN_TWIN)
            return true;
    for (size_t i = 0; i < count; i++)
        if (!buffer_print(text, error, "%s%d", i ? ", " : "flip_idx: [",
                          shared_twin(categories, i, count)))
            return false;
    return buffer_print(text, error, "]\n");
}

static bool print_keypoint_names(const category_list *categories, size_t count, byte_buffer *text,
                                 roccv_error *error)
{
    const char *heading = "kpt_names:\n";
    bool ok = true;
    FOR_EACH (category, &categories->all) {
        if (category->keypoint_count != count)
            continue;
        ok = ok &&
             buffer_print(text, error, "%s  %td:\n", heading, category - categories->all.items);
        FOR_EACH_TEXT (name, &category->keypoint_names)
            ok = ok && print_quoted(text, "    -", name, error);
        heading = "";
    }
    return ok;
}

bool yolo_print_data(const yolo_writer *writer, const char *pictures, byte_buffer *text,
                     roccv_error *error)
{
    const yolo_layout *layout = &writer->layout;
    const category_list *categories = &writer->set->categories;
    return (!writer->set->is_traced || coco_fill_categories(writer->set, error)) &&
           (!pictures ||
            (buffer_print(text, error,
                          "# To train, give val pictures that are not among these.\n") &&
             print_quoted(text, "train:", pictures, error) &&
             print_quoted(text, "val:", pictures, error))) &&
           buffer_print(text, error, "task: %s\n", roccv_yolo_task_names[layout->task]) &&
           print_names(categories, text, error) &&
           (layout->task != ROCCV_YOLO_POSE ||
            (buffer_print(text, error, "kpt_shape: [%zu, %zu]\n", layout->keypoints,
                          layout->keypoint_numbers) &&
             print_twins(categories, layout->keypoints, text, error) &&
             print_keypoint_names(categories, layout->keypoints, text, error)));
}
