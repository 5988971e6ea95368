/* One queue of a GPU, and the memory that its batches use. */
#pragma once

#include "lib/device/gpu_verdicts.h"
#include "lib/device/timeline.h"

/* Memory that only grows, on the device or pinned on the host. Zeroed, it is empty. */
typedef struct {
    uint8_t *data;
    size_t capacity;
    bool on_host;
} gpu_buffer;

/* The contents do not survive growing. */
bool gpu_buffer_reserve(const gpu_device *gpu, gpu_buffer *buffer, size_t bytes,
                        roccv_error *error);
void gpu_buffer_free(const gpu_device *gpu, gpu_buffer *buffer);

typedef struct {
    image_plan *plan;
    image_view input;     /* of the plan's input region, in the device's memory */
    size_t output_offset; /* set by gpu_launch(): where in `output` the packed result begins */
    image_view output;    /* if it has data, the result goes here instead */
    /* If not NULL, and nonzero after the work so far, the input is no image and the result unused.
     */
    const uint32_t *is_void;
    plan_memory memory; /* set by gpu_launch() too */
} gpu_item;

typedef struct {
    uint64_t serial;
    const side_image *image; /* good until the launch that listed it returns */
    size_t offset;
} resident_side;

typedef struct {
    const gpu_device *gpu;
    gpu_queue *queue;
    timeline *times;
    gpu_host host; /* whoever opens the executor may set its threads */
    gpu_buffer scratch, output;
    size_t output_bytes,
        counter_bytes; /* of the last launch. The counters begin the scratch memory */
    ARRAY(image_step) steps;
    gpu_buffer sides; /* side images, which stay for as long as batches need no others */
    ARRAY(resident_side) resident; /* which they are, and where */

    /* For an untried GPU: see gpu_untried.h. */
    gpu_verdicts verdicts;
    bool cpu_stands_in;   /* for a kernel that is wrong. Whoever opens the executor may set it */
    roccv_error distrust; /* ROCCV_OK, unless a wrong kernel was met since the last launch began */
} gpu_executor;

/* With `times`, the device's clock times each transfer and stage. Close it even if this fails. */
bool gpu_executor_open(gpu_executor *executor, const gpu_device *gpu, timeline *times,
                       roccv_error *error);
void gpu_executor_close(gpu_executor *executor);

/* It returns before the bytes have moved. */
bool gpu_transfer(gpu_executor *executor, gpu_activity direction, void *to, const void *from,
                  size_t bytes, roccv_error *error);

/* Where the result of an item that was launched lies. */
image_view gpu_output_of(const gpu_executor *executor, const gpu_item *item);

/* `began` is roccv_clock() at the first call since the last wait. It places the spans. */
bool gpu_wait(gpu_executor *executor, double began, roccv_error *error);
