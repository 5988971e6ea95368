/* A job under way, and the tasks that it is divided into.
 *
 * A task is one input, with a few of its draws. Any worker takes the next task through
 *
 *     task_open()   task_decode()   (a CPU or a GPU computes)   task_store()
 *
 * and hands it back. Tasks are then committed in input order by whichever worker finished the
 * oldest, so that no thread ever waits at the end of a batch for a slow image. A commit only
 * numbers the rows of a stack, and any worker then writes them. */
#pragma once

#include <pthread.h>

#include "lib/device/machine.h"
#include "lib/device/timeline.h"
#include "lib/engine/annotations.h"
#include "lib/record/manifest.h"
#include "lib/source/reader.h"

enum {
    DRAWS_PER_TASK = 8, /* they share one decode, and their results wait in memory together */
    TASK_WINDOW = 2048, /* how far workers may run ahead of the oldest unfinished task */
    GPU_QUEUES = 3
};

typedef enum {
    DRAW_GOOD,
    DRAW_FAILED,
    DRAW_RESUMED /* an earlier run made the result, and it is planned only for its boxes */
} draw_state;

typedef struct {
    draw_state state;
    image_plan plan;
    image_view pixels;
    content_hash hash; /* empty until the pixels are hashed */
    roccv_moments moments[MAX_CHANNELS];
    stored_result stored;
    int64_t row;       /* of the stack, once it is committed; or -1 */
    roccv_error error; /* if it has failed */
    draw_annotations annotations;
} task_draw;

typedef struct gpu_forecast gpu_forecast;
typedef struct job_task job_task;
struct job_task {
    size_t number, input;
    int first_copy, draw_count;
    image_info info;
    plan_options planning;
    side_files files;
    task_annotations annotations;
    bool has_input_hash;
    content_hash input_hash;
    image_rect wanted, covered; /* by the draws, and by the decoder to give that */
    bool has_scan;              /* a GPU could decode it */
    bool decodes_on_gpu, was_refused;
    bool ends_batch; /* of a GPU, whose memory is used again once this task is committed */
    jpeg_scan scan;
    double movable_seconds; /* that the CPU has spent on what a GPU could do */
    byte_buffer icc, output;
    size_t *holder; /* a count to lower on commit, if its pixels are in another's memory */
    job_task *next; /* in whichever list holds it */
    task_draw draws[];
};

/* What takes the results of a job that has no sink, report or observer. */
typedef struct {
    void (*choose)(void *context, job_task *task); /* may change a new task's input and copy */
    bool (*commit)(void *context, const job_task *task, roccv_error *error);
    void *context;
} job_consumer;

typedef struct {
    const roccv_job *request;
    roccv_engine_options engine; /* resolved */
    roccv_decode_options decode; /* resolved */
    plan_options planning;
    image_shape largest[MAX_STAGES]; /* see plan_options */
    char manifest_folder[PATH_MAX];
    int copies, draws_per_task;
    bool hashes;       /* someone wants them */
    bool reads_pixels; /* someone wants the results at all */
    bool keeps_pixels; /* ...and as late as the commit */
    bool writes_rows;  /* ...or after it */
    bool is_on_gpu;
    _Atomic bool gpu_is_wrong; /* once it is set, `distrust` says how, and never changes */
    roccv_error distrust;

    input_list inputs;
    job_annotations annotations;
    const job_consumer *consumer; /* or NULL */
    result_sink *sink;
    manifest_writer *manifest;
    double began;
    timeline *times; /* GPU_QUEUES of them, then one for each worker */

    /* These belong to the worker that is committing. */
    roccv_report *report;
    size_t last_failed_input;
    double batch_began;
    byte_buffer batch_seconds;

    /* The lock guards all that follows. Whoever changes any of it broadcasts. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t task_count, task_limit; /* in the job, and to be started for now */
    size_t started, finished, committed;
    size_t waiting_bytes; /* of results that are finished but not committed */
    bool committing;
    bool lost_results;      /* a task failed in or after its commit, and so cannot be done again */
    gpu_forecast *forecast; /* while the job may yet move to a GPU */
    job_task *spare, *done[TASK_WINDOW];
    job_task *unwritten,
        *last_unwritten; /* a queue of those committed, whose rows are to be written */
    roccv_error *error;  /* why the job has stopped; ROCCV_OK while it has not */
} job_state;

