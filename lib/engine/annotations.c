/* Taking masks and boxes through a job: finding an input's, and committing a result's. */
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/shape.h"
#include "lib/engine/job.h"
#include "lib/plan/follow.h"
#include "lib/sink/coco_write.h"
#include "lib/sink/destination.h"
#include "lib/source/label_orientation.h"

static const stage_def *stage_needing_boxes(const roccv_pipeline *pipeline)
{
    for (int i = 0; i < pipeline_length(pipeline); i++)
        if (pipeline_stage_at(pipeline, i)->def->needs_boxes)
            return pipeline_stage_at(pipeline, i)->def;
    return NULL;
}

bool annotations_do_without(const roccv_pipeline *pipeline, roccv_error *error)
{
    const stage_def *stage = stage_needing_boxes(pipeline);
    return !stage || FAIL(error, ROCCV_BAD_USAGE,
                          "the stage %s needs boxes, which only the command reads", stage->name);
}

static bool refuse(roccv_error *error, const char *cause)
{
    return FAIL(error, ROCCV_BAD_USAGE, "%s", cause);
}

/* Labels that are read and then lost, beside images that have moved, are surely a slip. */
static bool check_options(const job_state *job, roccv_error *error)
{
    const roccv_annotation_options *given = &job->request->annotations;
    const roccv_output_options *output = &job->request->output;
    const stage_def *stage = stage_needing_boxes(job->request->pipeline);
    if (!given->masks && (output->masks || given->has_mask_fill))
        return refuse(error,
                      output->masks ? "--masks-out needs --masks" : "--mask-fill needs --masks");
    if (!given->masks && given->mask_orientation != ROCCV_LABELS_AUTO)
        return refuse(error, "--mask-orientation needs --masks");
    if (!given->boxes && given->box_orientation != ROCCV_LABELS_AUTO)
        return refuse(error, "--box-orientation needs --boxes");
    if (job->decode.no_orient && (given->mask_orientation == ROCCV_LABELS_UPRIGHT ||
                                  given->box_orientation == ROCCV_LABELS_UPRIGHT))
        return refuse(error,
                      "upright labels do not lie on images that --no-orient leaves as stored");
    if (!given->boxes && output->boxes)
        return refuse(error, "--boxes-out needs --boxes");
    if (output->path && given->masks && !output->masks)
        return refuse(error, "the moved masks would be lost: give --masks-out FOLDER too");
    if (output->path && given->boxes && !output->boxes && !stage)
        return refuse(error, "the moved boxes would be lost: give --boxes-out FILE.json too");
    for (size_t i = 0; stage && !given->boxes && !given->samples_boxes && i < job->inputs.count;
         i++)
        if (inputs_at(&job->inputs, i).kind != INPUT_SYNTH)
            return FAIL(error, ROCCV_BAD_USAGE, "the stage %s needs --boxes, with a COCO file",
                        stage->name);
    return true;
}

bool annotations_open(job_state *job, roccv_error *error)
{
    const roccv_annotation_options *options = &job->request->annotations;
    job_annotations *own = &job->annotations;
    if (!check_options(job, error))
        return false;
    own->masks.orientation = options->mask_orientation;
    if (options->masks && !mask_place_open(&own->masks, options->masks, &job->inputs, error))
        return false;
    if (!options->boxes)
        return true;
    return coco_read(&own->boxes, options->boxes, error) &&
           coco_claim(&own->boxes, &job->inputs, error) &&
           inputs_protect(&job->inputs, options->boxes, error);
}

bool annotations_begin_output(job_state *job, roccv_error *error)
{
    const char *typed = job->request->output.boxes;
    job_annotations *own = &job->annotations;
    char path[PATH_MAX];
    if (!typed)
        return true;
    if (!path_resolve(typed, path, error))
        return blame_the_command(error);
    return coco_writer_open(&own->writer, path, &own->boxes, job->copies, error) ||
           blame_the_command(error);
}

bool annotations_publish(job_state *job, roccv_error *error)
{
    job->report->boxes.orphans = job->annotations.boxes.orphans;
    if (!job->request->output.boxes)
        return true;
    job->report->dropped_shapes = job->annotations.boxes.has_shapes;
    return coco_writer_publish(&job->annotations.writer, error);
}

void annotations_close(job_state *job)
{
    coco_writer_close(&job->annotations.writer);
    coco_free(&job->annotations.boxes);
}

