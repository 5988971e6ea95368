#include "lib/engine/at_once.h"

#include <pthread.h>
#include <stdatomic.h>

#include "lib/base/threads.h"

/* What repays waking a thread; and a queue, whose upload then overlaps the others' work. */
enum {
    ARRAYS_PER_THREAD = 64,
    FILES_PER_THREAD = 4,
    BYTES_PER_QUEUE = 1 << 20,
    STRIP_BYTES = 1 << 20
};

typedef struct work_round work_round;
typedef bool round_step(work_round *round, task_worker *worker, size_t index, roccv_error *error);

struct work_round {
    at_once_engine *engine;
    const engine_job *job;
    roccv_error *error;
    gpu_batch *batch;
    int threads_per_task;
    bool stages_early;    /* see stage_early() */
    pthread_mutex_t lock; /* of the batch, then */

    round_step *step;
    size_t count, grain;
    atomic_bool has_failed;
};

static task_worker *worker_of(const work_round *round, int thread)
{
    at_once_helper *helper = &round->engine->helpers.items[thread];
    task_worker *worker = &helper->worker;
    worker->job = round->job;
    worker->reader = &helper->reader;
    worker->times = thread == 0 && !round->engine->gpu->backend ? round->engine->times : NULL;
    worker->cache = round->engine->cache.slots.count ? &round->engine->cache : NULL;
    return worker;
}

static void take_steps(void *context, size_t share, int thread)
{
    work_round *round = context;
    task_worker *worker = worker_of(round, thread);
    roccv_error error;
    for (size_t i = share * round->grain; i < round->count && i < (share + 1) * round->grain; i++)
        if (!round->step(round, worker, i, &error) && !atomic_exchange(&round->has_failed, true))
            *round->error = error;
}

/* Does `count` steps, handing them out `grain` at a time. */
static bool share_out(work_round *round, round_step *step, size_t count, size_t grain)
{
    round->step = step;
    round->count = count;
    round->grain = grain;
    threads_share((count + grain - 1) / grain, round->job->engine.threads, take_steps, round);
    return !round->has_failed;
}

/* A file that was read must outlast the reader's next, since all are opened before any is decoded.
 */
static bool keep_file(input_sample *sample, roccv_error *error)
{
    sample_part *picture = &sample->picture;
    if (!picture->bytes || picture->bytes == picture->origin.bytes)
        return true;
    picture->decoding.reader = NULL;
    return (picture->bytes = sample_copy(sample, picture->bytes, picture->size, error));
}

/* Memory's speed limits a GPU that is fed from files, so each is staged while it is in the cache,
 * and all go in one batch. One that does not fit is only counted. */
static bool stage_early(work_round *round, task_worker *worker, job_task *task, roccv_error *error)
{
    gpu_batch *batch = round->engine->batches;
    batch_load load = batch_load_of(task);
    pthread_mutex_lock(&round->lock);
    batch_member member = {task, batch->load.staged, batch->load.decoded};
    bool is_added = batch_add(batch, task, load, error);
    pthread_mutex_unlock(&round->lock);
    return is_added && (member.staged + load.staged > batch->staged.capacity ||
                        batch_stage(batch, member, worker, error));
}

static bool open_task(work_round *round, task_worker *worker, size_t index, roccv_error *error)
{
    job_task *task = &round->engine->tasks.items[index];
    bool is_open = task_prepare(round->job, task, error) && task_open(worker, task, error);
    task->is_prepared = false;
    if (!is_open)
        return false;
    FOR_EACH (result, &task->results)
        round->engine->results.items[(size_t)result->view * round->job->source.count + index] =
            result;
    if (round->stages_early)
        return stage_early(round, worker, task, error);
    if (round->engine->gpu->backend)
        round->engine->loads.items[index] = batch_load_of(task);
    return keep_file(&task->sample, error);
}

static bool wait_for_batches(at_once_engine *engine, roccv_error *error)
{
    for (gpu_batch *batch = engine->batches; batch < engine->batches + engine->batch_count; batch++)
        if (!gpu_wait(&batch->executor, batch->began, error))
            return false;
    return true;
}

/* If they outgrow the buffer, which is seldom, they are opened again. */
static bool open_and_stage(work_round *round)
{
    gpu_batch *batch = round->engine->batches;
    round->engine->batch_count = 1;
    for (;;) {
        batch_begin(batch, round->job);
        if (!share_out(round, open_task, round->job->source.count, FILES_PER_THREAD))
            return false;
        size_t needed = batch->load.staged;
        if (needed <= batch->staged.capacity)
            return true;
        if (!gpu_buffer_reserve(round->engine->gpu, &batch->staged, needed + needed / 4,
                                round->error))
            return false;
    }
}

