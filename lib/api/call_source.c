#include "lib/api/call_source.h"

#include "lib/api/inputs.h"
#include "lib/base/error.h"
#include "lib/base/shape.h"
#include "lib/sample/figure.h"

static part_origin origin_of(const roccv_image *image)
{
    if (image->path)
        return (part_origin){FROM_FILE, .path = image->path};
    return (part_origin){image->file ? FROM_BYTES : FROM_PIXELS,
                         image->on_gpu,
                         "in memory",
                         .size = image->file_size,
                         .bytes = image->file,
                         .pixels = image->pixels};
}

static bool add_masks(const roccv_call *call, const roccv_item *item, input_sample *sample,
                      roccv_error *error)
{
    for (size_t i = 0; i < item->mask_count; i++) {
        sample_part *part = sample_add(sample, ROLE_MASK, origin_of(&item->masks[i]), error);
        if (!part)
            return false;
        part->mask.fill = call->mask_fill;
        part->mask.said = ROCCV_LABELS_UPRIGHT;
    }
    return true;
}

/* Not by printf(), which would take a tenth of a small call. */
static const char *name_of(const roccv_call *call, size_t index, input_sample *sample,
                           roccv_error *error)
{
    if (call->items[index].name || call->first_number < 0)
        return call->items[index].name ? call->items[index].name : call->name_stem;
    char digits[24] = "", *end = digits + sizeof digits, *first = end - 1;
    uint64_t number = (uint64_t)call->first_number + index;
    do
        *--first = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    size_t stem = strlen(call->name_stem);
    char *name = sample_allocate(sample, stem + (size_t)(end - first), error);
    if (name)
        memcpy(mempcpy(name, call->name_stem, stem), first, (size_t)(end - first));
    return name;
}

static bool item_at(void *state, size_t index, input_sample *sample, roccv_error *error)
{
    const roccv_call *call = state;
    const roccv_item *item = &call->items[index];
    const char *name = item->inputs ? NULL : name_of(call, index, sample, error);
    if (name)
        sample_begin(
            sample, (input_entry){INPUT_FILE, item->picture.path ? item->picture.path : name, name},
            index, origin_of(&item->picture));
    else if (item->inputs && inputs_at(&item->inputs->files.inputs, item->input, sample, error))
        sample->input.repeat = (uint32_t)(sample->index = sample->number = sample->turn = index);
    else
        return false;
    sample->first_copy = call->copy;
    return add_masks(call, item, sample, error);
}

static bool check_masks(const input_sample *sample, roccv_error *error)
{
    image_shape own = shape_upright(sample->picture.info.shape, sample->picture.info.orientation);
    FOR_EACH_PART (part, sample) {
        image_shape mask = part->origin.pixels.shape;
        if (part->role == ROLE_MASK && part->origin.kind == FROM_PIXELS &&
            !shape_same_size(mask, own))
            return FAIL(error, ROCCV_BAD_INPUT, "it is %dx%d, but its mask is %dx%d", own.width,
                        own.height, mask.width, mask.height);
    }
    return true;
}

static bool attach_keypoints(const roccv_call *call, const double *row, roccv_box *box,
                             input_sample *sample, roccv_error *error)
{
    roccv_figure *figure = figure_create(sample, error);
    if (!figure || !array_resize(&figure->keypoints, call->keypoint_count, error))
        return false;
    for (size_t i = 0; i < call->keypoint_count; i++, row += ROCCV_KEYPOINT_COLUMNS)
        figure->keypoints.items[i] =
            (keypoint){row[2] > 0 ? (plane_point){row[0], row[1]} : (plane_point){0}, row[2],
                       call->twins ? call->twins[i] : UNKNOWN_TWIN};
    box_attach(box, figure);
    return true;
}

static bool add_objects(const roccv_call *call, input_sample *sample, roccv_error *error)
{
    const roccv_item *item = &call->items[sample->index];
    size_t columns = roccv_object_columns(call->keypoint_count);
    roccv_box *boxes = sample_allocate(sample, (item->object_count + 1) * sizeof *boxes, error);
    sample_part *part =
        boxes ? sample_add(sample, ROLE_BOXES, (part_origin){FROM_NOWHERE}, error) : NULL;
    if (!part)
        return false;
    for (size_t i = 0; i < item->object_count; i++) {
        const double *row = call->objects + (item->first_object + i) * columns;
        for (size_t column = 0; column < columns; column++)
            if (!isfinite(row[column]))
                return FAIL(error, ROCCV_BAD_INPUT,
                            "its object %zu has a number that is not finite", i);
        boxes[i] = (roccv_box){row[0], row[1], row[2], row[3], 1, .source = item->first_object + i};
        if (call->keypoint_count > 0 &&
            !attach_keypoints(call, row + ROCCV_BOX_COLUMNS, &boxes[i], sample, error))
            return false;
    }
    part->boxes.items = boxes;
    part->boxes.count = item->object_count;
    return true;
}

static bool complete(void *state, input_sample *sample, roccv_error *error)
{
    const roccv_call *call = state;
    return check_masks(sample, error) && (!call->objects || add_objects(call, sample, error));
}

sample_source call_source(const roccv_call *call)
{
    return (sample_source){(void *)call, call->count, item_at, .complete = complete};
}

bool call_add_moved(const roccv_call *call, sample_result *result, object_rows *rows,
                    roccv_error *error)
{
    const result_part *part = result_find(result, ROLE_BOXES);
    size_t columns = ROCCV_MOVED_COLUMNS + roccv_object_columns(call->keypoint_count),
           number = (size_t)result->view * call->count + result->sample->index, end = rows->count;
    if (!array_resize(rows, end + part->box_count * columns, error))
        return false;
    for (size_t i = 0; i < part->box_count; i++) {
        const roccv_box *box = &part->boxes[i];
        double first[] = {(double)number, (double)box->source, box->left,
                          box->top,       box->right,          box->bottom},
               *row = mempcpy(rows->items + end + i * columns, first, sizeof first);
        for (size_t k = 0; k < call->keypoint_count; k++) {
            keypoint point = box->figure->keypoints.items[k];
            *row++ = point.at.x;
            *row++ = point.at.y;
            *row++ = point.visibility;
        }
    }
    return true;
}
