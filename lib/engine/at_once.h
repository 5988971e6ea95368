/* A job that is done at once, on the caller's thread and helpers from the pool. Every task is
 * opened before any is computed, so that a sink can place all the results together. */
#pragma once

#include "lib/engine/gpu_batch.h"

typedef struct {
    task_worker worker;
    image_reader reader;
} at_once_helper;

/* For one thread at a time. It keeps its memory from job to job, and must not move. */
typedef struct {
    const gpu_device *gpu; /* with no backend for the CPU */
    timeline *times;       /* NULL, or one for the caller's thread and then one for the GPU */
    ARRAY(job_task) tasks;
    ARRAY(sample_result *) results;
    ARRAY(batch_load) loads;
    picture_cache cache;
    ARRAY(at_once_helper) helpers;
    gpu_batch batches[GPU_QUEUES];
    int batch_count; /* of the last job */
    gpu_event *handover;
} at_once_engine;

/* How a GPU's work is tied into that of the caller. */
typedef struct {
    gpu_stream *stream;
    bool follows;       /* the work waits for what the stream has been given so far */
    bool returns_early; /* the stream waits for the work, and the caller does not */
    bool runs_there;    /* on that very stream, for which all the inputs must be on the GPU */
} caller_stream;

/* A GPU is selected for each of these. Close the engine even if opening fails. If the last job
 * returned early, it must be over before the next; unless that `runs_there`, and follows it. */
bool at_once_open(at_once_engine *engine, const gpu_device *gpu, timeline *times,
                  roccv_error *error);
bool at_once_run(at_once_engine *engine, const engine_job *job, caller_stream caller,
                 roccv_error *error);
void at_once_close(at_once_engine *engine);

/* The stream that all the work of the job under way begins and ends on; NULL on the CPU. */
gpu_stream *at_once_stream(const at_once_engine *engine);

/* Makes one stream wait for what another has been given so far. */
bool at_once_hand_over(at_once_engine *engine, gpu_stream *from, gpu_stream *to,
                       roccv_error *error);