static bool open_tasks(work_round *round)
{
    at_once_engine *engine = round->engine;
    size_t count = round->job->source.count, had = engine->tasks.count;
    assert(count > 0 && round->job->copies == 1);
    if (!array_extend(&engine->tasks, count, round->error) ||
        !array_resize(&engine->results, count * (size_t)round->job->views, round->error) ||
        !array_resize(&engine->loads, count, round->error) ||
        !array_extend(&engine->helpers, (size_t)round->job->engine.threads, round->error))
        return false;
    for (size_t i = had; i < count; i++)
        engine->tasks.items[i].number = i;
    if (!task_prepare(round->job, engine->tasks.items, round->error))
        return false;
    const part_origin *first = &engine->tasks.items->sample.picture.origin;
    bool are_arrays = first->kind == FROM_PIXELS;
    round->stages_early = engine->gpu->backend && !are_arrays && !first->bytes;
    if (round->stages_early)
        return open_and_stage(round);
    return share_out(round, open_task, count, are_arrays ? ARRAYS_PER_THREAD : FILES_PER_THREAD);
}

static bool compute_task(work_round *round, task_worker *worker, size_t index, roccv_error *error)
{
    job_task *task = &round->engine->tasks.items[index];
    return !task_is_live(task) || (task_decode(worker, task, error) &&
                                   task_compute(worker, task, round->threads_per_task, error) &&
                                   task_store(worker, task, error));
}

/* Threads share out the images, or else the strips of each. */
static bool run_on_cpu(work_round *round)
{
    size_t count = round->job->source.count;
    int threads = round->job->engine.threads;
    bool by_strips =
        count == 1 ||
        (count < (size_t)threads &&
         count < part_decoded_bytes(&round->engine->tasks.items->sample.picture) / STRIP_BYTES);
    round->threads_per_task = by_strips ? threads : 1;
    return share_out(round, compute_task, count, by_strips ? count : 1);
}

static gpu_stream *stream_of(const gpu_batch *batch)
{
    return batch->executor.gpu->backend->stream_of(batch->executor.queue);
}

bool at_once_hand_over(at_once_engine *engine, gpu_stream *from, gpu_stream *to, roccv_error *error)
{
    const gpu_backend *backend = engine->gpu->backend;
    return from == to || (gpu_check(backend->mark(from, &engine->handover), error) &&
                          gpu_check(backend->follow(to, engine->handover), error));
}

/* Cuts the tasks into batches that upload about as much as each other. */
static bool deal_tasks(work_round *round)
{
    at_once_engine *engine = round->engine;
    size_t total = 0, dealt = 0;
    FOR_EACH (load, &engine->loads)
        total += load->staged;
    size_t count = (size_t)iclamp((int)(total / BYTES_PER_QUEUE), 1, GPU_QUEUES);
    gpu_batch *batch = NULL;
    engine->batch_count = 0;
    for (size_t i = 0; i < engine->loads.count; dealt += engine->loads.items[i++].staged) {
        if (!batch || (dealt < total && dealt * count >= total * (size_t)engine->batch_count)) {
            batch = &engine->batches[engine->batch_count];
            if (!batch->executor.queue && !batch_open(batch, engine->gpu, NULL, round->error))
                return false;
            batch_begin(batch, round->job);
            engine->batch_count++;
        }
        if (!batch_add(batch, &engine->tasks.items[i], engine->loads.items[i], round->error))
            return false;
    }
    return true;
}

static bool stage_member(work_round *round, task_worker *worker, size_t index, roccv_error *error)
{
    return batch_stage(round->batch, round->batch->members.items[index], worker, error);
}

static bool repair_member(work_round *round, task_worker *worker, size_t index, roccv_error *error)
{
    return batch_repair(round->batch->repairs.items[index], worker, error);
}

static bool upload(work_round *round, gpu_batch *batch)
{
    round->batch = batch;
    return (batch->load.staged == 0 || round->stages_early ||
            (gpu_buffer_reserve(round->engine->gpu, &batch->staged, batch->load.staged,
                                round->error) &&
             share_out(round, stage_member, batch->members.count, 1))) &&
           batch_upload(batch, round->error);
}

/* Whether a file is sound is known before the steps begin, so that the caller need not wait for
 * those. */
static bool settle_decodes(work_round *round, gpu_batch *batch)
{
    round->batch = batch;
    return batch->jpegs.count == 0 || (batch_collect(batch, round->error) &&
                                       (batch->repairs.count == 0 ||
                                        (share_out(round, repair_member, batch->repairs.count, 1) &&
                                         batch_upload(batch, round->error))));
}

