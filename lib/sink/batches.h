/* A sink that stacks results in batches in memory, for another thread to take. It makes the job
 * wait whenever `prefetch` batches are ready. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "lib/device/gpu_executor.h"
#include "lib/device/memory_pool.h"
#include "lib/sink/sink.h"
#include "lib/source/epochs.h"

/* Results that lie together in a GPU's memory, and are yet to be copied into their batch. */
typedef struct {
    uint8_t *to;
    const uint8_t *from;
    size_t bytes;
} pending_copy;

/* Set the first six, and zero the rest. */
typedef struct {
    const gpu_device *gpu; /* with no backend for the CPU */
    const epoch_order *order;
    const roccv_decode_options *decode; /* as the user gave them */
    size_t prefetch;
    int views;
    bool has_measures;
    memory_pool *pool;

    /* These belong to the worker that is committing. */
    gpu_executor copier;
    pending_copy pending[MAX_VIEWS];
    size_t committed, begun; /* results, and batches */
    struct batch_slot *filling;

    pthread_mutex_t lock; /* guards what follows. Whoever changes any of it broadcasts */
    pthread_cond_t changed;
    struct batch_slot *oldest, *newest; /* a queue of those that have not been taken */
    size_t taken;
    roccv_error ending;      /* ROCCV_OK until it has ended */
    struct batch_slot *lent; /* the last to be taken */
} batch_sink;

/* The list closes it, even if this fails. Both need the GPU selected. */
bool batch_sink_open(batch_sink *sink, sink_list *sinks, roccv_error *error);

/* Waits for a batch, which is good until the next. NULL if the sink is ended first. */
roccv_batch *batch_sink_take(batch_sink *sink, roccv_error *error);

/* Fails the job's results from now on. The first cause stays. */
void batch_sink_end(batch_sink *sink, const roccv_error *cause);

/* Once the job has no workers: drops every batch, and is ready for an epoch's first result. */
void batch_sink_reset(batch_sink *sink);
