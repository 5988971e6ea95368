/* The outlines, masks, rotations and keypoints of one image's annotations. They are most of a COCO
 * file, so they stay there until their image is opened. */
#include <cJSON.h>

#include "kernels/elementary.h"
#include "lib/annotations/coco.h"
#include "lib/base/error.h"
#include "lib/base/json_scan.h"
#include "lib/base/load.h"

typedef struct {
    const coco_set *set;
    const roccv_box *box;
    image_shape size; /* of the image, as it was labelled */
    json_scanner json;
    roccv_figure *figure;
    roccv_error *error;
} figure_reader;

/* Nothing that belongs to an image lies further from it, and sums of such numbers are finite. */
#define FARTHEST_PLACE 1e9

static bool refuse(const figure_reader *reader, const char *cause)
{
    return FAIL(reader->error, ROCCV_BAD_INPUT, "%s", cause);
}

/* The next item of a list is `*count`. */
static bool take_point(json_scanner *json, size_t *count, plane_point *point)
{
    point->x = json_take_number(json);
    point->y = json_next_item(json, count) ? json_take_number(json) : NAN;
    return fabs(point->x) < FARTHEST_PLACE && fabs(point->y) < FARTHEST_PLACE;
}

static bool read_polygon(figure_reader *reader)
{
    static const char cause[] =
        "each polygon of \"segmentation\" must be a list of x and y in turn";
    if (json_peek(&reader->json) != '[')
        return refuse(reader, cause);
    plane_point point;
    for (size_t count = 0; json_next_item(&reader->json, &count);)
        if (!(take_point(&reader->json, &count, &point) || refuse(reader, cause)) ||
            !polygons_add(&reader->figure->outline, point, reader->error))
            return false;
    return polygons_close(&reader->figure->outline, reader->error);
}

/* Some tools leave the outer brackets off a single one. */
static bool read_polygons(figure_reader *reader)
{
    json_scanner inside = reader->json;
    inside.at++;
    if (json_peek(&inside) != '[')
        return read_polygon(reader);
    for (size_t count = 0; json_next_item(&reader->json, &count);)
        if (!read_polygon(reader))
            return false;
    return true;
}

typedef struct {
    figure_reader *reader;
    size_t count;
    double left; /* pixels that no run has covered yet */
} run_reader;

static bool refuse_runs(const figure_reader *reader)
{
    return refuse(reader, "the \"counts\" of its mask are not runs that add up to its size");
}

static bool add_run(run_reader *runs, double length)
{
    if (!(length >= 0 && length <= runs->left && length == floor(length)))
        return refuse_runs(runs->reader);
    runs->left -= length;
    return runs_add(&runs->reader->figure->mask, runs->count++ % 2, (uint64_t)length,
                    runs->reader->error);
}

/* NaN if it is malformed. */
static double take_packed_number(const char **text)
{
    double number = 0, unit = 1;
    for (int digit; (digit = **text - COCO_DIGIT_ZERO) >= 0 && digit < 2 * COCO_DIGIT_MORE;) {
        ++*text;
        number += unit * (digit % COCO_DIGIT_MORE);
        unit *= COCO_DIGIT_MORE;
        if (digit < COCO_DIGIT_MORE)
            return digit >= COCO_DIGIT_MORE / 2 ? number - unit : number;
    }
    return NAN;
}

static bool read_packed_runs(run_reader *runs, json_span value)
{
    cJSON *string = cJSON_ParseWithLength(value.start, (size_t)(value.end - value.start));
    const char *text = cJSON_GetStringValue(string);
    double earlier[2] = {0};
    bool ok = true;
    while (ok && text && *text) {
        double *length = &earlier[runs->count % 2];
        *length = take_packed_number(&text) + (runs->count >= COCO_PLAIN_RUNS ? *length : 0);
        ok = add_run(runs, *length);
    }
    cJSON_Delete(string);
    return ok;
}

static bool read_runs(run_reader *runs, json_scanner json)
{
    if (json_peek(&json) == '"')
        return read_packed_runs(runs, json_take(&json));
    for (size_t count = 0; (count > 0 || *json.at == '[') && json_next_item(&json, &count);)
        if (!add_run(runs, json_take_number(&json)))
            return false;
    return true;
}

static bool is_size_of(json_scanner json, image_shape size)
{
    size_t count = 0;
    plane_point sides;
    return json_peek(&json) == '[' && json_next_item(&json, &count) &&
           take_point(&json, &count, &sides) && sides.x == size.height && sides.y == size.width;
}

static run_reader begin_mask(figure_reader *reader)
{
    run_mask *mask = &reader->figure->mask;
    mask->width = reader->size.width;
    mask->height = reader->size.height;
    mask->runs.count = 0;
    return (run_reader){reader, .left = (double)mask->width * mask->height};
}

static bool read_mask(figure_reader *reader)
{
    image_shape size = reader->size;
    json_scanner *json = &reader->json, counts = *json;
    bool has_size = false;
    json_span key;
    for (size_t count = 0; json_next_member(json, &count, &key); json_take(json))
        if (json_key_is(key, "counts"))
            counts = *json;
        else if (json_key_is(key, "size"))
            has_size = is_size_of(*json, size);
    if (!has_size)
        return FAIL(reader->error, ROCCV_BAD_INPUT,
                    "the \"size\" of its mask must be the image's height and width, [%d, %d]",
                    size.height, size.width);
    run_reader runs = begin_mask(reader);
    return read_runs(&runs, counts) && (runs.left == 0 || refuse_runs(reader));
}

