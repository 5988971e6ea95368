/* The module's table of functions: devices, memory and queues. */
#include <initializer_list>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/hip/context.h"
#include "kernels/hip/queue.h"

#ifndef VENDOR_TARGETS
#include "targets.h" /* CMake writes it */
#endif

static gpu_failure count_devices(int *count)
{
    *count = 0;
    return failure_of(hipGetDeviceCount(count));
}

static void name_architecture(const hipDeviceProp_t &all, gpu_properties *properties)
{
    char *name = properties->architecture;
#ifdef __CUDACC__
    snprintf(name, sizeof properties->architecture, "sm_%d%d", all.major, all.minor);
#else
    /* Features follow the name, as in gfx942:xnack-, and our code runs with any. */
    snprintf(name, sizeof properties->architecture, "%.*s", (int)strcspn(all.gcnArchName, ":"),
             all.gcnArchName);
#endif
}

static gpu_failure describe(int device, gpu_properties *properties)
{
    hipDeviceProp_t all;
    TRY(hipGetDeviceProperties(&all, device));
    snprintf(properties->name, sizeof properties->name, "%s", all.name);
    name_architecture(all, properties);
    properties->memory_bytes = all.totalGlobalMem;
    properties->processors = all.multiProcessorCount;
    properties->cache_bytes = all.l2CacheSize;
    properties->address[0] = all.pciDomainID;
    properties->address[1] = all.pciBusID;
    properties->address[2] = all.pciDeviceID;
    TRY(hipDriverGetVersion(&properties->driver_version));
    return failure_of(hipRuntimeGetVersion(&properties->runtime_version));
}

/* While any thread captures a graph, the runtime would otherwise refuse to allocate or free, and
 * spoil the graph. */
template <typename Call> static gpu_failure despite_capture(Call call)
{
    hipStreamCaptureMode mode = hipStreamCaptureModeRelaxed;
    TRY(hipThreadExchangeStreamCaptureMode(&mode));
    gpu_failure failure = failure_of(call());
    failure_of(hipThreadExchangeStreamCaptureMode(&mode));
    return failure;
}

static gpu_failure allocate_here(size_t bytes, bool on_host, void **memory)
{
    return despite_capture([&] {
        return on_host ? hipHostMalloc(memory, bytes, hipHostMallocDefault)
                       : hipMalloc(memory, bytes);
    });
}

static void release_here(void *memory, bool on_host)
{
    if (memory)
        despite_capture([&] { return on_host ? hipHostFree(memory) : hipFree(memory); });
}

static gpu_failure allocate(int device, size_t bytes, bool on_host, void **memory)
{
    *memory = NULL;
    TRY(hipSetDevice(device));
    return allocate_here(bytes, on_host, memory);
}

static void release(int device, void *memory, bool on_host)
{
    failure_of(hipSetDevice(device));
    release_here(memory, on_host);
}

static void discard(growing_memory *memory)
{
    if (memory->place == IN_HEAP)
        free(memory->data);
    else
        release_here(memory->data, memory->place == PINNED);
    *memory = {memory->place, NULL, 0};
}

gpu_failure reserve(growing_memory *memory, size_t bytes)
{
    if (bytes <= memory->capacity)
        return NULL;
    /* With room to spare, since freeing device memory stalls every queue. */
    bytes += bytes / 2;
    void *data = NULL;
    if (memory->place == IN_HEAP) {
        data = realloc(memory->data, bytes);
        TRY(data ? NULL : GPU_OUT_OF_MEMORY);
    } else {
        discard(memory);
        TRY(allocate_here(bytes, memory->place == PINNED, &data));
    }
    *memory = {memory->place, (uint8_t *)data, bytes};
    return NULL;
}

static hipEvent_t *events_of(const gpu_queue *queue, size_t span)
{
    return (hipEvent_t *)queue->events.data + 2 * span;
}

static gpu_failure open_queue(int device, int processors, bool timed, const gpu_host *host,
                              gpu_queue **opened)
{
    TRY(hipSetDevice(device));
    gpu_queue *queue = (gpu_queue *)calloc(1, sizeof *queue);
    if (!queue)
        return GPU_OUT_OF_MEMORY;
    queue->device = device;
    queue->processors = processors;
    queue->overlaps = can_overlap(table_kernel());
    queue->timed = timed;
    queue->host = host;
    for (table_shelf &shelf : queue->shelves) {
        shelf.staged.place = PINNED;
        shelf.uploaded.place = ON_DEVICE;
    }
    queue->staged_jpegs.place = queue->staged_encodings.place = queue->for_host.place = PINNED;
    queue->kept.memory.place = queue->workspace.place = ON_DEVICE;
    queue->decoder_memory.place = queue->encoder_memory.place = ON_DEVICE;
    gpu_failure failure =
        failure_of(hipStreamCreateWithFlags(&queue->own_stream, hipStreamNonBlocking));
    queue->stream = queue->own_stream;
    if (failure)
        free(queue);
    *opened = failure ? NULL : queue;
    return failure;
}

static void free_event(gpu_event *event)
{
    if (event)
        failure_of(hipEventDestroy((hipEvent_t)event));
}

static void close_queue(gpu_queue *queue)
{
    if (!queue)
        return;
    failure_of(hipSetDevice(queue->device));
    failure_of(hipStreamSynchronize(queue->own_stream));
    for (size_t i = 0; i < queue->event_count; i++)
        failure_of(hipEventDestroy(events_of(queue, 0)[i]));
    free_event(queue->table_sent);
    for (table_shelf &shelf : queue->shelves) {
        discard(&shelf.staged);
        discard(&shelf.uploaded);
        free_event(shelf.emptied);
    }
    for (growing_memory *memory :
         {&queue->kept.memory, &queue->workspace, &queue->groups, &queue->members, &queue->spans,
          &queue->events, &queue->staged_jpegs, &queue->decoder_memory, &queue->staged_encodings,
          &queue->encoder_memory, &queue->for_host})
        discard(memory);
    failure_of(hipStreamDestroy(queue->own_stream));
    free(queue);
}

