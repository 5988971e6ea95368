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

/* The tables of launches that may still be waiting to run, on the host and on the device. */
struct table_shelf {
    growing_memory staged, uploaded;
    gpu_event *emptied; /* follows the last of those launches, once the other shelf is in use */
};

/* What some taps or a look-up table are computed from. */
struct recipe {
    uint32_t word_count;
    uint64_t words[64];
};

/* Taps and look-up tables that stay on the device from launch to launch. */
struct kept_results {
    enum { MOST = 16 };
    growing_memory memory;
    size_t bytes;
    int count;
    bool is_full;
    uint64_t hashes[MOST];
    uint8_t *places[MOST];
    recipe recipes[MOST];
};

struct gpu_queue {
    int device, processors;
    bool overlaps; /* see overlap.h */
    hipStream_t stream, own_stream;
    const gpu_host *host;
    table_shelf shelves[2];
    int shelf;
    size_t shelved_bytes;
    gpu_event *table_sent;
    kept_results kept;
    growing_memory workspace, groups, members, for_host;
    growing_memory staged_jpegs, decoder_memory, staged_encodings, encoder_memory;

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

gpu_failure mark(gpu_stream *stream, gpu_event **event);
bool is_capturing(gpu_stream *stream);

/* Room for a launch's table, which stays untouched until that launch has run, once it is sent. */
struct table_place {
    uint8_t *staged, *uploaded;
};
gpu_failure place_table(gpu_queue *queue, size_t bytes, table_place *place);
gpu_failure send_table(gpu_queue *queue, table_place place, size_t bytes);

/* Each returns where the job's taps or table are kept, or NULL if there is no room; and sets
 * `is_new` if the job has to fill that place. */
uint8_t *keep_taps(kept_results *kept, const gpu_job &job, bool *is_new);
uint8_t *keep_table(kept_results *kept, const gpu_job &job, size_t bytes, bool *is_new);
void forget_kept(kept_results *kept);

gpu_failure decode_jpegs(gpu_queue *queue, const gpu_jpeg *jpegs, size_t count,
                         const uint32_t **refused);
gpu_failure encode_jpegs(gpu_queue *queue, const jpeg_coding *coding, const image_view *images,
                         size_t count, gpu_scans *encoded);
gpu_failure run_on_host(gpu_queue *queue, const gpu_job *jobs, size_t count);
gpu_failure launch_steps(gpu_queue *queue, const image_step *steps, size_t count,
                         const gpu_gate *gate);
