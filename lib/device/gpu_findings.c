/* The counters come first, since they say how much of a table to fetch. */
#include "lib/device/gpu_findings.h"

static size_t bytes_to_fetch(const plan_finding *finding)
{
    return !finding->pixels.data ? 0
           : finding->row_bytes  ? finding->row_bytes * *(const uint32_t *)finding->counters
                                 : extent_of(finding->pixels).bytes;
}

static bool fetch_counters(gpu_executor *executor, gpu_buffer *counters, roccv_error *error)
{
    double began = roccv_clock();
    return gpu_buffer_reserve(executor->gpu, counters, executor->counter_bytes, error) &&
           (executor->counter_bytes == 0 ||
            (gpu_transfer(executor, GPU_DOWNLOAD, counters->data, executor->scratch.data,
                          executor->counter_bytes, error) &&
             gpu_wait(executor, began, error)));
}

bool findings_fetch(gpu_executor *executor, const gpu_item *items, size_t count,
                    findings_memory *memory, roccv_error *error)
{
    if (!fetch_counters(executor, &memory->counters, error))
        return false;
    size_t bytes = 0;
    for (const gpu_item *item = items; item < items + count; item++) {
        plan_memory places = item->memory;
        places.counters = memory->counters.data + (places.counters - executor->scratch.data);
        plan_locate_findings(item->plan, &places);
        FOR_EACH (finding, &item->plan->findings)
            bytes += align_up(bytes_to_fetch(finding), PLAN_ALIGNMENT);
    }
    if (!gpu_buffer_reserve(executor->gpu, &memory->images, bytes, error))
        return false;

    double began = roccv_clock();
    uint8_t *next = memory->images.data;
    for (const gpu_item *item = items; item < items + count; item++)
        FOR_EACH (finding, &item->plan->findings) {
            size_t own = bytes_to_fetch(finding);
            if (own == 0)
                continue;
            if (!gpu_transfer(executor, GPU_DOWNLOAD, next, extent_of(finding->pixels).data, own,
                              error))
                return false;
            finding->pixels = view_moved_to(finding->pixels, next);
            next += align_up(own, PLAN_ALIGNMENT);
        }
    return gpu_wait(executor, began, error);
}
