/* The life of one task, apart from computing its pixels. */
#include <limits.h>

#include "lib/base/error.h"
#include "lib/base/shape.h"
#include "lib/engine/colors.h"
#include "lib/engine/job.h"
#include "lib/sample/moments.h"
#include "lib/sink/destination.h"

static bool is_good(const task_draw *draw)
{
    return draw->state == DRAW_GOOD;
}

bool task_is_live(const job_task *task)
{
    for (int i = 0; i < task->draw_count; i++)
        if (is_good(&task->draws[i]))
            return true;
    return false;
}

/* Keeps a bad input's error with its draw. Any other ends the job. */
static bool fail_draw(task_draw *draw, const roccv_error *error)
{
    draw->state = DRAW_FAILED;
    draw->error = *error;
    return error->status == ROCCV_BAD_INPUT;
}

static bool fail_task(job_task *task, const roccv_error *error)
{
    for (int i = 0; i < task->draw_count; i++)
        fail_draw(&task->draws[i], error);
    return error->status == ROCCV_BAD_INPUT;
}

static bool plan_draws(job_worker *worker, job_task *task, roccv_error *error)
{
    const job_state *job = worker->job;
    input_entry input = inputs_at(&job->inputs, task->input);
    task->wanted = (image_rect){0};
    task->planning = job->planning;
    task->planning.files = &task->files;
    task->files.input = input;
    task->planning.scales_decode = task->info.is_scalable;
    color_request colors = {&job->decode,
                            job->sink ? destination_codec(sink_destination(job->sink), task->input)
                                      : NULL,
                            &task->draws->plan};
    if (!annotations_find(job, task, error) ||
        !colors_settle(&colors, &task->info, &task->planning, error))
        return fail_task(task, error);
    for (int i = 0; i < task->draw_count; i++) {
        task_draw *draw = &task->draws[i];
        uint64_t key =
            plan_key(job->request->seed, input.name, input_draw(input, task->first_copy + i));
        if (plan_image(&draw->plan, &task->planning, task->info.shape, task->info.orientation, key,
                       error)) {
            draw->state = input.state == INPUT_FOR_BOXES ? DRAW_RESUMED : DRAW_GOOD;
            draw->pixels = view_packed(NULL, draw->plan.result);
            decoder_scale_down(&worker->reader->decoder, draw->plan.decode_divisor);
            task->wanted = rect_union(task->wanted, draw->plan.input_region);
            timeline_note_plan(worker->times, &draw->plan);
        } else if (!fail_draw(draw, error)) {
            return false;
        }
    }
    if (task_is_live(task)) {
        task->covered = decoder_cover(&worker->reader->decoder, task->wanted);
        task->has_scan = job->engine.decoder != ROCCV_DECODER_CPU &&
                         job->engine.device.kind != ROCCV_DEVICE_CPU &&
                         decoder_find_scan(&worker->reader->decoder, task->info.shape, &task->scan);
        task->decodes_on_gpu = task->has_scan && job->is_on_gpu;
    }
    timeline_lap(worker->times, WORK_PLAN);
    return true;
}

bool task_open(job_worker *worker, job_task *task, roccv_error *error)
{
    for (int i = 0; i < task->draw_count; i++) {
        task->draws[i].hash = (content_hash){0};
        task->draws[i].annotations.mask_is_written = false;
    }
    task->has_scan = task->decodes_on_gpu = task->was_refused = task->ends_batch = false;
    task->movable_seconds = 0;
    timeline_resume(worker->times);
    bool opened =
        reader_open(worker->reader, &worker->job->inputs, task->input, &task->info, error);
    timeline_lap(worker->times, WORK_READ);
    task->has_input_hash = worker->job->hashes && reader_hash(worker->reader, &task->input_hash);
    if (task->has_input_hash)
        timeline_lap(worker->times, WORK_HASH);
    if (!opened) {
        task->info = (image_info){0};
        return fail_task(task, error);
    }

    /* The reader will have moved on by the time that a GPU's result is stored. */
    color_tag *colors = &task->info.metadata.colors;
    if (colors->icc) {
        task->icc.size = 0;
        if (!buffer_append(&task->icc, colors->icc, colors->icc_size, error))
            return false;
        colors->icc = task->icc.data;
    }
    return plan_draws(worker, task, error);
}

