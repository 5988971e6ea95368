#include "lib/engine/feed.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/engine/read_ahead.h"
#include "lib/sample/packed.h"

/* Of the samples that no task has been taken for. */
enum {
    MOST_WAITING = 256,
    MOST_WAITING_BYTES = 16 << 20,
    QUEUE_LENGTH = TASK_WINDOW + MOST_WAITING
};

typedef struct {
    byte_buffer packed;
    uint64_t place;
    uint64_t bytes_before; /* of all the samples so far */
} queued_sample;

struct source_feed {
    job_schedule *schedule;
    sample_source source;
    bool holds_back;
    pthread_t thread;
    int interrupt;
    bool is_closing; /* guarded by the schedule's lock */

    size_t freed, queued;
    uint64_t bytes;
    queued_sample queue[QUEUE_LENGTH];
};

static bool queued_at(void *state, size_t index, input_sample *sample, roccv_error *error)
{
    const queued_sample *queued = &((const source_feed *)state)->queue[index % QUEUE_LENGTH];
    if (!sample_unpack(sample, queued->packed.data, error))
        return false;
    sample->index = index;
    sample->input.place = queued->place;
    sample->held_bytes += queued->packed.size;
    return true;
}

static bool find_parts(void *state, input_sample *sample, roccv_error *error)
{
    const sample_source *source = &((const source_feed *)state)->source;
    return !source->find_parts || source->find_parts(source->state, sample, error);
}

static bool complete(void *state, input_sample *sample, roccv_error *error)
{
    const sample_source *source = &((const source_feed *)state)->source;
    return !source->complete || source->complete(source->state, sample, error);
}

static bool is_full(const source_feed *feed)
{
    const job_schedule *schedule = feed->schedule;
    size_t per_sample = job_tasks_per_sample(schedule->job), next = schedule->taken / per_sample;
    return !feed->holds_back && next < feed->queued &&
           (feed->queued - next >= MOST_WAITING ||
            feed->queued - schedule->committed / per_sample >= QUEUE_LENGTH - 1 ||
            feed->bytes - feed->queue[next % QUEUE_LENGTH].bytes_before >= MOST_WAITING_BYTES);
}

/* With the lock. */
static void offer_queued(source_feed *feed)
{
    job_schedule *schedule = feed->schedule;
    if (schedule->taken == schedule->offered)
        pthread_cond_broadcast(&schedule->changed);
    schedule->offered = feed->queued * job_tasks_per_sample(schedule->job);
    read_ahead_make_room(schedule);
}

static bool enqueue(void *context, input_sample *sample, roccv_error *error)
{
    source_feed *feed = context;
    job_schedule *schedule = feed->schedule;
    queued_sample *queued = &feed->queue[feed->queued % QUEUE_LENGTH];
    if (feed->queued - feed->freed == QUEUE_LENGTH)
        return FAIL(error, ROCCV_BAD_USAGE, "too many of the inputs fail");
    *queued = (queued_sample){.place = sample->input.place, .bytes_before = feed->bytes};
    if (!sample_pack(sample, &queued->packed, error))
        return false;
    feed->bytes += queued->packed.size;
    feed->queued++;

    pthread_mutex_lock(&schedule->lock);
    if (!feed->holds_back)
        offer_queued(feed);
    while (is_full(feed) && !feed->is_closing)
        schedule_wait(schedule);
    size_t committed = schedule->committed / job_tasks_per_sample(schedule->job);
    bool is_closing = feed->is_closing;
    pthread_mutex_unlock(&schedule->lock);
    while (feed->freed < committed)
        buffer_free(&feed->queue[feed->freed++ % QUEUE_LENGTH].packed);
    return !is_closing || FAIL(error, ROCCV_MACHINE_FAILED, "stopped before the end");
}

static void *read_source(void *context)
{
    source_feed *feed = context;
    job_schedule *schedule = feed->schedule;
    roccv_error error;
    bool has_ended = feed->source.flow(feed->source.state, enqueue, feed, feed->interrupt, &error);
    pthread_mutex_lock(&schedule->lock);
    if (has_ended) {
        offer_queued(feed);
        schedule->task_count = schedule->offered;
        if (schedule->task_limit > schedule->task_count)
            schedule->task_limit = schedule->task_count;
        pthread_cond_broadcast(&schedule->changed);
    } else {
        schedule->source_has_failed = true;
        schedule_stop(schedule, &error);
    }
    pthread_mutex_unlock(&schedule->lock);
    return NULL;
}

source_feed *feed_open(job_schedule *schedule, bool holds_back, roccv_error *error)
{
    source_feed *feed = allocate_zeroed(sizeof *feed, error);
    if (!feed)
        return NULL;
    engine_job *job = schedule->job;
    feed->schedule = schedule;
    feed->source = job->source;
    feed->holds_back = holds_back;
    job->source = (sample_source){feed, SIZE_MAX, queued_at, NULL, find_parts, complete};
    schedule_begin(schedule);
    schedule->offered = 0;
    feed->interrupt = eventfd(0, EFD_CLOEXEC);
    if (feed->interrupt >= 0 && pthread_create(&feed->thread, NULL, read_source, feed) == 0)
        return feed;
    if (feed->interrupt >= 0)
        close(feed->interrupt);
    free(feed);
    error_set(error, ROCCV_MACHINE_FAILED, "cannot start a thread to read a stream");
    return NULL;
}

void feed_close(source_feed *feed)
{
    if (!feed)
        return;
    pthread_mutex_lock(&feed->schedule->lock);
    feed->is_closing = true;
    pthread_cond_broadcast(&feed->schedule->changed);
    pthread_mutex_unlock(&feed->schedule->lock);
    eventfd_write(feed->interrupt, 1);
    pthread_join(feed->thread, NULL);
    close(feed->interrupt);
    for (size_t i = 0; i < QUEUE_LENGTH; i++)
        buffer_free(&feed->queue[i].packed);
    free(feed);
}
