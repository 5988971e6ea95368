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

struct gpu_forecast {
    gpu_device *gpu;
    double began;
    double movable_seconds, draws, downloaded_bytes; /* of the tasks so far */
    bool has_gpu;
};

static bool gpu_would_repay(const job_state *job, const gpu_forecast *forecast)
{
    double times_more = (double)(job->task_count - job->started) / (double)job->finished;
    double downloaded = times_more * forecast->downloaded_bytes;
    double batch_bytes = forecast->downloaded_bytes / forecast->draws * job->engine.batch;
    double pinned = fmin(downloaded, GPU_QUEUES * fmin(batch_bytes, MOST_RESULT_BYTES));
    double on_gpu = START_AND_END_SECONDS + SECONDS_PER_DRAW * times_more * forecast->draws +
                    SECONDS_PER_DOWNLOADED_BYTE * downloaded + SECONDS_PER_PINNED_BYTE * pinned;
    return times_more * forecast->movable_seconds / job->engine.threads > on_gpu;
}

/* The other workers only finish what they have: a runtime starts half as fast beside busy cores. */
static void leave_for_gpu(job_worker *worker, gpu_forecast *forecast)
{
    job_state *job = worker->job;
    job->forecast = NULL;
    job->task_limit = job->started;
    pthread_cond_broadcast(&job->changed);
    pthread_mutex_unlock(&job->lock);
    timeline_resume(worker->times);
    forecast->has_gpu =
        gpu_device_choose(forecast->gpu, job->request->inputs.shard.local_rank, &(roccv_error){0});
    timeline_lap(worker->times, WORK_START_UP);
    pthread_mutex_lock(&job->lock);
}

void auto_device_note(job_worker *worker, const job_task *task)
{
    const job_state *job = worker->job;
    gpu_forecast *forecast = job->forecast;
    forecast->movable_seconds += task->movable_seconds;
    forecast->draws += task->draw_count;
    for (const task_draw *draw = task->draws; draw < task->draws + task->draw_count; draw++)
        if (job->reads_pixels && draw->state == DRAW_GOOD)
            forecast->downloaded_bytes += (double)shape_bytes(draw->plan.result);
    if (job->finished >= (size_t)job->engine.threads &&
        roccv_clock() - forecast->began > WATCHING_SECONDS && gpu_would_repay(job, forecast))
        leave_for_gpu(worker, forecast);
}

bool auto_device_run(job_state *job, gpu_device *gpu)
{
    gpu_forecast forecast = {gpu, roccv_clock()};
    job->forecast = &forecast;
    job_run_on_cpu(job);
    job->forecast = NULL;
    job->task_limit = job->task_count;
    return forecast.has_gpu && !job_has_stopped(job);
}