static bool orient_boxes(const job_state *job, const coco_image *listed, const image_info *info,
                         int *orientation, roccv_error *error)
{
    const char *path = job->annotations.boxes.path;
    label_frame frame = {{listed->width, listed->height},
                         job->request->annotations.box_orientation,
                         "--box-orientation"};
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

bool annotations_find(const job_state *job, job_task *task, roccv_error *error)
{
    plan_options *planning = &task->planning;
    task_annotations *found = &task->annotations;
    const coco_set *set = &job->annotations.boxes;
    planning->samples_boxes |= task->files.input.kind == INPUT_SYNTH;
    planning->has_mask = job->request->annotations.masks != NULL;
    planning->has_boxes = job->request->annotations.boxes != NULL;
    if (!planning->has_boxes)
        return true;
    found->image = coco_find(set, task->files.input, error);
    if (!found->image ||
        !orient_boxes(job, found->image, &task->info, &planning->box_orientation, error))
        return false;
    planning->boxes = coco_boxes_of(set, found->image);
    planning->box_count = found->image->box_count;
    if (job->hashes)
        found->boxes_hash = coco_hash_boxes(planning->boxes, planning->box_count);
    return true;
}

static bool commit_mask(job_state *job, const job_task *task, int index, roccv_annotations *told,
                        roccv_error *error)
{
    const task_draw *draw = &task->draws[index];
    const draw_annotations *made = &draw->annotations;
    char *path = job->annotations.committed_mask;
    if (made->mask_is_written && !destination_of_mask(sink_destination(job->sink), task->input,
                                                      task->first_copy + index, path, error))
        return false;
    if (draw->state == DRAW_FAILED) {
        if (made->mask_is_written)
            unlink(path);
        return true;
    }
    told->mask = view_packed(made->memory.data, made->mask_shape);
    told->mask_is_unscaled = task->annotations.mask_is_unscaled;
    told->mask_fill = roccv_mask_fill(&job->request->annotations);
    told->record.mask_output = made->mask_is_written ? path : NULL;
    told->record.mask_output_hash = made->mask_is_written ? made->mask_output_hash.hex : NULL;
    told->record.mask_input = job->hashes ? task->annotations.mask_hash.hex : NULL;
    told->record.mask = job->hashes ? made->mask_hash.hex : NULL;
    return true;
}

/* What leads to the result from its folder or tar. One that is no file is named after its input. */
static bool name_result(const job_state *job, const job_task *task, int copy, sink_place place,
                        char *name, roccv_error *error)
{
    const destination *plan = sink_destination(job->sink);
    input_entry input = task->files.input;
    if (plan->kind == TO_FOLDER)
        return path_relative(plan->path, place.path, name, error);
    if (place.path && strcmp(place.path, STANDARD_STREAM) != 0 && !place.member)
        return path_print(name, error, "%s", path_base(place.path));
    if (place.member || job->copies == 1)
        return path_print(name, error, "%s", place.member ? place.member : input.name);
    return destination_name(plan, task->input, copy, path_extension(input.name), name, error);
}

static bool commit_boxes(job_state *job, job_task *task, int index, sink_place place,
                         roccv_annotations *told, roccv_error *error)
{
    task_draw *draw = &task->draws[index];
    if (task->first_copy + index == 0)
        boxes_count_strays(task->planning.boxes, task->planning.box_count,
                           task->planning.box_orientation > 1
                               ? task->info.shape
                               : shape_upright(task->info.shape, task->info.orientation),
                           &job->report->boxes);
    told->boxes = draw->plan.boxes.items;
    told->box_count = draw->plan.boxes.count;
    if (job->hashes) {
        draw->annotations.boxes_hash = coco_hash_boxes(told->boxes, told->box_count);
        told->record.boxes_input = task->annotations.boxes_hash.hex;
        told->record.boxes = draw->annotations.boxes_hash.hex;
    }
    if (!job->request->output.boxes)
        return true;
    char name[PATH_MAX];
    int copy = task->first_copy + index;
    coco_result result = {task->annotations.image, copy,        name,           place.row,
                          draw->plan.followed,     told->boxes, told->box_count};
    coco_receipt *receipt = job->hashes ? &job->annotations.committed_boxes : NULL;
    if (!name_result(job, task, copy, place, name, error) ||
        !coco_writer_add(&job->annotations.writer, &result, receipt, error))
        return false;
    told->record.image_id = receipt ? receipt->id : NULL;
    told->record.boxes_output_hash = receipt ? receipt->hash.hex : NULL;
    return true;
}

bool annotations_commit(job_state *job, job_task *task, int index, sink_place place,
                        roccv_annotations *told, roccv_error *error)
{
    const roccv_annotation_options *given = &job->request->annotations;
    return (!given->masks || commit_mask(job, task, index, told, error)) &&
           (!given->boxes || task->draws[index].state == DRAW_FAILED ||
            commit_boxes(job, task, index, place, told, error));
}