/* The other queues follow what the first has waited for, and in the end it follows them. */
static bool launch(work_round *round, caller_stream caller)
{
    at_once_engine *engine = round->engine;
    roccv_error *error = round->error;
    gpu_batch *first = engine->batches, *end = first + engine->batch_count;
    gpu_stream *own = stream_of(first);
    if (!settle_decodes(round, first) ||
        (caller.follows && !at_once_hand_over(engine, caller.stream, own, error)) ||
        (first + 1 < end &&
         !gpu_check(engine->gpu->backend->mark(own, &engine->handover), error)) ||
        !batch_launch(first, error))
        return false;
    for (gpu_batch *batch = first + 1; batch < end; batch++)
        if (!settle_decodes(round, batch) ||
            !gpu_check(engine->gpu->backend->follow(stream_of(batch), engine->handover), error) ||
            !batch_launch(batch, error))
            return false;
    for (gpu_batch *batch = first + 1; batch < end; batch++)
        if (!at_once_hand_over(engine, stream_of(batch), own, error))
            return false;
    return caller.returns_early ? at_once_hand_over(engine, own, caller.stream, error)
                                : wait_for_batches(engine, error);
}

static bool report_task(work_round *round, task_worker *worker, size_t index, roccv_error *error)
{
    return task_report(worker, &round->engine->tasks.items[index], error);
}

static bool take_measures(work_round *round)
{
    for (int i = 0; i < round->engine->batch_count; i++)
        if (!batch_fetch_findings(&round->engine->batches[i], round->error))
            return false;
    return share_out(round, report_task, round->job->source.count, 1);
}

static bool run_on_gpu(work_round *round, caller_stream caller)
{
    at_once_engine *engine = round->engine;
    assert(!job_reads_pixels(round->job));
    bool ok = round->stages_early || deal_tasks(round);
    for (int i = 0; ok && i < engine->batch_count; i++)
        ok = upload(round, &engine->batches[i]);
    ok = ok && launch(round, caller) && (!job_takes_measures(round->job) || take_measures(round));
    if (!ok && !engine->gpu->backend->is_capturing(at_once_stream(engine)))
        wait_for_batches(engine, &(roccv_error){0});
    return ok;
}

bool at_once_run(at_once_engine *engine, const engine_job *job, caller_stream caller,
                 roccv_error *error)
{
    work_round round = {engine, job, error, .lock = PTHREAD_MUTEX_INITIALIZER};
    timeline_resume(engine->times);
    if (caller.runs_there)
        engine->gpu->backend->use_stream(engine->batches->executor.queue, &caller.stream);
    bool ok = cache_open(&engine->cache, job->partner_window ? job->source.count : 0, error) &&
              open_tasks(&round);
    if (ok && engine->gpu->backend) {
        timeline_note_plan(engine->times, &engine->tasks.items->parts.items->plan);
        timeline_lap(engine->times, WORK_PLAN);
    }
    ok = ok && sinks_place(&job->sinks, engine->results.items, engine->results.count, error) &&
         (engine->gpu->backend ? run_on_gpu(&round, caller) : run_on_cpu(&round));
    for (size_t i = 0; i < job->source.count && i < engine->tasks.count; i++) {
        job_task *task = &engine->tasks.items[i];
        ok = ok && task_commit(worker_of(&round, 0), task, error);
        sample_clear(&task->sample);
    }
    cache_close(&engine->cache);
    if (caller.runs_there)
        engine->gpu->backend->use_stream(engine->batches->executor.queue, NULL);
    /* A decoder may point into the caller's bytes. */
    FOR_EACH (helper, &engine->helpers)
        decoder_close(&helper->reader.decoder);
    return ok;
}

bool at_once_open(at_once_engine *engine, const gpu_device *gpu, timeline *times,
                  roccv_error *error)
{
    *engine = (at_once_engine){gpu, times};
    return !gpu->backend || batch_open(engine->batches, gpu, times ? times + 1 : NULL, error);
}

gpu_stream *at_once_stream(const at_once_engine *engine)
{
    return engine->gpu->backend ? stream_of(engine->batches) : NULL;
}

void at_once_close(at_once_engine *engine)
{
    for (int i = 0; i < GPU_QUEUES; i++)
        batch_close(&engine->batches[i]);
    if (engine->handover)
        engine->gpu->backend->free_event(engine->handover);
    FOR_EACH (task, &engine->tasks)
        task_free(task);
    FOR_EACH (helper, &engine->helpers) {
        helper->worker.reader = &helper->reader;
        worker_release(&helper->worker);
    }
    array_free(&engine->tasks);
    array_free(&engine->results);
    array_free(&engine->loads);
    array_free(&engine->helpers);
}
