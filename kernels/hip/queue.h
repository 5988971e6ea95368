/* A queue: a stream, the memory that its launches reuse, and its timing. */
#pragma once

#include "kernels/backend.h"
#include "kernels/hip/job.h"

enum memory_place { IN_HEAP, PINNED, ON_DEVICE };

struct growing_memory {
    memory_place place;
    uint8_t *data;
    size_t capacity;
};

struct gpu_queue {
    int device;
    hipStream_t stream;
    growing_memory staged, uploaded; /* a launch's jobs, with their operations and constants */
    growing_memory workspace, groups, members;
    growing_memory staged_jpegs, decoder_memory;

    bool timed;
    growing_memory spans, events; /* two events to a span */
    size_t span_count, event_count;
};

/* Returns from the calling function if `call`, which gives an error code or a failure, fails. */
#define TRY(call)                                    \
    do {                                             \
        if (gpu_failure failure_ = failure_of(call)) \
            return failure_;                         \
    } while (0)

static inline gpu_failure failure_of(gpu_failure failure)
{
    return failure;
}

static inline gpu_failure failure_of(hipError_t error)
{
    if (error == hipSuccess)
        return NULL;
    /* Reported now, it must not be blamed on the next launch as well. */
    (void)hipGetLastError();
    return error == hipErrorOutOfMemory ? GPU_OUT_OF_MEMORY : hipGetErrorString(error);
}

/* A launch reports its error through hipGetLastError(), which in CUDA and HIP 7 also holds whatever
 * another user of the runtime has left there. */
static inline gpu_failure begin_launches(const gpu_queue *queue)
{
    (void)hipGetLastError();
    return failure_of(hipSetDevice(queue->device));
}

/* Only memory in the heap keeps its contents. */
gpu_failure reserve(growing_memory *memory, size_t bytes);

/* These do nothing unless the queue is timed. */
gpu_failure begin_span(gpu_queue *queue, gpu_activity activity, int stage);
gpu_failure end_span(gpu_queue *queue);

gpu_failure decode_jpegs(gpu_queue *queue, const gpu_jpeg *jpegs, size_t count,
                         const uint32_t **refused);
gpu_failure launch_steps(gpu_queue *queue, const image_step *steps, size_t count,
                         const gpu_gate *gate);
