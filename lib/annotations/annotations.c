#include "lib/annotations/annotations.h"

#include "lib/base/error.h"
#include "lib/base/shape.h"
#include "lib/pipeline/format.h"
#include "lib/pipeline/pipeline.h"
#include "lib/source/label_orientation.h"

static const stage_def *stage_needing_boxes(const roccv_pipeline *pipeline)
{
    FOR_EACH (stage, &pipeline->stages)
        if (stage->def->needs_boxes)
            return stage->def;
    return NULL;
}

bool annotations_do_without(const roccv_pipeline *pipeline, roccv_error *error)
{
    const stage_def *stage = stage_needing_boxes(pipeline);
    return !stage || FAIL(error, ROCCV_BAD_USAGE,
                          "the stage %s needs boxes, which come from the command's --boxes, or a "
                          "DataLoader's data set",
                          stage->name);
}

bool annotations_are_traced(const roccv_job *request)
{
    return !request->annotations.boxes &&
           (request->output.boxes || request->annotations.traces_objects) &&
           pipeline_tracing_stage(request->pipeline);
}

static bool refuse(roccv_error *error, const char *cause)
{
    return FAIL(error, ROCCV_BAD_USAGE, "%s", cause);
}

static bool note_file(void *has_files, input_sample *sample, roccv_error *error)
{
    (void)error;
    *(bool *)has_files |= sample->input.kind != INPUT_SYNTH;
    return true;
}

static bool check_box_options(const roccv_annotation_options *given, roccv_error *error)
{
    const char *of_boxes = given->box_orientation != ROCCV_LABELS_AUTO ? "--box-orientation"
                           : given->shapes != ROCCV_SHAPES_MOVE        ? "--shapes"
                           : given->flip_idx                           ? "--flip-idx"
                                                                       : NULL;
    const char *of_folder = given->yolo_data                      ? "--yolo-data"
                            : given->yolo_task != ROCCV_YOLO_AUTO ? "--yolo-task"
                                                                  : NULL;
    if (of_boxes && !given->boxes)
        return FAIL(error, ROCCV_BAD_USAGE, "%s needs --boxes", of_boxes);
    return !of_folder || yolo_is_folder(given->boxes) ||
           FAIL(error, ROCCV_BAD_USAGE, "%s needs a folder of YOLO's files as --boxes", of_folder);
}

/* Labels that are read and then lost, beside images that have moved, are surely a slip. */
static bool check_options(const roccv_job *request, const input_list *inputs, roccv_error *error)
{
    const roccv_annotation_options *given = &request->annotations;
    const roccv_output_options *output = &request->output;
    const stage_def *stage = stage_needing_boxes(request->pipeline);
    bool has_masks = given->masks || part_rules_have(&inputs->rules, ROLE_MASK);
    if ((!given->masks && output->masks) || (!has_masks && given->has_mask_fill))
        return refuse(error,
                      output->masks ? "--masks-out needs --masks" : "--mask-fill needs --masks");
    if (!has_masks && !part_rules_have(&inputs->rules, ROLE_DEPTH) &&
        given->mask_orientation != ROCCV_LABELS_AUTO)
        return refuse(error, "--mask-orientation needs --masks");
    if (!check_box_options(given, error))
        return false;
    if (request->decode.no_orient && (given->mask_orientation == ROCCV_LABELS_UPRIGHT ||
                                      given->box_orientation == ROCCV_LABELS_UPRIGHT))
        return refuse(error,
                      "upright labels do not lie on images that --no-orient leaves as stored");
    if (!given->boxes && output->boxes && !annotations_are_traced(request))
        return refuse(error, "--boxes-out needs --boxes, or the stage contours");
    if (output->path && given->masks && !output->masks)
        return refuse(error, "the moved masks would be lost: give --masks-out FOLDER too");
    if (output->path && given->boxes && !output->boxes && !stage)
        return refuse(error,
                      "the moved boxes would be lost: give --boxes-out FILE.json or FOLDER too");
    bool has_files = inputs->has_streams;
    return !stage || given->boxes || given->samples_boxes ||
           (inputs_walk(inputs, note_file, &has_files, error) &&
            (!has_files ||
             FAIL(error, ROCCV_BAD_USAGE,
                  "the stage %s needs --boxes, with a COCO file or a folder of YOLO's files",
                  stage->name)));
}

static bool take_twins(coco_set *set, const char *flip_idx, roccv_error *error)
{
    const twin_list *twins = &set->categories.twins;
    if (!flip_idx)
        return true;
    if (!categories_set_twins(&set->categories, flip_idx, error))
        return false;
    bool is_used = twins->count == 0 || twins->count == set->most_keypoints;
    FOR_EACH (category, &set->categories.all)
        is_used |= category->keypoint_count == twins->count;
    return is_used ||
           FAIL(error, ROCCV_BAD_USAGE, "--flip-idx lists %zu keypoints, but %s gives %zu",
                twins->count, set->path, set->most_keypoints);
}