gpu_failure begin_span(gpu_queue *queue, gpu_activity activity, int stage)
{
    if (!queue->timed)
        return NULL;
    size_t index = queue->span_count;
    TRY(reserve(&queue->spans, (index + 1) * sizeof(gpu_span)));
    TRY(reserve(&queue->events, (index + 1) * 2 * sizeof(hipEvent_t)));
    for (; queue->event_count < (index + 1) * 2; queue->event_count++)
        TRY(hipEventCreate(events_of(queue, 0) + queue->event_count));
    ((gpu_span *)queue->spans.data)[index] = {activity, stage, 0, 0};
    return failure_of(hipEventRecord(events_of(queue, index)[0], queue->stream));
}

gpu_failure end_span(gpu_queue *queue)
{
    if (!queue->timed)
        return NULL;
    TRY(hipEventRecord(events_of(queue, queue->span_count)[1], queue->stream));
    queue->span_count++;
    return NULL;
}

static gpu_failure transfer(gpu_queue *queue, gpu_activity direction, void *to, const void *from,
                            size_t bytes)
{
    hipMemcpyKind kind = direction == GPU_UPLOAD     ? hipMemcpyHostToDevice
                         : direction == GPU_DOWNLOAD ? hipMemcpyDeviceToHost
                                                     : hipMemcpyDeviceToDevice;
    TRY(hipSetDevice(queue->device));
    TRY(begin_span(queue, direction, 0));
    if (bytes > 0)
        TRY(hipMemcpyAsync(to, from, bytes, kind, queue->stream));
    return end_span(queue);
}

static gpu_failure zero(gpu_queue *queue, void *memory, size_t bytes)
{
    TRY(hipSetDevice(queue->device));
    return bytes > 0 ? failure_of(hipMemsetAsync(memory, 0, bytes, queue->stream)) : NULL;
}

static gpu_failure seconds_between(hipEvent_t first, hipEvent_t second, double *seconds)
{
    float milliseconds = 0;
    TRY(hipEventElapsedTime(&milliseconds, first, second));
    *seconds = milliseconds / 1e3;
    return NULL;
}

static gpu_failure wait_for_queue(gpu_queue *queue, const gpu_span **spans, size_t *span_count)
{
    gpu_span *timed = (gpu_span *)queue->spans.data;
    size_t count = queue->span_count;
    *spans = timed;
    *span_count = queue->span_count = 0;
    TRY(hipSetDevice(queue->device));
    TRY(hipStreamSynchronize(queue->stream));
    queue->shelved_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        const hipEvent_t *events = events_of(queue, i);
        TRY(seconds_between(events_of(queue, 0)[0], events[0], &timed[i].start));
        TRY(seconds_between(events[0], events[1], &timed[i].seconds));
    }
    *span_count = count;
    return NULL;
}

static int selected_device()
{
    int device = GPU_NONE_SELECTED;
    if (thread_has_context())
        failure_of(hipGetDevice(&device));
    return device;
}

static int select_device(int device)
{
    int former = selected_device();
    if (device == GPU_NONE_SELECTED)
        leave_context();
    else if (device != former)
        failure_of(hipSetDevice(device));
    return former;
}

static gpu_failure wait_for_device()
{
    return failure_of(hipDeviceSynchronize());
}

static gpu_stream *stream_of(const gpu_queue *queue)
{
    return (gpu_stream *)queue->stream;
}

static void use_stream(gpu_queue *queue, gpu_stream *const *stream)
{
    queue->stream = stream ? (hipStream_t)*stream : queue->own_stream;
}

bool is_capturing(gpu_stream *stream)
{
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
    failure_of(hipStreamIsCapturing((hipStream_t)stream, &status));
    return status != hipStreamCaptureStatusNone;
}

gpu_failure mark(gpu_stream *stream, gpu_event **event)
{
    hipEvent_t made = (hipEvent_t)*event;
    if (!made)
        TRY(hipEventCreateWithFlags(&made, hipEventDisableTiming));
    *event = (gpu_event *)made;
    return failure_of(hipEventRecord(made, (hipStream_t)stream));
}

static gpu_failure follow(gpu_stream *stream, gpu_event *event)
{
    return failure_of(hipStreamWaitEvent((hipStream_t)stream, (hipEvent_t)event, 0));
}

static bool has_passed(gpu_event *event)
{
    return !failure_of(hipEventQuery((hipEvent_t)event));
}

static gpu_failure wait_for_event(gpu_event *event)
{
    return failure_of(hipEventSynchronize((hipEvent_t)event));
}

/* Not const, or HIP's compiler would want a copy on the device. */
extern "C" {
__attribute__((visibility("default"))) gpu_backend roccv_gpu_backend = {GPU_BACKEND_VERSION,
                                                                        VENDOR_RUNTIME,
                                                                        VENDOR_TARGETS,
                                                                        count_devices,
                                                                        describe,
                                                                        allocate,
                                                                        release,
                                                                        open_queue,
                                                                        close_queue,
                                                                        transfer,
                                                                        zero,
                                                                        decode_jpegs,
                                                                        encode_jpegs,
                                                                        launch_steps,
                                                                        wait_for_queue,
                                                                        select_device,
                                                                        selected_device,
                                                                        wait_for_device,
                                                                        stream_of,
                                                                        use_stream,
                                                                        is_capturing,
                                                                        mark,
                                                                        follow,
                                                                        has_passed,
                                                                        wait_for_event,
                                                                        free_event};
}
