/* A task is one sample of a job, with a few of its draws. Whoever schedules it takes it through
 *
 *     task_prepare, task_open;
 *     task_decode and task_compute, or a GPU's batch;
 *     task_store, task_commit, task_fill.
 *
 * A fault of the input fails the task's results, and it goes on; false is for a fault that ends the
 * job. */
#pragma once

#include "lib/device/cpu_executor.h"
#include "lib/engine/job.h"
#include "lib/engine/picture_cache.h"
#include "lib/source/reader.h"

/* Zero it once, and it keeps its memory from sample to sample. */
typedef struct job_task {
    size_t number;
    ARRAY(sample_result) results;
    ARRAY(result_part) parts; /* of them all, with room between */
    size_t most_parts;        /* that it has had; each keeps the memory of its plan */
    plan_options planning;
    bool is_prepared;
    const char *fault;   /* that preparing it met. It is told only if the picture has none */
    double read_seconds; /* that preparing it, and reading its picture, took */
    byte_buffer files;   /* of the sample, if they were read ahead */
    byte_buffer pixels;  /* of the results, if the CPU computes them and a sink needs them later */

    /* The scheduler's. */
    size_t *holder; /* a count to lower when it is over, if its pixels are in a GPU's batch */
    bool ends_batch, was_read_ahead;
    size_t waiting_bytes, bytes_ahead;
    struct job_task *next; /* in whichever list holds it */

    input_sample sample;
} job_task;

/* What a thread keeps from task to task. Set the first four, and zero the rest. */
typedef struct {
    const engine_job *job;
    image_reader *reader;
    timeline *times;
    picture_cache *cache; /* or NULL */
    image_reader partner_reader;
    cpu_executor executor;
    byte_buffer decoded, pixels, scratch;
    image_plan look; /* and its result, for viewer.c */
    byte_buffer seen;
} task_worker;

/* Gives up all its memory, and its reader's. It can be used again. */
void worker_release(task_worker *worker);

/* Takes the sample from the source, and asks the sinks which of its results they have already. It
 * does nothing if the task `is_prepared`. */
bool task_prepare(const engine_job *job, job_task *task, roccv_error *error);

/* Reads the sample's files and their headers, and plans every result. */
bool task_open(task_worker *worker, job_task *task, roccv_error *error);

/* Notes whether a GPU could decode the picture that `reader` has open. */
bool task_find_layout(const engine_job *job, image_reader *reader, input_sample *sample,
                      sample_part *part, roccv_error *error);

/* Gives a result's part for boxes those that its plan has now. */
void result_take_boxes(const engine_job *job, const sample_result *result);

/* Whether any result is still to be computed. */
bool task_is_live(const job_task *task);

/* Fails every result, and returns whether the job can go on. */
bool task_fail(job_task *task, roccv_error *error);

/* The memory that an image is decoded into, and the view of it. */
size_t part_decoded_bytes(const sample_part *part);
image_view part_decoded_view(const sample_part *part, uint8_t *memory);

/* Decodes one image, unless the task has failed. */
bool task_decode_part(task_worker *worker, job_task *task, sample_part *part, uint8_t *memory,
                      roccv_error *error);

/* Once the images are decoded: points a plan at its partners, and returns what it reads of its own.
 */
image_view result_part_input(result_part *part);

/* On the CPU. Large steps are shared between `threads`. */
size_t task_cpu_bytes(const job_task *task);
bool task_decode(task_worker *worker, job_task *task,
                 roccv_error *error); /* task_compute() must follow, unless it fails */
bool task_compute(task_worker *worker, job_task *task, int threads, roccv_error *error);

/* After a GPU's batch: makes measures and boxes of the findings, as task_compute() does itself. */
bool task_report(task_worker *worker, job_task *task, roccv_error *error);

/* The sinks' three rounds. */
bool task_store(task_worker *worker, job_task *task, roccv_error *error);
bool task_commit(task_worker *worker, job_task *task, roccv_error *error);
bool task_fill(task_worker *worker, job_task *task, roccv_error *error);

void task_free(job_task *task);
