/* How far a GPU has come with work that nobody has waited for. Marks are numbered from 1, and the
 * work before each follows that before the last, on whatever stream. The GPU must be selected. */
#pragma once

#include "lib/device/machine.h"

/* Beyond so many, a mark takes the event of an earlier one, which is then passed that much later.
 */
enum { PROGRESS_EVENTS = 256 };

/* Zero all but the backend. */
typedef struct {
    const gpu_backend *backend;
    uint64_t marked;
    _Atomic uint64_t passed; /* so that waiting needs no lock */
    gpu_stream *stream; /* of the last mark. It may have been destroyed, and is only compared */
    gpu_event *events[PROGRESS_EVENTS];
} gpu_progress;

gpu_failure progress_mark(gpu_progress *progress, gpu_stream *stream);
gpu_failure progress_follow(const gpu_progress *progress, uint64_t mark, gpu_stream *stream);
gpu_failure progress_wait(gpu_progress *progress, uint64_t mark);
bool progress_has_passed(gpu_progress *progress, uint64_t mark);
void progress_free(gpu_progress *progress);
