/* A batch of tasks on its way through one queue of a GPU. The scheduler decides who does what, and
 * when; the functions here need no lock. */
#pragma once

#include "lib/device/gpu_findings.h"
#include "lib/engine/gpu_encoder.h"
#include "lib/engine/task.h"

#define MOST_RESULT_BYTES ((size_t)256 << 20) /* of a batch with more than one task */

/* In bytes, but for the last two. */
typedef struct {
    size_t staged;  /* what is uploaded: the files that the GPU decodes, and the others' pixels */
    size_t decoded; /* the pixels that the GPU decodes */
    size_t scratch, results;
    int draws;
    bool is_slow; /* to come back, though it leaves the GPU mostly idle: a progressive file is */
} batch_load;

typedef struct {
    job_task *task;
    size_t staged, decoded; /* where its parts of those two begin */
} batch_member;

typedef struct {
    const engine_job *job;
    gpu_executor executor;
    gpu_encoder encoder;
    findings_memory found;
    gpu_buffer staged, uploaded, decoded, downloaded;
    ARRAY(batch_member) members;
    ARRAY(gpu_item) items;
    ARRAY(result_part *) listed; /* what each of those makes */
    ARRAY(gpu_jpeg) jpegs;
    batch_load load;
    double began;
    const uint32_t *refused;   /* for each of `jpegs` */
    ARRAY(job_task *) repairs; /* those with a file that the GPU has refused */
} gpu_batch;

/* Close it even if this fails. */
bool batch_open(gpu_batch *batch, const gpu_device *gpu, timeline *times, roccv_error *error);
void batch_close(gpu_batch *batch);

/* Empties it. */
void batch_begin(gpu_batch *batch, const engine_job *job);

/* Gives the GPU the files of an open task that it can decode, and returns what the task adds to a
 * batch. */
batch_load batch_load_of(job_task *task);
batch_load batch_load_sum(batch_load a, batch_load b);
bool batch_add(gpu_batch *batch, job_task *task, batch_load load, roccv_error *error);

/* Fills the member's part of `staged`, which has room for the batch's load. */
bool batch_stage(const gpu_batch *batch, batch_member member, task_worker *worker,
                 roccv_error *error);

/* These two return before the work is done. After repairs, the first uploads only those. */
bool batch_upload(gpu_batch *batch, roccv_error *error);
bool batch_launch(gpu_batch *batch, roccv_error *error);

/* Waits. Then either all is well so far, or there are `repairs` to make and upload before the
 * launch. */
bool batch_collect(gpu_batch *batch, roccv_error *error);

/* After the launch, if the job takes measures. It waits. batch_collect() does this itself. */
bool batch_fetch_findings(gpu_batch *batch, roccv_error *error);

/* Has the CPU decode one of `repairs`, or say what is wrong with it. */
bool batch_repair(job_task *task, task_worker *worker, roccv_error *error);
