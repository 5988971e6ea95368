/* The second half of a task: its pixels, and their way through the sinks. */
#include "lib/engine/task.h"

#include "lib/base/error.h"

bool task_is_live(const job_task *task)
{
    FOR_EACH (result, &task->results)
        if (result->state == RESULT_GOOD)
            return true;
    return false;
}

bool task_fail(job_task *task, roccv_error *error)
{
    FOR_EACH (result, &task->results)
        if (result->state != RESULT_FAILED && !result_fail(result, error))
            return false;
    return true;
}

image_view part_decoded_view(const sample_part *part, uint8_t *memory)
{
    image_rect covered = part->decoding.covered;
    image_shape shape = shape_resized(part->info.shape, covered.width, covered.height);
    /* libjpeg-turbo would write aligned rows past the cache. */
    return part->decoding.on_gpu ? view_aligned(memory, shape) : view_packed(memory, shape);
}

size_t part_decoded_bytes(const sample_part *part)
{
    return align_up(view_bytes(part_decoded_view(part, NULL)), PLAN_ALIGNMENT);
}

image_view result_part_input(result_part *part)
{
    for (int i = 0; i < part->plan.partner_count; i++)
        part->plan.partners[i].pixels = part->plan.partners[i].part->decoding.pixels;
    const part_decoding *decoding = &part->from->decoding;
    return view_crop(decoding->pixels, rect_moved(part->plan.input_region, -decoding->covered.x,
                                                  -decoding->covered.y));
}

bool task_decode_part(task_worker *worker, job_task *task, sample_part *part, uint8_t *memory,
                      roccv_error *error)
{
    if (!task_is_live(task))
        return true;
    timeline_resume(worker->times);
    image_view view = part_decoded_view(part, memory);
    worker->reader->decoder.kernels = cpu_codec_kernels(engine_cpu_level(&worker->job->engine));
    bool goes_on = reader_decode(worker->reader, &worker->job->decode, part, &view, error) ||
                   task_fail(task, error);
    timeline_lap(worker->times, part->role == ROLE_MASK ? WORK_MASK : WORK_DECODE);
    if (part->role == ROLE_MASK && !part->mask.fill_in_doubt)
        FOR_EACH (made, &task->parts)
            made->is_due &= !(made->from == part && made->checks_fill);
    return goes_on;
}

static bool is_decoded(const sample_part *part)
{
    return part_is_image(part) && part->origin.kind != FROM_PIXELS;
}

static size_t decoded_bytes(const job_task *task)
{
    size_t bytes = 0;
    FOR_EACH_INPUT_PART (part, &task->sample)
        bytes += is_decoded(part) ? part_decoded_bytes(part) : 0;
    return bytes;
}

static size_t room_for(const result_part *part)
{
    return part->is_due && !part->is_placed
               ? align_up(shape_bytes(part->pixels.shape), PLAN_ALIGNMENT)
               : 0;
}

size_t task_cpu_bytes(const job_task *task)
{
    size_t scratch = 0, results = 0;
    FOR_EACH (part, &task->parts) {
        results += room_for(part);
        if (part->is_due && part->plan.scratch_bytes > scratch)
            scratch = part->plan.scratch_bytes;
    }
    FOR_EACH_INPUT_PART (part, &task->sample)
        scratch += is_decoded(part) ? part->info.working_bytes : 0;
    return decoded_bytes(task) + scratch + results;
}

static bool decode_shared(task_worker *worker, job_task *task, input_sample *sample,
                          roccv_error *error)
{
    bool is_new;
    if (!cache_take(worker->cache, sample, &is_new, error) ||
        (is_new && !task_decode_part(worker, task, &sample->picture,
                                     sample->picture.decoding.pixels.data, error)))
        return false;
    if (is_new && task_is_live(task))
        cache_share(worker->cache, sample);
    return true;
}

/* Returns what it is given. */
static bool drop_shared(job_task *task, bool outcome)
{
    for (input_sample *sample = &task->sample; sample; sample = sample->next_partner)
        cache_drop(sample);
    return outcome;
}

bool task_decode(task_worker *worker, job_task *task, roccv_error *error)
{
    if (!buffer_allocate(&worker->decoded, decoded_bytes(task), error))
        return false;
    uint8_t *memory = worker->decoded.data;
    bool goes_on = true;
    for (input_sample *sample = &task->sample; sample; sample = sample->next_partner)
        FOR_EACH_PART (part, sample)
            if (is_decoded(part) && part->is_first && worker->cache && sample->number != SIZE_MAX) {
                goes_on = goes_on && decode_shared(worker, task, sample, error);
            } else if (is_decoded(part)) {
                part->decoding.pixels = part_decoded_view(part, memory);
                goes_on = goes_on && task_decode_part(worker, task, part, memory, error);
                memory += part_decoded_bytes(part);
            } else if (part_is_image(part)) {
                part->decoding.pixels = view_crop(part->origin.pixels, part->decoding.covered);
            }
    return goes_on || drop_shared(task, false);
}

