/* A batch of tasks on its way through one queue of a GPU. on_gpu.c decides who does what, and when;
 * the functions here need no lock. */
#pragma once

#include "lib/device/gpu_executor.h"
#include "lib/engine/job.h"

#define MOST_RESULT_BYTES ((size_t)256 << 20) /* of a batch with more than one task */

/* In bytes, but for the draws. */
typedef struct {
    size_t staged;  /* what is uploaded: the files that the GPU decodes, and the others' pixels */
    size_t decoded; /* the pixels that the GPU decodes */
    size_t scratch, results;
    int draws;
} batch_load;

typedef struct {
    job_task *task;
    size_t staged, decoded; /* where its parts of those two begin */
} batch_member;

typedef struct {
    const job_state *job;
    gpu_executor executor;
    gpu_buffer staged, uploaded, decoded, downloaded;
    byte_buffer members, items, jpegs;
    batch_load load;
    double began;
    const uint32_t *refused; /* for each of `jpegs` */
    byte_buffer repairs;     /* the members whose files the GPU has refused */
} gpu_batch;

static inline size_t batch_count(const byte_buffer *members)
{
    return members->size / sizeof(batch_member);
}

static inline batch_member batch_at(const byte_buffer *members, size_t index)
{
    return ((const batch_member *)members->data)[index];
}

/* Close it even if this fails. */
bool batch_open(gpu_batch *batch, const job_state *job, const gpu_device *gpu, timeline *times,
                roccv_error *error);
void batch_close(gpu_batch *batch);

batch_load batch_load_with(batch_load load, const job_task *task);

/* Fills the member's part of `staged` from the worker's reader, which has its input open. */
bool batch_stage(const gpu_batch *batch, batch_member member, job_worker *worker,
                 roccv_error *error);

/* Returns before the work is done. After repairs, it uploads those and runs the steps again. */
bool batch_launch(gpu_batch *batch, roccv_error *error);

/* Waits. Then either the draws have their pixels, or there are `repairs` to make. */
bool batch_collect(gpu_batch *batch, roccv_error *error);

/* Has the CPU decode one of `repairs`, or say what is wrong with it. */
bool batch_repair(const gpu_batch *batch, batch_member member, job_worker *worker,
                  roccv_error *error);
