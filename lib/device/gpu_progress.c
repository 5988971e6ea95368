#include "lib/device/gpu_progress.h"

static gpu_event *event_of(const gpu_progress *progress, uint64_t mark)
{
    return progress->events[mark % PROGRESS_EVENTS];
}

gpu_failure progress_mark(gpu_progress *progress, gpu_stream *stream)
{
    gpu_event **event = &progress->events[(progress->marked + 1) % PROGRESS_EVENTS];
    gpu_failure failure = progress->backend->mark(stream, event);
    if (!failure) {
        progress->marked++;
        progress->stream = stream;
    }
    return failure;
}

gpu_failure progress_follow(const gpu_progress *progress, uint64_t mark, gpu_stream *stream)
{
    return mark <= progress->passed || stream == progress->stream
               ? NULL
               : progress->backend->follow(stream, event_of(progress, mark));
}

gpu_failure progress_wait(gpu_progress *progress, uint64_t mark)
{
    if (mark <= progress->passed)
        return NULL;
    gpu_failure failure = progress->backend->wait_for_event(event_of(progress, mark));
    if (!failure)
        progress->passed = mark;
    return failure;
}

bool progress_has_passed(gpu_progress *progress, uint64_t mark)
{
    if (mark > progress->passed && progress->backend->has_passed(event_of(progress, mark)))
        progress->passed = mark;
    return mark <= progress->passed;
}

void progress_free(gpu_progress *progress)
{
    for (int i = 0; i < PROGRESS_EVENTS; i++)
        if (progress->events[i])
            progress->backend->free_event(progress->events[i]);
}
