#include "lib/engine/auto_device.h"

#include "lib/engine/gpu_batch.h"

/* What a GPU costs, as measured on an H100. The first is a tenth less, as is the estimate that it
 * is set against: that leaves out the slow tasks that have yet to finish. */
#define START_AND_END_SECONDS 0.38
#define SECONDS_PER_DRAW 5e-6
#define SECONDS_PER_DOWNLOADED_BYTE 2e-11
#define SECONDS_PER_PINNED_BYTE 6e-10

/* The first tasks are a poor sample, and slow, since they are the first to touch their memory. */
#define WATCHING_SECONDS 0.03

enum { BATCH_DIVISOR = 4 };

struct gpu_forecast {
    gpu_device *gpu;
    int rank;
    double began;
    double movable_seconds, draws, downloaded_bytes; /* of the tasks so far */
    bool has_gpu;
};

static bool gpu_would_repay(const job_schedule *schedule, const gpu_forecast *forecast)
{
    const engine_job *job = schedule->job;
    /* A stream is taken to be half way through. */
    double times_more =
        schedule->task_count == SIZE_MAX
            ? 1
            : (double)(schedule->task_count - schedule->started) / (double)schedule->finished;
    double downloaded = times_more * forecast->downloaded_bytes;
    double batch_bytes = forecast->downloaded_bytes / forecast->draws * job->engine.batch;
    double pinned = fmin(downloaded, GPU_QUEUES * fmin(batch_bytes, MOST_RESULT_BYTES));
    double on_gpu = START_AND_END_SECONDS + SECONDS_PER_DRAW * times_more * forecast->draws +
                    SECONDS_PER_DOWNLOADED_BYTE * downloaded + SECONDS_PER_PINNED_BYTE * pinned;
    return times_more * forecast->movable_seconds / job->engine.threads > on_gpu;
}

/* The other workers only finish what they have: a runtime starts half as fast beside busy cores. */
static void leave_for_gpu(job_schedule *schedule, task_worker *worker, gpu_forecast *forecast)
{
    schedule->forecast = NULL;
    schedule->task_limit = schedule->started;
    pthread_cond_broadcast(&schedule->changed);
    pthread_mutex_unlock(&schedule->lock);
    timeline_resume(worker->times);
    forecast->has_gpu = gpu_device_choose(forecast->gpu, forecast->rank, &(roccv_error){0});
    timeline_lap(worker->times, WORK_START_UP);
    pthread_mutex_lock(&schedule->lock);
}

void auto_device_note(job_schedule *schedule, task_worker *worker, const job_task *task,
                      double movable_seconds)
{
    gpu_forecast *forecast = schedule->forecast;
    forecast->movable_seconds += movable_seconds;
    forecast->draws += (double)task->results.count;
    FOR_EACH (part, &task->parts)
        if (part->is_due && job_downloads(schedule->job, part))
            forecast->downloaded_bytes += (double)shape_bytes(part->pixels.shape);
    if (schedule->finished >= (size_t)schedule->job->engine.threads &&
        roccv_clock() - forecast->began > WATCHING_SECONDS && gpu_would_repay(schedule, forecast))
        leave_for_gpu(schedule, worker, forecast);
}

/* These three are entered and left with the lock held, since a stream's feed goes on meanwhile. */
static void run_on(job_schedule *schedule, const gpu_device *gpu)
{
    pthread_mutex_unlock(&schedule->lock);
    if (gpu)
        schedule_run_on_gpu(schedule, gpu);
    else
        schedule_run_on_cpu(schedule);
    pthread_mutex_lock(&schedule->lock);
}

/* Returns true if it has left the rest for `gpu`, which it has opened. */
static bool begin_on_cpu(job_schedule *schedule, gpu_device *gpu, int rank)
{
    gpu_forecast forecast = {gpu, rank, roccv_clock()};
    schedule->forecast = &forecast;
    run_on(schedule, NULL);
    schedule->forecast = NULL;
    schedule->task_limit = schedule->task_count;
    return forecast.has_gpu && !schedule_has_stopped(schedule);
}

/* After a GPU that is short of memory, or wrong: returns whether to go on, with smaller batches or
 * on the CPU. */
static bool fall_back(job_schedule *schedule, roccv_report *report)
{
    roccv_engine_options *engine = &schedule->job->engine;
    bool leaves_gpu = schedule->gpu_is_wrong || engine->batch == 1;
    if (!schedule_has_stopped(schedule) || schedule->lost_results || schedule->source_has_failed ||
        !(schedule->gpu_is_wrong || schedule->error.lacks_memory) ||
        (leaves_gpu && engine->device.kind == ROCCV_DEVICE_GPU))
        return false;
    report->gpu_trouble = schedule->error;
    report->on_gpu = !leaves_gpu;
    engine->batch = leaves_gpu ? engine->batch : ceil_div(engine->batch, BATCH_DIVISOR);
    schedule_go_back(schedule);
    return true;
}

void auto_device_run(job_schedule *schedule, gpu_device *gpu, int rank, roccv_report *report)
{
    roccv_device_kind kind = schedule->job->engine.device.kind;
    report->on_gpu = kind == ROCCV_DEVICE_GPU;
    pthread_mutex_lock(&schedule->lock);
    if (schedule->task_count > 0 && kind == ROCCV_DEVICE_AUTO)
        report->on_gpu = begin_on_cpu(schedule, gpu, rank);
    bool has_more = schedule->started < schedule->task_count && !schedule_has_stopped(schedule);
    for (; has_more && report->on_gpu; has_more = fall_back(schedule, report))
        run_on(schedule, gpu);
    if (has_more)
        run_on(schedule, NULL);
    pthread_mutex_unlock(&schedule->lock);
}
