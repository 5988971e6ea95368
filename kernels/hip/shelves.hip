/* Sending tables of jobs to the device, without waiting for earlier launches. Tables fill one shelf
 * and then the other, so the host waits only when it is two shelves ahead. */
#include <algorithm>

#include "kernels/hip/queue.h"

enum { LEAST_SHELF_BYTES = 512 << 10, TABLE_ALIGNMENT = 256 };

/* Whether the work is on another's stream, and no graph has to hold all of it. */
static bool runs_ahead(const gpu_queue *queue)
{
    return queue->stream != queue->own_stream && !is_capturing((gpu_stream *)queue->stream);
}

gpu_failure place_table(gpu_queue *queue, size_t bytes, table_place *place)
{
    table_shelf *shelf = &queue->shelves[queue->shelf];
    size_t capacity = std::min(shelf->staged.capacity, shelf->uploaded.capacity);
    if (queue->shelved_bytes > 0 && queue->shelved_bytes + bytes > capacity) {
        TRY(mark((gpu_stream *)queue->stream, &shelf->emptied));
        shelf = &queue->shelves[queue->shelf ^= 1];
        queue->shelved_bytes = 0;
        if (shelf->emptied)
            TRY(hipEventSynchronize((hipEvent_t)shelf->emptied));
    }
    if (queue->shelved_bytes == 0) {
        size_t room =
            runs_ahead(queue) && bytes < LEAST_SHELF_BYTES ? (size_t)LEAST_SHELF_BYTES : bytes;
        TRY(reserve(&shelf->staged, room));
        TRY(reserve(&shelf->uploaded, room));
    }
    *place = {shelf->staged.data + queue->shelved_bytes,
              shelf->uploaded.data + queue->shelved_bytes};
    return NULL;
}

/* Where it can, the copy takes the queue's own stream, and so runs beside earlier kernels. */
gpu_failure send_table(gpu_queue *queue, table_place place, size_t bytes)
{
    bool goes_beside = runs_ahead(queue);
    queue->shelved_bytes += align_up(bytes, TABLE_ALIGNMENT);
    TRY(hipMemcpyAsync(place.uploaded, place.staged, bytes, hipMemcpyHostToDevice,
                       goes_beside ? queue->own_stream : queue->stream));
    if (!goes_beside)
        return NULL;
    TRY(mark((gpu_stream *)queue->own_stream, &queue->table_sent));
    return failure_of(hipStreamWaitEvent(queue->stream, (hipEvent_t)queue->table_sent, 0));
}
