#include "lib/engine/read_ahead.h"

#include <stdatomic.h>

#include "lib/base/error.h"

/* A read is slow if it takes longer than from a local disk. A few in a row tell that the storage is
 * at fault, and not a busy core; many quick ones, that the readers can rest again. */
#define QUICK_READ_SECONDS 500e-6
#define QUICK_BYTE_SECONDS 2e-9
enum { SLOW_READ_SCORE = 4, SLOW_STORAGE_SCORE = 12, HIGHEST_SCORE = 256 };

enum {
    MOST_TASKS_AHEAD = 512,
    TASKS_AHEAD_PER_THREAD = 128,
    USUAL_BYTES_AHEAD = 64 << 20,
    MOST_BYTES_AHEAD = 128 << 20
};

static bool has_room(const job_schedule *schedule)
{
    size_t ahead = schedule->taken - schedule->started;
    int most = imin(MOST_TASKS_AHEAD, TASKS_AHEAD_PER_THREAD * schedule->job->engine.threads);
    return schedule->readers.slowness >= SLOW_STORAGE_SCORE && schedule_has_untaken(schedule) &&
           ahead < (size_t)most &&
           (ahead == 0 || ahead * schedule->readers.usual_bytes < USUAL_BYTES_AHEAD);
}

static void *read_tasks(void *context);

/* There are only as many readers as it takes for one to be free. */
void read_ahead_make_room(job_schedule *schedule)
{
    task_readers *readers = &schedule->readers;
    if (readers->are_stopping || !has_room(schedule))
        return;
    if (readers->idle > 0)
        pthread_cond_signal(&readers->has_work);
    else if (readers->count < MOST_WAITING_THREADS &&
             pthread_create(&readers->threads[readers->count], NULL, read_tasks, schedule) == 0) {
        readers->count++;
        readers->idle++;
    }
}

static void score(task_readers *readers, double seconds, size_t bytes)
{
    bool is_slow = seconds > QUICK_READ_SECONDS + QUICK_BYTE_SECONDS * (double)bytes;
    readers->slowness =
        iclamp(readers->slowness + (is_slow ? SLOW_READ_SCORE : -1), 0, HIGHEST_SCORE);
    readers->usual_bytes = (7 * readers->usual_bytes + bytes) / 8;
}

void read_ahead_note(job_schedule *schedule, const job_task *task)
{
    if (task->was_read_ahead)
        return;
    score(&schedule->readers, task->read_seconds, task->sample.picture.size);
    read_ahead_make_room(schedule);
}

/* Its size is known only once storage has been asked, and then room is set aside for it. */
static void read_task(job_schedule *schedule, job_task *task)
{
    task_readers *readers = &schedule->readers;
    roccv_error error;
    pthread_mutex_unlock(&schedule->lock);
    double began = roccv_clock();
    bool is_prepared = task_prepare(schedule->job, task, &error);
    size_t bytes = is_prepared && task_is_live(task) ? sample_measure(&task->sample) : 0;
    task->bytes_ahead = task->sample.held_bytes;
    if (bytes > 0 && atomic_fetch_add(&readers->bytes, bytes) + bytes <= MOST_BYTES_AHEAD) {
        sample_read_ahead(&task->sample, bytes, &task->files);
        task->bytes_ahead += bytes;
    } else {
        readers->bytes -= bytes;
    }
    readers->bytes += task->sample.held_bytes;
    double seconds = roccv_clock() - began;
    pthread_mutex_lock(&schedule->lock);
    if (!is_prepared)
        schedule_stop(schedule, &error);
    score(readers, seconds, task->sample.held_bytes + bytes);
    task->was_read_ahead = true;
    schedule->ahead[task->number % TASK_WINDOW] = task;
    if (task->number == schedule->started)
        pthread_cond_broadcast(&schedule->changed);
}

static void *read_tasks(void *context)
{
    job_schedule *schedule = context;
    task_readers *readers = &schedule->readers;
    /* Or else each answer from storage would interrupt a worker. */
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    pthread_mutex_lock(&schedule->lock);
    while (!readers->are_stopping) {
        job_task *task = has_room(schedule) && !schedule_has_stopped(schedule)
                             ? schedule_new_task(schedule)
                             : NULL;
        if (!task) {
            pthread_cond_wait(&readers->has_work, &schedule->lock);
            continue;
        }
        readers->idle--;
        read_ahead_make_room(schedule);
        read_task(schedule, task);
        readers->idle++;
    }
    pthread_mutex_unlock(&schedule->lock);
    return NULL;
}

void read_ahead_stop(job_schedule *schedule)
{
    task_readers *readers = &schedule->readers;
    pthread_mutex_lock(&schedule->lock);
    readers->are_stopping = true;
    pthread_cond_broadcast(&readers->has_work);
    pthread_mutex_unlock(&schedule->lock);
    for (int i = 0; i < readers->count; i++)
        pthread_join(readers->threads[i], NULL);
    pthread_mutex_lock(&schedule->lock);
    readers->count = readers->idle = 0;
    readers->are_stopping = false;
    pthread_mutex_unlock(&schedule->lock);
}
