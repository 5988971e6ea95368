#include "lib/device/gpu_launch.h"

#include "lib/base/error.h"
#include "lib/device/gpu_untried.h"

static const resident_side *find_resident(const gpu_executor *executor, const side_image *image)
{
    FOR_EACH (side, &executor->resident)
        if (side->serial == image->serial)
            return side;
    return NULL;
}

/* Points the plans at the copies on the device, and returns whether every side image has one. */
static bool use_resident_sides(const gpu_executor *executor, const gpu_item *items, size_t count)
{
    for (const gpu_item *item = items; item < items + count; item++)
        for (int i = 1; item->plan->side_count > 0 && i < plan_node_count(item->plan); i++) {
            plan_node *node = plan_node_at(item->plan, i);
            if (!node->side)
                continue;
            const resident_side *resident = find_resident(executor, node->side);
            if (!resident)
                return false;
            node->side_pixels = executor->sides.data + resident->offset;
        }
    return true;
}

static bool upload_sides(gpu_executor *executor, const gpu_item *items, size_t count,
                         roccv_error *error)
{
    size_t bytes = executor->resident.count = 0;
    for (const gpu_item *item = items; item < items + count; item++)
        for (int i = 1; i < plan_node_count(item->plan); i++) {
            const side_image *image = plan_node_at(item->plan, i)->side;
            if (!image || find_resident(executor, image))
                continue;
            resident_side side = {image->serial, image, bytes};
            if (!array_append(&executor->resident, error, side))
                return false;
            bytes += align_up(image->memory.size, PLAN_ALIGNMENT);
        }

    bool ok = gpu_buffer_reserve(executor->gpu, &executor->sides, bytes, error);
    FOR_EACH (side, &executor->resident)
        ok = ok && gpu_transfer(executor, GPU_UPLOAD, executor->sides.data + side->offset,
                                side->image->memory.data, side->image->memory.size, error);
    executor->resident.count = ok ? executor->resident.count : 0;
    return ok && use_resident_sides(executor, items, count);
}

bool gpu_launch(gpu_executor *executor, gpu_item *items, size_t count, roccv_error *error)
{
    size_t scratch_bytes = 0, counter_bytes = 0, step_count = 0;
    executor->output_bytes = 0;
    executor->distrust.status = ROCCV_OK;
    for (gpu_item *item = items; item < items + count; item++) {
        item->output_offset = executor->output_bytes;
        if (!item->output.data)
            executor->output_bytes += align_up(shape_bytes(item->plan->result), PLAN_ALIGNMENT);
        scratch_bytes += item->plan->scratch_bytes;
        counter_bytes += item->plan->counter_bytes;
        step_count += (size_t)item->plan->step_count;
    }
    const gpu_device *gpu = executor->gpu;
    if (!gpu_buffer_reserve(gpu, &executor->scratch, counter_bytes + scratch_bytes, error) ||
        !gpu_buffer_reserve(gpu, &executor->output, executor->output_bytes, error) ||
        !array_resize(&executor->steps, step_count, error) ||
        !(use_resident_sides(executor, items, count) ||
          upload_sides(executor, items, count, error)))
        return false;

    /* The counters of the whole batch lie together, to be zeroed at once. */
    uint8_t *counters = executor->scratch.data;
    executor->counter_bytes = counter_bytes;
    plan_memory memory = {.scratch = counters + counter_bytes, .counters = counters};
    image_step *steps = executor->steps.items, *next = steps;
    for (gpu_item *item = items; item < items + count; item++) {
        memory.input = item->input;
        memory.output = gpu_output_of(executor, item);
        item->memory = memory;
        plan_bind(item->plan, &memory, next);
        memory.scratch += item->plan->scratch_bytes;
        memory.counters += item->plan->counter_bytes;
        next += item->plan->step_count;
    }

    if (counter_bytes > 0 &&
        !gpu_check(gpu->backend->zero(executor->queue, counters, counter_bytes), error))
        return false;
    return gpu->is_tried
               ? gpu_check(gpu->backend->launch(executor->queue, steps, step_count, NULL), error)
               : untried_launch(executor, items, count, error);
}
