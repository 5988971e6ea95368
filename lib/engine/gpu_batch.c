#include "lib/engine/gpu_batch.h"

#include "lib/device/gpu_untried.h"

bool batch_open(gpu_batch *batch, const job_state *job, const gpu_device *gpu, timeline *times,
                roccv_error *error)
{
    *batch = (gpu_batch){job, .staged.on_host = true, .downloaded.on_host = true};
    bool opened = gpu_executor_open(&batch->executor, gpu, times, error);
    batch->executor.cpu_stands_in = job->engine.cpu_stands_in;
    return opened;
}

void batch_close(gpu_batch *batch)
{
    gpu_executor_close(&batch->executor);
    gpu_buffer *buffers[] = {&batch->staged, &batch->uploaded, &batch->decoded, &batch->downloaded};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        gpu_buffer_free(batch->executor.gpu, buffers[i]);
    buffer_free(&batch->members);
    buffer_free(&batch->items);
    buffer_free(&batch->jpegs);
    buffer_free(&batch->repairs);
}

/* A staged file keeps its headers, in case the CPU has to read it after all. */
static size_t header_room(const jpeg_scan *scan)
{
    return align_up(scan->offset, JPEG_SCAN_ALIGNMENT);
}

batch_load batch_load_with(batch_load load, const job_task *task)
{
    if (task->decodes_on_gpu) {
        const jpeg_scan *scan = &task->scan;
        size_t file_bytes = header_room(scan) + scan->bytes + JPEG_SCAN_PADDING;
        load.staged += align_up(file_bytes, PLAN_ALIGNMENT);
        load.decoded += task_decoded_bytes(task);
        /* The pixels, and for each of their bytes a coefficient of two and a sample of one. */
        load.scratch += 4 * task_decoded_bytes(task);
    } else if (task_is_live(task)) {
        load.staged += task_decoded_bytes(task);
    }
    load.draws += task->draw_count;
    load.scratch += task->files.bytes;
    for (const task_draw *draw = task->draws; draw < task->draws + task->draw_count; draw++)
        if (draw->state == DRAW_GOOD) {
            load.scratch += draw->plan.scratch_bytes;
            load.results += shape_bytes(draw->plan.result);
        }
    return load;
}

static uint8_t *scan_in(const gpu_buffer *buffer, batch_member member)
{
    return buffer->data + member.staged + header_room(&member.task->scan);
}

bool batch_stage(const gpu_batch *batch, batch_member member, job_worker *worker,
                 roccv_error *error)
{
    job_task *task = member.task;
    if (!task->decodes_on_gpu)
        return !task_is_live(task) ||
               task_decode(worker, task, batch->staged.data + member.staged, error);
    timeline_resume(worker->times);
    const jpeg_scan *scan = &task->scan;
    uint8_t *data = scan_in(&batch->staged, member);
    memcpy(data - scan->offset, worker->reader->file.data, scan->offset + scan->bytes);
    memset(data + scan->bytes, 0, JPEG_SCAN_PADDING);
    timeline_lap(worker->times, WORK_READ);
    return true;
}

static uint8_t *pixels_of(const gpu_batch *batch, batch_member member)
{
    return member.task->decodes_on_gpu ? batch->decoded.data + member.decoded
                                       : batch->uploaded.data + member.staged;
}

static bool upload_and_decode(gpu_batch *batch, roccv_error *error)
{
    gpu_executor *executor = &batch->executor;
    const gpu_device *gpu = executor->gpu;
    if (!gpu_buffer_reserve(gpu, &batch->uploaded, batch->staged.capacity, error) ||
        !gpu_buffer_reserve(gpu, &batch->decoded, batch->load.decoded, error))
        return false;
    for (size_t m = 0; m < batch_count(&batch->members); m++) {
        batch_member member = batch_at(&batch->members, m);
        const job_task *task = member.task;
        if (task->decodes_on_gpu &&
            !buffer_append(&batch->jpegs,
                           &(gpu_jpeg){&task->scan, scan_in(&batch->uploaded, member),
                                       task->covered,
                                       task_decoded_view(task, pixels_of(batch, member))},
                           sizeof(gpu_jpeg), error))
            return false;
    }
    return gpu_transfer(executor, GPU_UPLOAD, batch->uploaded.data, batch->staged.data,
                        batch->load.staged, error) &&
           gpu_check(gpu->backend->decode(executor->queue, (const gpu_jpeg *)batch->jpegs.data,
                                          batch->jpegs.size / sizeof(gpu_jpeg), &batch->refused),
                     error);
}

