/* The lines of one image's file, as boxes and their figures. */
#include "lib/annotations/yolo.h"
#include "lib/base/error.h"

typedef struct {
    const yolo_folder *folder;
    const yolo_file *file;
    image_shape size;
    input_sample *sample;
    roccv_error *error;
} line_reader;

/* A label may overhang its image, but a number further out is surely in pixels. */
static bool read_point(const line_reader *reader, size_t index, plane_point *point)
{
    const double *values = reader->file->values.items + index;
    *point = (plane_point){values[0] * reader->size.width, values[1] * reader->size.height};
    for (int i = 0; i < 2; i++)
        if (values[i] < -1 || values[i] > 2)
            return FAIL(reader->error, ROCCV_BAD_INPUT,
                        "%g is no fraction of the image's %s; divide pixels by that", values[i],
                        i ? "height" : "width");
    return true;
}

static bool read_box(const line_reader *reader, roccv_box *box)
{
    plane_point center, sides;
    if (!read_point(reader, 0, &center) || !read_point(reader, 2, &sides))
        return false;
    box_place(box, bounds_with(bounds_with(NO_BOUNDS, point_along(center, sides, -0.5)),
                               point_along(center, sides, 0.5)));
    return (sides.x >= 0 && sides.y >= 0) ||
           FAIL(reader->error, ROCCV_BAD_INPUT, "the box has a negative width or height");
}

/* With no visibility, one that is missing is written as negative, or as (0, 0). */
static double visibility_of(const double *values, size_t count)
{
    if (count == 3)
        return values[2];
    return values[0] < 0 || values[1] < 0 || (values[0] == 0 && values[1] == 0) ? 0 : 2;
}

static bool read_keypoints(const line_reader *reader, roccv_figure *figure)
{
    const yolo_layout *layout = &reader->folder->layout;
    for (size_t i = 0; i < layout->keypoints; i++) {
        size_t index = YOLO_BOX_NUMBERS + i * layout->keypoint_numbers;
        keypoint point = {.visibility = visibility_of(reader->file->values.items + index,
                                                      layout->keypoint_numbers),
                          .twin = categories_twin(&reader->folder->set->categories,
                                                  reader->file->category, i, layout->keypoints)};
        if (point.visibility < 0 || point.visibility > 2)
            return FAIL(reader->error, ROCCV_BAD_INPUT,
                        "a keypoint's visibility must be from 0 to 2, not %g", point.visibility);
        if ((point.visibility > 0 && !read_point(reader, index, &point.at)) ||
            !array_append(&figure->keypoints, reader->error, point))
            return false;
    }
    return true;
}

/* A plain box among polygons stands for its own corners. */
static bool read_polygon(const line_reader *reader, roccv_box *box, roccv_figure *figure)
{
    if (reader->file->values.count <= YOLO_BOX_NUMBERS + 1)
        return read_box(reader, box) && box_outline(box, &figure->outline, reader->error);
    plane_point point;
    for (size_t i = 0; i + 1 < reader->file->values.count; i += 2)
        if (!read_point(reader, i, &point) || !polygons_add(&figure->outline, point, reader->error))
            return false;
    return polygons_close(&figure->outline, reader->error);
}

static bool read_corners(const line_reader *reader, roccv_figure *figure)
{
    plane_point corners[4];
    for (size_t i = 0; i < COUNT_OF(corners); i++)
        if (!read_point(reader, 2 * i, &corners[i]))
            return false;
    return rotated_from_corners(&figure->rotated, corners, reader->error);
}

/* How many numbers come between the class and any score. */
static size_t numbers_due(const yolo_layout *layout, size_t count)
{
    switch (layout->task) {
    case ROCCV_YOLO_POSE: return YOLO_BOX_NUMBERS + layout->keypoints * layout->keypoint_numbers;
    case ROCCV_YOLO_OBB: return YOLO_CORNER_NUMBERS;
    case ROCCV_YOLO_SEGMENT: return count > YOLO_BOX_NUMBERS ? count - count % 2 : YOLO_BOX_NUMBERS;
    default: return YOLO_BOX_NUMBERS;
    }
}

static bool read_class_and_score(const line_reader *reader, size_t due, roccv_box *box)
{
    const yolo_folder *folder = reader->folder;
    const yolo_file *file = reader->file;
    size_t count = file->values.count, classes = folder->layout.classes;
    if (count != due && count != due + 1)
        return FAIL(reader->error, ROCCV_BAD_INPUT,
                    "it has %zu numbers after the class, but the task is %s, which has %zu; give "
                    "--yolo-task if that is wrong",
                    count, roccv_yolo_task_names[folder->layout.task], due);
    box->category = file->category;
    box->score = count > due ? file->values.items[due] : 1;
    if (box->score < 0 || box->score > 1)
        return FAIL(reader->error, ROCCV_BAD_INPUT,
                    "its last number, %g, is one too many, and no score from 0 to 1", box->score);
    return !classes || (size_t)file->category < classes ||
           FAIL(reader->error, ROCCV_BAD_INPUT, "the class is %d, but %s names only 0 to %zu",
                (int)file->category, folder->data, classes - 1);
}

static bool read_line(const line_reader *reader, roccv_box *box)
{
    roccv_yolo_task task = reader->folder->layout.task;
    size_t due = numbers_due(&reader->folder->layout, reader->file->values.count);
    if (!read_class_and_score(reader, due, box))
        return false;
    if (task == ROCCV_YOLO_DETECT)
        return read_box(reader, box);
    roccv_figure *figure = figure_create(reader->sample, reader->error);
    if (!figure ||
        !(task == ROCCV_YOLO_POSE  ? read_box(reader, box) && read_keypoints(reader, figure)
          : task == ROCCV_YOLO_OBB ? read_corners(reader, figure)
                                   : read_polygon(reader, box, figure)))
        return false;
    figure->leads_box = true;
    box_attach(box, figure);
    if (reader->folder->set->shapes == ROCCV_SHAPES_DROP)
        box->figure = NULL;
    return true;
}

static bool fail_changed(roccv_error *error)
{
    return FAIL(error, ROCCV_BAD_INPUT, "it has changed since the job began");
}

static bool read_lines(const line_reader *reader, yolo_file *file, const coco_image *image,
                       roccv_box *boxes)
{
    for (size_t i = 0; i < image->box_count; i++) {
        boxes[i] = (roccv_box){.source = image->first_box + i};
        if (!yolo_file_has_line(file))
            return fail_changed(reader->error);
        if (!yolo_file_take_line(file, reader->error) || !read_line(reader, &boxes[i])) {
            error_prefix(reader->error, "line %zu", file->line);
            return false;
        }
        const object_category *category =
            categories_find(&reader->folder->set->categories, boxes[i].category);
        if (!category)
            return fail_changed(reader->error);
        boxes[i].name = category->name;
    }
    return !yolo_file_has_line(file) || fail_changed(reader->error);
}

const roccv_box *yolo_load_boxes(const yolo_folder *folder, const coco_image *image,
                                 image_shape size, input_sample *sample, roccv_error *error)
{
    char path[PATH_MAX];
    roccv_box *boxes = sample_allocate(sample, image->box_count * sizeof *boxes, error);
    if (!boxes || !side_path(folder->pattern, sample->input, path, error))
        return NULL;
    yolo_file file = {0};
    bool ok = yolo_file_load(&file, path, error) &&
              read_lines(&(line_reader){folder, &file, size, sample, error}, &file, image, boxes);
    if (!ok)
        error_prefix(error, "%s", path);
    yolo_file_free(&file);
    return ok ? boxes : NULL;
}