/* Polygons that enclose nothing become an empty mask, since pycocotools takes no empty list. */
static bool read_outline(figure_reader *reader)
{
    if (!read_polygons(reader))
        return false;
    if (polygons_count(&reader->figure->outline) > 0)
        return true;
    run_reader runs = begin_mask(reader);
    return add_run(&runs, runs.left);
}

static bool read_segmentation(figure_reader *reader)
{
    char opening = json_peek(&reader->json);
    return opening == '['   ? read_outline(reader)
           : opening == '{' ? read_mask(reader)
                            : refuse(reader, "\"segmentation\" must be polygons or a mask");
}

static bool read_keypoints(figure_reader *reader)
{
    static const char cause[] = "\"keypoints\" must be a list of x, y and visibility in turn";
    json_scanner *json = &reader->json;
    roccv_figure *figure = reader->figure;
    if (json_peek(json) != '[')
        return refuse(reader, cause);
    for (size_t count = 0; json_next_item(json, &count);) {
        keypoint point = {0};
        if (!take_point(json, &count, &point.at) || !json_next_item(json, &count) ||
            isnan(point.visibility = json_take_number(json)))
            return refuse(reader, cause);
        if (!array_append(&figure->keypoints, reader->error,
                          point.visibility > 0 ? point : (keypoint){0}))
            return false;
    }
    for (size_t i = 0, count = figure->keypoints.count; i < count; i++)
        figure->keypoints.items[i].twin =
            categories_twin(&reader->set->categories, reader->box->category, i, count);
    return true;
}

/* `text` is a whole annotation. */
static bool read_shapes(figure_reader *reader, const byte_buffer *text)
{
    const char *start = (const char *)text->data;
    roccv_error syntax = {0}; /* it has been checked */
    json_scanner json = {start, start, start + text->size - 1, &syntax};
    json_span key;
    for (size_t count = 0; json_next_member(&json, &count, &key);) {
        reader->json = json;
        if (!coco_holds_a_number(json_take(&json)))
            continue;
        if ((json_key_is(key, "segmentation") && !read_segmentation(reader)) ||
            (json_key_is(key, "keypoints") && !read_keypoints(reader)))
            return false;
    }
    return true;
}

static bool load_annotation(const coco_set *set, const coco_annotation *own, byte_buffer *text,
                            roccv_error *error)
{
    text->size = 0;
    return (set->file.data
                ? buffer_append(text, set->file.data + own->offset, own->size, error)
                : load_stamped_range(set->path, set->stamp, own->offset, own->size, text, error)) &&
           buffer_append(text, "", 1, error);
}

/* CVAT's "bbox" is the box before it is turned, clockwise about its centre. */
static bool read_rotation(figure_reader *reader, const coco_annotation *own)
{
    const roccv_box *box = reader->box;
    double degrees = strtod(coco_text(reader->set, own->kept + own->rotation), NULL);
    double half_turns = fmod(degrees, 360) / 180;
    if (!(box->left > -FARTHEST_PLACE && box->top > -FARTHEST_PLACE &&
          box->right < FARTHEST_PLACE && box->bottom < FARTHEST_PLACE))
        return refuse(reader, "its rotated \"bbox\" lies far beyond any image");
    return rotated_from_rectangle(
        &reader->figure->rotated,
        (rotated_rectangle){{(box->left + box->right) / 2, (box->top + box->bottom) / 2},
                            {portable_sinpi(half_turns + 0.5), portable_sinpi(half_turns)},
                            box->right - box->left,
                            box->bottom - box->top},
        reader->error);
}

static bool add_figure(const coco_set *set, roccv_box *box, image_shape size, input_sample *sample,
                       byte_buffer *text, roccv_error *error)
{
    const coco_annotation *own = &set->annotations.items[box->source];
    bool is_rotated = set->has_rotations && own->rotation;
    if (!own->size && !is_rotated)
        return true;
    figure_reader reader = {set, box, size, .figure = figure_create(sample, error), .error = error};
    if (!reader.figure ||
        (own->size && !(load_annotation(set, own, text, error) && read_shapes(&reader, text))) ||
        (is_rotated && !read_rotation(&reader, own))) {
        if (own->id)
            error_prefix(error, "%s: annotation %s", set->path, coco_text(set, own->id));
        else
            error_prefix(error, "%s: the annotation at byte %zu", set->path, own->offset);
        return false;
    }
    reader.figure->leads_box = set->shapes == ROCCV_SHAPES_FIT;
    box_attach(box, reader.figure);
    return true;
}

const roccv_box *coco_load_boxes(const coco_set *set, const coco_image *image, image_shape size,
                                 input_sample *sample, roccv_error *error)
{
    if (image->box_count == 0 || !(set->has_outlines || set->has_rotations || set->most_keypoints))
        return coco_boxes_of(set, image);
    roccv_box *boxes =
        sample_copy(sample, coco_boxes_of(set, image), image->box_count * sizeof *boxes, error);
    byte_buffer text = {0};
    for (size_t i = 0; boxes && i < image->box_count; i++)
        if (!add_figure(set, &boxes[i], size, sample, &text, error))
            boxes = NULL;
    buffer_free(&text);
    return boxes;
}
