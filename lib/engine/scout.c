#include "lib/engine/scout.h"

#include "lib/engine/gpu_batch.h"

/* What a GPU costs, as measured on an H100. */
#define RUNTIME_START_SECONDS 0.25
#define FIRST_AND_LAST_SECONDS 0.15 /* of loading kernels, taking memory, and giving it back */
#define SECONDS_PER_DRAW 5e-6
#define SECONDS_PER_DOWNLOADED_BYTE 2e-11
#define SECONDS_PER_PINNED_BYTE 6e-10

/* The first tasks are a poor sample, and slow, since they are the first to touch their memory. */
#define WATCHING_SECONDS 0.03

struct gpu_scout {
    job_state *job;
    gpu_device *gpu;
    double began;
    double movable_seconds, draws, downloaded_bytes; /* of the tasks so far */
    pthread_t thread;
    bool has_tried, has_thread;
};

/* How much sooner the job would end on a GPU whose runtime has started. */
static double seconds_saved(const gpu_scout *scout)
{
    const job_state *job = scout->job;
    double times_more = (double)(job->task_count - job->started) / (double)job->finished;
    double downloaded = times_more * scout->downloaded_bytes;
    double batch_bytes = scout->downloaded_bytes / scout->draws * job->engine.batch;
    double pinned = fmin(downloaded, GPU_QUEUES * fmin(batch_bytes, MOST_RESULT_BYTES));
    double on_gpu = FIRST_AND_LAST_SECONDS + SECONDS_PER_DRAW * times_more * scout->draws +
                    SECONDS_PER_DOWNLOADED_BYTE * downloaded + SECONDS_PER_PINNED_BYTE * pinned;
    return times_more * scout->movable_seconds / job->engine.threads - on_gpu;
}

/* A runtime does much of its starting for the first queue. */
static bool start_runtime(gpu_device *gpu)
{
    roccv_error unheard;
    gpu_executor executor;
    if (!gpu_device_open(gpu, 0, &unheard) || !gpu_executor_open(&executor, gpu, NULL, &unheard))
        return false;
    gpu_executor_close(&executor);
    return true;
}

static void *fetch_gpu(void *context)
{
    gpu_scout *scout = context;
    job_state *job = scout->job;
    bool has_started = start_runtime(scout->gpu);
    pthread_mutex_lock(&job->lock);
    if (has_started && seconds_saved(scout) > 0)
        job->task_limit = job->started;
    pthread_cond_broadcast(&job->changed);
    pthread_mutex_unlock(&job->lock);
    return NULL;
}

void scout_note(gpu_scout *scout, const job_task *task)
{
    const job_state *job = scout->job;
    scout->movable_seconds += task->movable_seconds;
    scout->draws += task->draw_count;
    for (const task_draw *draw = task->draws; draw < task->draws + task->draw_count; draw++)
        if (job->reads_pixels && draw->error.status == ROCCV_OK)
            scout->downloaded_bytes += (double)shape_bytes(draw->plan.result);
    if (scout->has_tried || job->finished < (size_t)job->engine.threads ||
        roccv_clock() - scout->began < WATCHING_SECONDS ||
        seconds_saved(scout) < RUNTIME_START_SECONDS)
        return;
    scout->has_tried = true;
    scout->has_thread = pthread_create(&scout->thread, NULL, fetch_gpu, scout) == 0;
}

bool scout_run(job_state *job, gpu_device *gpu)
{
    gpu_scout scout = {job, gpu, roccv_clock()};
    job->scout = &scout;
    job_run_on_cpu(job);
    job->scout = NULL;
    if (scout.has_thread)
        pthread_join(scout.thread, NULL);
    job->task_limit = job->task_count;
    return !job_has_stopped(job) && job->started < job->task_count;
}