static bool report(task_worker *worker, sample_result *result, roccv_error *error)
{
    image_plan *plan = &result->parts->plan;
    if (result->state != RESULT_GOOD)
        return true;
    FOR_EACH (finding, &plan->findings) {
        if (!plan_report(plan, finding, error))
            return result_fail(result, error);
        timeline_lap(worker->times, WORK_STAGE + finding->position);
    }
    if (worker->job->planning.traces_objects)
        result_take_boxes(worker->job, result);
    return true;
}

bool task_report(task_worker *worker, job_task *task, roccv_error *error)
{
    if (!job_takes_measures(worker->job))
        return true;
    timeline_resume(worker->times);
    FOR_EACH (result, &task->results)
        if (!report(worker, result, error))
            return false;
    return true;
}

static bool compute(task_worker *worker, job_task *task, int threads, roccv_error *error)
{
    byte_buffer *memory =
        job_needs(worker->job, NEEDS_PIXELS_LATER) ? &task->pixels : &worker->pixels;
    size_t bytes = 0;
    FOR_EACH (part, &task->parts)
        bytes += room_for(part);
    if (!buffer_allocate(memory, bytes, error))
        return false;
    worker->executor.level = engine_cpu_level(&worker->job->engine);
    worker->executor.times = worker->times;
    FOR_EACH (result, &task->results)
        for (result_part *part = result->parts; part < result->parts + result->part_count; part++) {
            if (room_for(part) > 0)
                part->pixels.data = memory->data + (bytes -= room_for(part));
            if (part->is_due &&
                !(cpu_execute(&worker->executor, &part->plan, result_part_input(part), part->pixels,
                              threads, error) &&
                  (part > result->parts || report(worker, result, error))))
                return false;
        }
    return true;
}

bool task_compute(task_worker *worker, job_task *task, int threads, roccv_error *error)
{
    return drop_shared(task, compute(worker, task, threads, error));
}

static bool check_fill(sample_result *result, const result_part *other, roccv_error *error)
{
    const result_part *mask = result_of(result, other->from);
    if (!other->is_due ||
        memcmp(mask->pixels.data, other->pixels.data, shape_bytes(mask->pixels.shape)) == 0)
        return true;
    int fill = mask->from->mask.fill;
    error_set(error, ROCCV_BAD_INPUT,
              "in its mask %s, %d may be an object, which the added border would join; give "
              "--mask-fill 0 for background, or --mask-fill %d if that marks pixels to ignore",
              part_title(mask->from), fill, fill);
    return result_fail(result, error);
}

bool task_store(task_worker *worker, job_task *task, roccv_error *error)
{
    const engine_job *job = worker->job;
    if (!job_stores(job))
        return true;
    sink_worker lent = {worker->times, &worker->scratch};
    timeline_resume(worker->times);
    FOR_EACH (result, &task->results) {
        /* The second masks are the result's last parts, and no sink sees them. */
        while (result->parts[result->part_count - 1].checks_fill)
            if (!check_fill(result, &result->parts[--result->part_count], error))
                return false;
        for (result_part *part = result->parts; part < result->parts + result->part_count; part++)
            if (part->is_due && job_needs(job, NEEDS_HASHES)) {
                part->hash = hash_bytes(part->pixels.data, shape_bytes(part->pixels.shape));
                timeline_lap(worker->times, WORK_HASH);
            }
        if (!sinks_store(&job->sinks, result, &lent, error))
            return false;
    }
    return true;
}

static bool take_round(task_worker *worker, job_task *task,
                       bool (*round)(const sink_list *, sample_result *, roccv_error *),
                       roccv_error *error)
{
    const engine_job *job = worker->job;
    if (job->writes)
        timeline_resume(worker->times);
    FOR_EACH (result, &task->results)
        if (!round(&job->sinks, result, error))
            return false;
    if (job->writes)
        timeline_lap(worker->times, WORK_WRITE);
    return true;
}

bool task_commit(task_worker *worker, job_task *task, roccv_error *error)
{
    return take_round(worker, task, sinks_commit, error) &&
           (!task->ends_batch || sinks_flush(&worker->job->sinks, error));
}

bool task_fill(task_worker *worker, job_task *task, roccv_error *error)
{
    return take_round(worker, task, sinks_fill, error);
}

void task_free(job_task *task)
{
    for (size_t i = 0; i < task->most_parts; i++)
        plan_free(&task->parts.items[i].plan);
    array_free(&task->parts);
    array_free(&task->results);
    buffer_free(&task->pixels);
    buffer_free(&task->files);
    sample_free(&task->sample);
}

void worker_release(task_worker *worker)
{
    cpu_executor_free(&worker->executor);
    buffer_release(&worker->decoded);
    buffer_release(&worker->pixels);
    buffer_release(&worker->scratch);
    buffer_release(&worker->seen);
    plan_free(&worker->look);
    reader_release(worker->reader);
    reader_release(&worker->partner_reader);
}
