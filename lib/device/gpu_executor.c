#include "lib/device/gpu_executor.h"

#include <stdio.h>

#include "lib/base/error.h"
#include "lib/device/cpu_executor.h"

bool gpu_buffer_reserve(const gpu_device *gpu, gpu_buffer *buffer, size_t bytes, roccv_error *error)
{
    if (buffer->data && bytes <= buffer->capacity)
        return true;
    /* Batches vary in size, and freeing stalls the whole device: leave room. Pinned memory is dear,
     * and gets it only once it has grown. */
    bool leaves_room = buffer->data || !buffer->on_host;
    size_t capacity = align_up(bytes + (leaves_room ? bytes / 4 : 0) + 1, PLAN_ALIGNMENT);
    gpu_buffer_free(gpu, buffer);
    void *memory = NULL;
    gpu_failure failure = gpu->backend->allocate(gpu->index, capacity, buffer->on_host, &memory);
    if (failure) {
        char what[64];
        snprintf(what, sizeof what, "cannot get %zu MiB of %s memory",
                 align_up(capacity, 1 << 20) >> 20, buffer->on_host ? "pinned" : "GPU");
        return gpu_fail(what, failure, error);
    }
    buffer->data = memory;
    buffer->capacity = capacity;
    return true;
}

void gpu_buffer_free(const gpu_device *gpu, gpu_buffer *buffer)
{
    if (buffer->data)
        gpu->backend->release(gpu->index, buffer->data, buffer->on_host);
    *buffer = (gpu_buffer){.on_host = buffer->on_host};
}

bool gpu_executor_open(gpu_executor *executor, const gpu_device *gpu, timeline *times,
                       roccv_error *error)
{
    *executor = (gpu_executor){.gpu = gpu, .times = times, .host.run = cpu_run_for_gpu};
    return gpu_check(gpu->backend->open_queue(gpu->index, gpu->properties.processors, times != NULL,
                                              &executor->host, &executor->queue),
                     error);
}

void gpu_executor_close(gpu_executor *executor)
{
    if (executor->queue)
        executor->gpu->backend->close_queue(executor->queue);
    gpu_buffer_free(executor->gpu, &executor->scratch);
    gpu_buffer_free(executor->gpu, &executor->output);
    gpu_buffer_free(executor->gpu, &executor->sides);
    array_free(&executor->steps);
    array_free(&executor->resident);
    array_free(&executor->verdicts.known);
}

bool gpu_transfer(gpu_executor *executor, gpu_activity direction, void *to, const void *from,
                  size_t bytes, roccv_error *error)
{
    return gpu_check(executor->gpu->backend->transfer(executor->queue, direction, to, from, bytes),
                     error);
}

image_view gpu_output_of(const gpu_executor *executor, const gpu_item *item)
{
    return item->output.data
               ? item->output
               : view_packed(executor->output.data + item->output_offset, item->plan->result);
}

bool gpu_wait(gpu_executor *executor, double began, roccv_error *error)
{
    const gpu_span *spans = NULL;
    size_t count = 0;
    if (!gpu_check(executor->gpu->backend->wait(executor->queue, &spans, &count), error))
        return false;
    for (size_t i = 0; i < count; i++) {
        int work = spans[i].activity == GPU_KERNELS    ? WORK_STAGE + spans[i].stage
                   : spans[i].activity == GPU_DECODE   ? WORK_DECODE
                   : spans[i].activity == GPU_ENCODE   ? WORK_ENCODE
                   : spans[i].activity == GPU_DOWNLOAD ? WORK_DOWNLOAD
                                                       : WORK_UPLOAD;
        timeline_add(executor->times, work, began + spans[i].start, spans[i].seconds);
    }
    return true;
}