static bool open_boxes(annotation_files *files, input_list *inputs, roccv_error *error)
{
    const roccv_annotation_options *options = files->options;
    coco_set *set = &files->boxes;
    set->shapes = options->shapes;
    if (yolo_is_folder(options->boxes))
        return yolo_open(&files->yolo, options, inputs, set, error) &&
               take_twins(set, options->flip_idx, error) && coco_describe_categories(set, error);
    return coco_read(set, options->boxes, error) && take_twins(set, options->flip_idx, error) &&
           coco_claim(set, inputs, error) && inputs_protect(inputs, options->boxes, error);
}

/* Classes with no names are listed as they are met. */
static bool open_traced(coco_set *set, const roccv_pipeline *pipeline, roccv_error *error)
{
    const pipeline_stage *stage = pipeline_tracing_stage(pipeline);
    stage_arg names = stage->args[stage_arg_count(stage->def) - 1];
    set->is_traced = set->has_outlines = true;
    for (int i = 0; i < names.count; i++)
        if (!categories_add(&set->categories, i, arg_name(names, i), error))
            return false;
    return (names.given || !pipeline_format(pipeline, TYPE_U8).thresholded ||
            categories_add(&set->categories, 0, "object", error)) &&
           buffer_add_text(&set->text, "", error);
}

bool annotations_open(annotation_files *files, const roccv_job *request, input_list *inputs,
                      roccv_error *error)
{
    const roccv_annotation_options *options = files->options = &request->annotations;
    return check_options(request, inputs, error) &&
           (!options->masks || mask_place_open(&files->masks, options->masks, inputs, error)) &&
           (!options->boxes || open_boxes(files, inputs, error)) &&
           (!annotations_are_traced(request) ||
            open_traced(&files->boxes, request->pipeline, error));
}

static bool orient_boxes(const annotation_files *files, const coco_image *listed,
                         const image_info *info, int *orientation, roccv_error *error)
{
    const char *path = files->boxes.path;
    label_frame frame = {
        {listed->width, listed->height}, files->options->box_orientation, "--box-orientation"};
    if (listed->box_count > 0 && !label_orientation(frame, info, orientation, error)) {
        error_prefix(error, "its entry in %s", path);
        return false;
    }
    image_shape is = shape_upright(info->shape, info->orientation), says = frame.size;
    return says.width == 0 || says.height == 0 || shape_same_size(says, is) ||
           shape_same_size(says, info->shape) ||
           FAIL(error, ROCCV_BAD_INPUT, "it is %dx%d, but %s says %dx%d", is.width, is.height, path,
                says.width, says.height);
}

bool annotations_add_boxes(const annotation_files *files, input_sample *sample, roccv_error *error)
{
    if (!files->options->boxes)
        return !files->boxes.is_traced ||
               sample_add(sample, ROLE_BOXES, (part_origin){FROM_NOWHERE, .path = "traced"}, error);
    const coco_image *listed = files->yolo.path ? yolo_find(&files->yolo, sample->input, error)
                                                : coco_find(&files->boxes, sample->input, error);
    sample_part *part = listed
                            ? sample_add(sample, ROLE_BOXES,
                                         (part_origin){FROM_FILE, .path = files->boxes.path}, error)
                            : NULL;
    if (!part)
        return false;
    part->boxes.entry = listed;
    const image_info *info = &sample->picture.info;
    if (!orient_boxes(files, listed, info, &part->boxes.orientation, error))
        return false;
    image_shape size =
        part->boxes.orientation > 1 ? info->shape : shape_upright(info->shape, info->orientation);
    part->boxes.items = files->yolo.path
                            ? yolo_load_boxes(&files->yolo, listed, size, sample, error)
                            : coco_load_boxes(&files->boxes, listed, size, sample, error);
    part->boxes.count = part->boxes.items ? listed->box_count : 0;
    return part->boxes.items != NULL;
}

static bool add_mask(const annotation_files *files, input_sample *sample, roccv_error *error)
{
    char found[PATH_MAX];
    const char *path = mask_locate(&files->masks, sample->input, found, error)
                           ? sample_copy_text(sample, found, error)
                           : NULL;
    return path && sample_add(sample, ROLE_MASK, (part_origin){FROM_FILE, .path = path}, error);
}

bool annotations_add_mask(const annotation_files *files, input_sample *sample, roccv_error *error)
{
    const roccv_annotation_options *options = files->options;
    if (options->masks && !add_mask(files, sample, error))
        return false;
    FOR_EACH_PART (part, sample)
        if (part->role == ROLE_MASK || part->role == ROLE_DEPTH) {
            part->mask.fill = part->role == ROLE_MASK ? roccv_mask_fill(options) : 0;
            part->mask.fill_in_doubt = part->role == ROLE_MASK && !options->has_mask_fill;
            part->mask.said = options->mask_orientation;
        }
    return true;
}