image_view task_decoded_view(const job_task *task, uint8_t *decoded)
{
    image_shape shape = shape_resized(task->info.shape, task->covered.width, task->covered.height);
    /* libjpeg-turbo would write aligned rows past the cache. */
    return task->decodes_on_gpu ? view_aligned(decoded, shape) : view_packed(decoded, shape);
}

size_t task_decoded_bytes(const job_task *task)
{
    return align_up(view_bytes(task_decoded_view(task, NULL)), PLAN_ALIGNMENT);
}

image_view task_input_view(const job_task *task, const task_draw *draw, uint8_t *decoded)
{
    image_rect region = rect_moved(draw->plan.input_region, -task->covered.x, -task->covered.y);
    return view_crop(task_decoded_view(task, decoded), region);
}

bool task_decode(job_worker *worker, job_task *task, uint8_t *decoded, roccv_error *error)
{
    timeline_resume(worker->times);
    image_view view = task_decoded_view(task, decoded);
    bool ok = decoder_decode(&worker->reader->decoder, task->wanted, &view, error) ||
              fail_task(task, error);
    timeline_lap(worker->times, WORK_DECODE);
    return ok;
}

static sink_result result_of(job_task *task, int draw)
{
    return (sink_result){task->input, task->first_copy + draw, task->draws[draw].pixels,
                         task->info.metadata, &task->draws[draw].stored};
}

/* A mask is written before its image, so an image that a run has left always has one. */
static bool store_masks(job_worker *worker, job_task *task, roccv_error *error)
{
    if (!mask_read(worker, task, error))
        return fail_task(task, error);
    for (int i = 0; i < task->draw_count; i++)
        if (is_good(&task->draws[i]) && !mask_store(worker, task, i, error) &&
            !fail_draw(&task->draws[i], error))
            return false;
    return true;
}

bool task_store(job_worker *worker, job_task *task, roccv_error *error)
{
    const job_state *job = worker->job;
    timeline_resume(worker->times);
    if (job->request->annotations.masks && task_is_live(task) && !store_masks(worker, task, error))
        return false;
    for (int i = 0; i < task->draw_count; i++) {
        task_draw *draw = &task->draws[i];
        if (is_good(draw) && job->hashes) {
            draw->hash = hash_bytes(draw->pixels.data, shape_bytes(draw->pixels.shape));
            timeline_lap(worker->times, WORK_HASH);
        }
        if (is_good(draw) && job->request->observer.wants_moments)
            measure_moments(&draw->pixels, draw->moments);
        if (is_good(draw) && job->request->output.path) {
            sink_result result = result_of(task, i);
            plan_move_resolution(&draw->plan, &result.metadata);
            if (!sink_store(job->sink, &result, &worker->encoded, error) && !fail_draw(draw, error))
                return false;
            timeline_lap(worker->times, WORK_ENCODE);
        }
    }
    side_files_free(&task->files);
    return true;
}

static bool count_result(job_state *job, const job_task *task, const task_draw *draw,
                         roccv_error *error)
{
    roccv_report *report = job->report;
    report->lost_depth |= task->info.lost_depth;
    if (!is_good(draw)) {
        report->failed += report->failed == 0 || job->last_failed_input != task->input;
        job->last_failed_input = task->input;
        return true;
    }
    input_entry input = inputs_at(&job->inputs, task->input);
    report->unlabelled += input.label < 0;
    if (report->images++ == 0)
        report->shape = draw->pixels.shape;
    report->mixed_shapes |= !shape_same(report->shape, draw->pixels.shape);
    if (report->images % (size_t)job->engine.batch != 0)
        return true;
    double seconds = roccv_clock() - job->batch_began;
    job->batch_began += seconds;
    return buffer_append(&job->batch_seconds, &seconds, sizeof seconds, error);
}