typedef struct {
    job_state *job;
    timeline *times;
    image_reader *reader;
    byte_buffer encoded;
    mask_worker mask;
} job_worker;

/* task.c. A fault of the input marks the draws; false is for a fault that ends the job. */

bool task_open(job_worker *worker, job_task *task, roccv_error *error);
bool task_is_live(const job_task *task);

/* The memory that task_decode() needs, the view of it, and the part that a draw's plan reads. */
size_t task_decoded_bytes(const job_task *task);
image_view task_decoded_view(const job_task *task, uint8_t *decoded);
image_view task_input_view(const job_task *task, const task_draw *draw, uint8_t *decoded);

bool task_decode(job_worker *worker, job_task *task, uint8_t *decoded, roccv_error *error);
bool task_store(job_worker *worker, job_task *task, roccv_error *error);
bool task_commit(job_worker *worker, job_task *task, roccv_error *error);
bool task_write_rows(job_worker *worker, const job_task *task, roccv_error *error);

/* annotations.c. With no masks and no boxes, these do nothing. */

bool annotations_open(job_state *job, roccv_error *error);
bool annotations_begin_output(job_state *job, roccv_error *error);
bool annotations_publish(job_state *job, roccv_error *error);
void annotations_close(job_state *job);

/* For work that carries no boxes: refuses a pipeline that needs them. */
bool annotations_do_without(const roccv_pipeline *pipeline, roccv_error *error);

/* Tells the task's planner what is to follow the image. */
bool annotations_find(const job_state *job, job_task *task, roccv_error *error);

/* Writes a good draw's boxes and fills in `told`; or takes back the mask of one that has failed. */
bool annotations_commit(job_state *job, job_task *task, int index, sink_place place,
                        roccv_annotations *told, roccv_error *error);

/* masks.c. The worker holds the mask that it read last, for each draw of that task. */

bool mask_read(job_worker *worker, job_task *task, roccv_error *error);
bool mask_store(job_worker *worker, job_task *task, int index, roccv_error *error);
void mask_worker_free(mask_worker *worker);

/* schedule.c. Call these with the lock held; job_finish() lets go of it while it commits. */

bool job_has_stopped(const job_state *job);
void job_stop(job_state *job, const roccv_error *cause);
void job_wait(job_state *job);

/* The next task; or NULL if there are no more, or too many are waiting to be committed. */
job_task *job_take(job_state *job);
void job_finish(job_worker *worker, job_task *task);

/* Writes the rows of one committed task, without the lock. Returns whether there was any. */
bool job_write_rows(job_worker *worker);

/* Runs `loop` on `count` threads, each holding the lock as it enters and leaves. */
void job_run_workers(job_state *job, int count, void (*loop)(job_worker *, void *), void *context);
void job_free_tasks(job_state *job);

/* Lets a job that has stopped, and has no workers left, begin again at a task. */
void job_rewind(job_state *job, size_t task);

/* largest_input.c. Starts the job: fills in `largest` from every header, if a stage needs it. */
bool job_find_largest(job_state *job);

static inline void widen_shape(image_shape *largest, image_shape shape)
{
    largest->width = imax(largest->width, shape.width);
    largest->height = imax(largest->height, shape.height);
}

/* Each runs the tasks up to `task_limit`, or until the job stops. */
void job_run_on_cpu(job_state *job);
void job_run_on_gpu(job_state *job, const gpu_device *gpu);

/* gpu_fallback.c. The same, but goes on with smaller batches, or on the CPU, if it must and may. */
void job_run_on_gpu_or_fall_back(job_state *job, const gpu_device *gpu);

/* run.c. Resolves the options and lists the inputs. Close the job even if this fails. */
bool job_open(job_state *job, const roccv_job *request, roccv_error *error);
void job_close(job_state *job);

roccv_decode_options job_decode_options(const roccv_job *request);
plan_options job_plan_options(const roccv_job *request);