static bool upload_repairs(gpu_batch *batch, roccv_error *error)
{
    for (size_t m = 0; m < batch_count(&batch->repairs); m++) {
        batch_member member = batch_at(&batch->repairs, m);
        const byte_buffer *pixels = &member.task->output;
        if (task_is_live(member.task) &&
            !gpu_transfer(&batch->executor, GPU_UPLOAD, pixels_of(batch, member), pixels->data,
                          pixels->size, error))
            return false;
    }
    return true;
}

static bool list_items(gpu_batch *batch, roccv_error *error)
{
    batch->items.size = 0;
    const uint32_t *next_refused = batch->jpegs.size > 0 ? batch->refused : NULL;
    for (size_t m = 0; m < batch_count(&batch->members); m++) {
        batch_member member = batch_at(&batch->members, m);
        job_task *task = member.task;
        uint8_t *pixels = pixels_of(batch, member);
        const uint32_t *refused = task->decodes_on_gpu && next_refused ? next_refused++ : NULL;
        for (task_draw *draw = task->draws; draw < task->draws + task->draw_count; draw++)
            if (draw->state == DRAW_GOOD &&
                !buffer_append(&batch->items,
                               &(gpu_item){&draw->plan, task_input_view(task, draw, pixels),
                                           .is_void = refused},
                               sizeof(gpu_item), error))
                return false;
    }
    return true;
}

static void place_results(gpu_batch *batch, const gpu_buffer *results)
{
    const gpu_item *item = (const gpu_item *)batch->items.data;
    for (size_t m = 0; m < batch_count(&batch->members); m++) {
        job_task *task = batch_at(&batch->members, m).task;
        for (task_draw *draw = task->draws; draw < task->draws + task->draw_count; draw++)
            if (draw->state == DRAW_GOOD)
                draw->pixels.data = results->data + item++->output_offset;
    }
}

/* Results that the host does not read stay on the card, until the batch's last is committed. */
static bool deliver(gpu_batch *batch, roccv_error *error)
{
    gpu_executor *executor = &batch->executor;
    if (!batch->job->reads_pixels) {
        place_results(batch, &executor->output);
        return true;
    }
    if (!gpu_buffer_reserve(executor->gpu, &batch->downloaded, executor->output_bytes, error))
        return false;
    place_results(batch, &batch->downloaded);
    return gpu_transfer(executor, GPU_DOWNLOAD, batch->downloaded.data, executor->output.data,
                        executor->output_bytes, error);
}

bool batch_launch(gpu_batch *batch, roccv_error *error)
{
    batch->began = roccv_clock();
    batch->jpegs.size = 0;
    bool has_pixels =
        batch->repairs.size > 0 ? upload_repairs(batch, error) : upload_and_decode(batch, error);
    if (!has_pixels || !list_items(batch, error))
        return false;
    size_t count = batch->items.size / sizeof(gpu_item);
    return count == 0 ||
           (gpu_launch(&batch->executor, (gpu_item *)batch->items.data, count, error) &&
            deliver(batch, error));
}

static const uint8_t *staged_file(const gpu_batch *batch, batch_member member)
{
    return scan_in(&batch->staged, member) - member.task->scan.offset;
}

/* Takes the GPU's pixels for one of `jpegs`, or lists the member among the repairs. */
static bool accept_decode(gpu_batch *batch, batch_member member, size_t jpeg, roccv_error *error)
{
    bool needs_cpu = batch->refused[jpeg];
    if (!needs_cpu && !batch->executor.gpu->is_tried) {
        decoded_file decoded = {(const gpu_jpeg *)batch->jpegs.data + jpeg,
                                staged_file(batch, member), member.task->wanted,
                                &batch->job->decode};
        if (!untried_check_decode(&batch->executor, decoded, &needs_cpu, error))
            return false;
    }
    return !needs_cpu || buffer_append(&batch->repairs, &member, sizeof member, error);
}

bool batch_collect(gpu_batch *batch, roccv_error *error)
{
    batch->repairs.size = 0;
    if (!gpu_wait(&batch->executor, batch->began, error))
        return false;
    for (size_t m = 0, jpeg = 0; batch->jpegs.size > 0 && m < batch_count(&batch->members); m++) {
        batch_member member = batch_at(&batch->members, m);
        if (member.task->decodes_on_gpu && !accept_decode(batch, member, jpeg++, error))
            return false;
    }
    return true;
}

bool batch_repair(const gpu_batch *batch, batch_member member, job_worker *worker,
                  roccv_error *error)
{
    job_task *task = member.task;
    const jpeg_scan *scan = &task->scan;
    task->was_refused = true;
    return reader_open_bytes(worker->reader, staged_file(batch, member), scan->offset + scan->bytes,
                             &(image_info){0}, error) &&
           buffer_allocate(&task->output, task_decoded_bytes(task), error) &&
           task_decode(worker, task, task->output.data, error);
}
