/* The first half of a task: from a source's sample to a plan for each part of each result. */
#include "lib/base/error.h"
#include "lib/engine/colors.h"
#include "lib/engine/task.h"
#include "lib/sink/coco_write.h"

void task_begin(const engine_job *job, job_task *task)
{
    sample_clear(&task->sample);
    task->results.count = task->parts.count = task->pixels.size = 0;
    job->source.at(job->source.state, task->number / job_tasks_per_sample(job), &task->sample);
}

/* A mask may need a second plan: see plan_masks(). */
static size_t room_for_parts(const input_sample *sample)
{
    size_t room = 0;
    FOR_EACH_PART (part, sample)
        room += part->role == ROLE_MASK ? 2 : part->role != ROLE_CARRIED;
    return room;
}

static result_part *add_part(sample_result *result, const sample_part *from)
{
    result_part *part = &result->parts[result->part_count++];
    memset(part, 0, offsetof(result_part, plan));
    part->from = from;
    part->row = -1;
    return part;
}

static bool begin_results(const engine_job *job, job_task *task, roccv_error *error)
{
    int first = (int)(task->number % job_tasks_per_sample(job)) * job->draws_per_task;
    size_t count = (size_t)imin(job->copies - first, job->draws_per_task),
           room = room_for_parts(&task->sample);
    task->parts.count = task->most_parts;
    if (!array_extend(&task->parts, count * room, error) ||
        !array_resize(&task->results, count, error))
        return false;
    task->most_parts = task->parts.count;
    task->parts.count = count * room;
    FOR_EACH (part, &task->parts)
        part->is_due = false;
    for (size_t i = 0; i < count; i++) {
        sample_result *result = &task->results.items[i];
        *result = (sample_result){&task->sample, task->sample.first_copy + first + (int)i,
                                  .parts = task->parts.items + i * room};
        add_part(result, &task->sample.picture);
    }
    return true;
}

static bool open_part(task_worker *worker, input_sample *sample, sample_part *part,
                      roccv_error *error)
{
    bool opened = reader_open(worker->reader, &worker->job->decode, sample, part, error);
    if (part->origin.kind != FROM_PIXELS)
        timeline_lap(worker->times, part->role == ROLE_MASK ? WORK_MASK : WORK_READ);
    if (part->bytes && job_needs(worker->job, NEEDS_HASHES)) {
        part->hash = hash_bytes(part->bytes, part->size);
        timeline_lap(worker->times, WORK_HASH);
    }
    return opened;
}

static void make_due(result_part *part, sample_part *from)
{
    part->is_due = true;
    part->pixels = view_packed(NULL, part->plan.result);
    from->decoding.divisor = part->plan.decode_divisor;
    from->decoding.wanted = rect_union(from->decoding.wanted, part->plan.input_region);
}

static bool find_scan(task_worker *worker, input_sample *sample, sample_part *part,
                      roccv_error *error)
{
    const roccv_engine_options *engine = &worker->job->engine;
    jpeg_scan scan;
    return engine->decoder == ROCCV_DECODER_CPU || engine->device.kind == ROCCV_DEVICE_CPU ||
           !part->bytes || !decoder_find_scan(&worker->reader->decoder, part->info.shape, &scan) ||
           (part->decoding.scan = sample_copy(sample, &scan, sizeof scan, error));
}

static bool plan_pictures(task_worker *worker, job_task *task, roccv_error *error)
{
    const engine_job *job = worker->job;
    input_sample *sample = &task->sample;
    task->planning = job->planning;
    task->planning.sample = sample;
    task->planning.replay |= job_needs(job, NEEDS_HASHES);
    task->planning.scales_decode = sample->picture.info.is_scalable;
    task->planning.samples_boxes |= sample->picture.origin.kind == FROM_SYNTH;
    color_request colors = {&job->decode, sinks_codec_for(&job->sinks, sample->input),
                            &task->parts.items->plan};
    if (!colors_settle(&colors, &task->planning, error))
        return task_fail(task, error);
    FOR_EACH (result, &task->results) {
        if (!plan_picture(&result->parts->plan, &task->planning, job->seed, result->copy, error)) {
            if (!result_fail(result, error))
                return false;
        } else if (sample->input.state == INPUT_FOR_BOXES) {
            result->state = RESULT_RESUMED;
        } else {
            make_due(result->parts, &sample->picture);
            timeline_note_plan(worker->times, &result->parts->plan);
        }
    }
    if (!task_is_live(task))
        return true;
    reader_cover(worker->reader, &sample->picture);
    return find_scan(worker, sample, &sample->picture, error);
}

static void follow_boxes(const engine_job *job, job_task *task, sample_part *boxes)
{
    bool hashes = job_needs(job, NEEDS_HASHES);
    if (hashes)
        boxes->hash = coco_hash_boxes(boxes->boxes.items, boxes->boxes.count);
    FOR_EACH (result, &task->results) {
        if (result->state == RESULT_FAILED)
            continue;
        const image_plan *plan = &result->parts->plan;
        result_part *part = add_part(result, boxes);
        part->boxes = plan->boxes.items;
        part->box_count = plan->boxes.count;
        part->pixels.shape = plan->followed;
        if (hashes)
            part->hash = coco_hash_boxes(part->boxes, part->box_count);
    }
}

static bool add_mask(sample_result *result, sample_part *mask, int fill, roccv_error *error)
{
    result_part *part = add_part(result, mask);
    if (!plan_mask(&part->plan, &result->parts->plan, &mask->info, fill, error))
        return false;
    make_due(part, mask);
    return true;
}

/* A fill that may be an object's class must not show, so the mask is also moved with another, and
 * task_store() compares the two. */
static bool plan_masks(task_worker *worker, job_task *task, sample_part *mask, roccv_error *error)
{
    if (!open_part(worker, &task->sample, mask, error))
        return task_fail(task, error);
    if (mask->mask.fill > (int)type_white(mask->info.shape.type)) {
        error_set(error, ROCCV_BAD_INPUT, "its mask %s has too few bits for --mask-fill %d",
                  mask->origin.path, mask->mask.fill);
        return task_fail(task, error);
    }
    bool may_show = false;
    FOR_EACH (result, &task->results) {
        if (result->state != RESULT_GOOD)
            continue;
        bool is_checked = mask->mask.fill_in_doubt && moves_may_add_pixels(&result->parts->plan);
        may_show |= is_checked;
        if (!add_mask(result, mask, mask->mask.fill, error) ||
            (is_checked && !add_mask(result, mask, 0, error)))
            return false;
        result->parts[result->part_count - 1].checks_fill = is_checked;
    }
    mask->mask.fill_in_doubt = may_show;
    reader_cover(worker->reader, mask);
    return true;
}

bool task_open(task_worker *worker, job_task *task, roccv_error *error)
{
    const engine_job *job = worker->job;
    input_sample *sample = &task->sample;
    timeline_resume(worker->times);
    bool is_whole =
        open_part(worker, sample, &sample->picture, error) &&
        (!job->source.complete || job->source.complete(job->source.state, sample, error));
    if (!begin_results(job, task, error))
        return false;
    if (!is_whole)
        return task_fail(task, error);
    if (!plan_pictures(worker, task, error))
        return false;
    FOR_EACH_PART (part, sample)
        if (part->role == ROLE_BOXES)
            follow_boxes(job, task, part);
        else if (part->role == ROLE_MASK && task_is_live(task) &&
                 !plan_masks(worker, task, part, error))
            return false;
    timeline_lap(worker->times, WORK_PLAN);
    return true;
}