static bool announce(const job_state *job, const job_task *task, int index, sink_place place,
                     const roccv_annotations *annotations, roccv_error *error)
{
    const task_draw *draw = &task->draws[index];
    input_entry input = inputs_at(&job->inputs, task->input);
    manifest_line line = {.input = input.name,
                          .position = task->input,
                          .copy = task->first_copy + index,
                          .input_hash = task->has_input_hash ? &task->input_hash : NULL};
    roccv_result result = {
        task->input,        job->inputs.count,
        line.copy,          input.name,
        input.path,         task->info.format,
        task->info.warning, .input_hash = task->has_input_hash ? task->input_hash.hex : NULL};
    char title[PATH_MAX];
    result.path = input_title(input, title);
    result.label = line.label = input.label;
    result.repeat = input.repeat;
    result.header = &task->info;
    line.hash = draw->hash;
    result.stored = task->info.stored;
    const roccv_observer *observer = &job->request->observer;
    if (is_good(draw)) {
        line.place = place;
        line.annotations = annotations->record;
        result.annotations = *annotations;
        line.shape = draw->pixels.shape;
        result.moments = observer->wants_moments ? draw->moments : NULL;
        result.replay = line.replay = (const char *)draw->plan.replay.data;
        result.hash = job->hashes ? draw->hash.hex : NULL;
        result.pixels = view_packed(observer->wants_pixels ? draw->pixels.data : NULL, line.shape);
    } else {
        result.error = line.error = draw->error.message;
    }

    if (job->manifest && input.state != INPUT_FOR_BOXES &&
        !manifest_add(job->manifest, &line, error))
        return false;
    return !observer->on_result || observer->on_result(observer->context, &result) ||
           FAIL(error, ROCCV_BAD_INPUT, "stopped before the end");
}

static void count_decode(job_state *job, const job_task *task)
{
    if (task->first_copy > 0 || !task_is_live(task))
        return;
    bool on_gpu = task->decodes_on_gpu && !task->was_refused;
    job->report->decoded_on_gpu += on_gpu;
    job->report->decoded_on_cpu += !on_gpu;
    job->report->kept_profiles += task->info.kept_profile;
}

bool task_commit(job_worker *worker, job_task *task, roccv_error *error)
{
    job_state *job = worker->job;
    if (job->consumer)
        return job->consumer->commit(job->consumer->context, task, error);
    timeline_resume(worker->times);
    if (!sink_reach(job->sink, task->input, error))
        return false;
    count_decode(job, task);
    for (int i = 0; i < task->draw_count; i++) {
        task_draw *draw = &task->draws[i];
        sink_result result = result_of(task, i);
        sink_place place = {.row = -1};
        bool is_resumed = draw->state == DRAW_RESUMED;
        if (draw->state != DRAW_FAILED && !sink_commit(job->sink, &result, &place, error) &&
            !fail_draw(draw, error))
            return false;
        draw->row = place.row;
        roccv_annotations annotations = {0};
        if (!annotations_commit(job, task, i, place, &annotations, error))
            return false;
        if (is_resumed)
            job->report->resumed++;
        else if (!count_result(job, task, draw, error) ||
                 !announce(job, task, i, place, &annotations, error))
            return false;
    }
    if (job->request->output.path || job->manifest)
        timeline_lap(worker->times, WORK_WRITE);
    return true;
}

bool task_write_rows(job_worker *worker, const job_task *task, roccv_error *error)
{
    timeline_resume(worker->times);
    for (const task_draw *draw = task->draws; draw < task->draws + task->draw_count; draw++)
        if (draw->row >= 0 &&
            !sink_fill_row(worker->job->sink, draw->row, draw->pixels.data, error))
            return false;
    timeline_lap(worker->times, WORK_WRITE);
    return true;
}
