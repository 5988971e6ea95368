/* Steps that the host runs, between two kernels. Their images go to pinned memory and back. */
#include <initializer_list>
#include <utility>

#include "kernels/hip/queue.h"

enum { IMAGE_ALIGNMENT = 64 };

static size_t room_for(const image_view &image)
{
    return align_up(extent_of(image).bytes, IMAGE_ALIGNMENT);
}

static gpu_failure copy(const gpu_queue *queue, image_view to, image_view from, hipMemcpyKind kind)
{
    return failure_of(hipMemcpyAsync(extent_of(to).data, extent_of(from).data,
                                     extent_of(from).bytes, kind, queue->stream));
}

gpu_failure run_on_host(gpu_queue *queue, const gpu_job *jobs, size_t count)
{
    if (is_capturing((gpu_stream *)queue->stream))
        return "a stage that runs on the host cannot be captured in a graph";
    size_t step_bytes = align_up(count * sizeof(image_step), IMAGE_ALIGNMENT), bytes = step_bytes;
    for (const gpu_job *job = jobs; job < jobs + count; job++)
        bytes += room_for(job->step.src) + room_for(job->step.other) + room_for(job->step.dst);
    TRY(hipStreamSynchronize(queue->stream)); /* the last results may still be on their way */
    TRY(reserve(&queue->for_host, bytes));

    image_step *steps = (image_step *)queue->for_host.data;
    uint8_t *next = queue->for_host.data + step_bytes;
    for (size_t i = 0; i < count; i++) {
        steps[i] = jobs[i].step;
        for (image_view *image : {&steps[i].src, &steps[i].other, &steps[i].dst})
            *image = view_moved_to(*image, std::exchange(next, next + room_for(*image)));
        TRY(copy(queue, steps[i].src, jobs[i].step.src, hipMemcpyDeviceToHost));
        TRY(copy(queue, steps[i].other, jobs[i].step.other, hipMemcpyDeviceToHost));
    }
    TRY(hipStreamSynchronize(queue->stream));
    TRY(queue->host->run(queue->host, steps, count) ? NULL : GPU_OUT_OF_MEMORY);
    for (size_t i = 0; i < count; i++)
        TRY(copy(queue, jobs[i].step.dst, steps[i].dst, hipMemcpyHostToDevice));
    return NULL;
}
