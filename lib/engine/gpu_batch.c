#include "lib/engine/gpu_batch.h"

#include "lib/device/gpu_launch.h"
#include "lib/device/gpu_untried.h"

bool batch_open(gpu_batch *batch, const gpu_device *gpu, timeline *times, roccv_error *error)
{
    *batch = (gpu_batch){.encoder.downloaded.on_host = true,
                         .staged.on_host = true,
                         .downloaded.on_host = true,
                         .found = {.counters.on_host = true, .images.on_host = true}};
    return gpu_executor_open(&batch->executor, gpu, times, error);
}

void batch_close(gpu_batch *batch)
{
    gpu_executor_close(&batch->executor);
    encoder_close(&batch->encoder, batch->executor.gpu);
    gpu_buffer *buffers[] = {&batch->staged,     &batch->uploaded,       &batch->decoded,
                             &batch->downloaded, &batch->found.counters, &batch->found.images};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        gpu_buffer_free(batch->executor.gpu, buffers[i]);
    array_free(&batch->members);
    array_free(&batch->items);
    array_free(&batch->listed);
    array_free(&batch->jpegs);
    array_free(&batch->repairs);
}

void batch_begin(gpu_batch *batch, const engine_job *job)
{
    batch->job = job;
    batch->executor.cpu_stands_in = job->engine.cpu_stands_in;
    batch->executor.host.threads = job->engine.threads;
    batch->members.count = batch->repairs.count = batch->items.count = 0;
    batch->load = (batch_load){0};
}

/* A staged file keeps its headers, in case the CPU has to read it after all. They are
 * moved along so that its first scan is aligned. */
static size_t header_shift(const jpeg_layout *layout)
{
    return -layout->scans->offset % JPEG_SCAN_ALIGNMENT;
}

static bool is_staged(const sample_part *part)
{
    return part_is_image(part) && !part->origin.on_gpu;
}

static void add_image(batch_load *load, sample_part *part)
{
    part_decoding *decoding = &part->decoding;
    const jpeg_layout *layout = decoding->layout;
    decoding->on_gpu = layout != NULL;
    decoding->staged = load->staged;
    decoding->decoded = load->decoded;
    size_t bytes = part_decoded_bytes(part);
    load->staged +=
        layout ? align_up(header_shift(layout) + layout->length + JPEG_SCAN_PADDING, PLAN_ALIGNMENT)
               : bytes;
    load->decoded += layout ? bytes : 0;
    /* The pixels, and for each of their bytes a coefficient of two and a sample of one. */
    load->scratch += layout ? 4 * bytes : 0;
    load->is_slow |= layout && jpeg_is_progressive(layout);
}

batch_load batch_load_of(job_task *task)
{
    batch_load load = {.scratch = task->sample.held_bytes,
                       .draws = (int)task->results.count / task->results.items->view_count};
    FOR_EACH_INPUT_PART (part, &task->sample)
        if (is_staged(part) && task_is_live(task))
            add_image(&load, part);
    FOR_EACH (part, &task->parts)
        if (part->is_due) {
            load.scratch += part->plan.scratch_bytes + encoder_scratch_bytes(part);
            load.results += shape_bytes(part->plan.result);
        }
    return load;
}

batch_load batch_load_sum(batch_load a, batch_load b)
{
    return (batch_load){a.staged + b.staged,   a.decoded + b.decoded, a.scratch + b.scratch,
                        a.results + b.results, a.draws + b.draws,     a.is_slow || b.is_slow};
}

bool batch_add(gpu_batch *batch, job_task *task, batch_load load, roccv_error *error)
{
    batch_member member = {task, batch->load.staged, batch->load.decoded};
    batch->load = batch_load_sum(batch->load, load);
    return array_append(&batch->members, error, member);
}

static uint8_t *file_in(const gpu_buffer *buffer, const sample_part *part)
{
    return buffer->data + part->decoding.staged + header_shift(part->decoding.layout);
}

static void stage_file(const gpu_batch *batch, sample_part *part, timeline *times)
{
    timeline_resume(times);
    uint8_t *file = file_in(&batch->staged, part);
    part->size = part->decoding.layout->length;
    part->bytes = memcpy(file, part->bytes, part->size);
    part->decoding.reader = NULL;
    memset(file + part->size, 0, JPEG_SCAN_PADDING);
    timeline_lap(times, WORK_READ);
}

bool batch_stage(const gpu_batch *batch, batch_member member, task_worker *worker,
                 roccv_error *error)
{
    FOR_EACH_INPUT_PART (part, &member.task->sample) {
        if (!is_staged(part))
            continue;
        part->decoding.staged += member.staged;
        part->decoding.decoded += member.decoded;
        if (part->decoding.on_gpu)
            stage_file(batch, part, worker->times);
        else if (task_is_live(member.task) &&
                 !task_decode_part(worker, member.task, part,
                                   batch->staged.data + part->decoding.staged, error))
            return false;
    }
    return true;
}

/* Tells an image where its pixels will be on the device, and lists it if they are decoded there. */
static bool locate(gpu_batch *batch, sample_part *part, roccv_error *error)
{
    part_decoding *decoding = &part->decoding;
    decoding->pixels =
        part->origin.on_gpu
            ? view_crop(part->origin.pixels, decoding->covered)
            : part_decoded_view(part, decoding->on_gpu ? batch->decoded.data + decoding->decoded
                                                       : batch->uploaded.data + decoding->staged);
    decoding->jpeg = batch->jpegs.count;
    return !decoding->on_gpu ||
           array_append(&batch->jpegs, error,
                        (gpu_jpeg){decoding->layout, file_in(&batch->uploaded, part),
                                   decoding->covered, decoding->pixels});
}

static bool upload_and_decode(gpu_batch *batch, roccv_error *error)
{
    gpu_executor *executor = &batch->executor;
    const gpu_device *gpu = executor->gpu;
    if (batch->load.staged > 0 &&
        !(gpu_buffer_reserve(gpu, &batch->uploaded, batch->staged.capacity, error) &&
          gpu_buffer_reserve(gpu, &batch->decoded, batch->load.decoded, error) &&
          gpu_transfer(executor, GPU_UPLOAD, batch->uploaded.data, batch->staged.data,
                       batch->load.staged, error)))
        return false;
    FOR_EACH (member, &batch->members)
        FOR_EACH_INPUT_PART (part, &member->task->sample)
            if (part_is_image(part) && task_is_live(member->task) && !locate(batch, part, error))
                return false;
    return batch->jpegs.count == 0 ||
           gpu_check(gpu->backend->decode(executor->queue, batch->jpegs.items, batch->jpegs.count,
                                          &batch->refused),
                     error);
}

static bool upload_repairs(gpu_batch *batch, roccv_error *error)
{
    FOR_EACH (task, &batch->repairs)
        FOR_EACH_INPUT_PART (part, &(*task)->sample)
            if (part->decoding.repaired && task_is_live(*task) &&
                !gpu_transfer(&batch->executor, GPU_UPLOAD, part->decoding.pixels.data,
                              part->decoding.repaired, part_decoded_bytes(part), error))
                return false;
    return true;
}

bool batch_upload(gpu_batch *batch, roccv_error *error)
{
    batch->began = roccv_clock();
    batch->jpegs.count = 0;
    return batch->repairs.count > 0 ? upload_repairs(batch, error)
                                    : upload_and_decode(batch, error);
}

static bool list_item(gpu_batch *batch, result_part *part, roccv_error *error)
{
    const part_decoding *decoding = &part->from->decoding;
    bool may_be_refused = decoding->on_gpu && batch->jpegs.count > 0;
    return array_append(&batch->listed, error, part) &&
           array_append(
               &batch->items, error,
               (gpu_item){&part->plan, result_part_input(part),
                          .output = part->is_placed ? part->pixels : (image_view){0},
                          .is_void = may_be_refused ? &batch->refused[decoding->jpeg] : NULL});
}

/* Results that the host does not read stay on the card, until the batch's last is committed. */
static bool deliver(gpu_batch *batch, roccv_error *error)
{
    gpu_executor *executor = &batch->executor;
    bool downloads =
        job_needs(batch->job, NEEDS_PIXELS | NEEDS_HASHES) ||
        (job_needs(batch->job, NEEDS_ENCODING) && batch->encoder.parts.count < batch->listed.count);
    if (downloads &&
        !gpu_buffer_reserve(executor->gpu, &batch->downloaded, executor->output_bytes, error))
        return false;
    uint8_t *results = downloads ? batch->downloaded.data : executor->output.data;
    for (size_t i = 0; i < batch->listed.count; i++)
        if (!batch->listed.items[i]->is_placed)
            batch->listed.items[i]->pixels.data = results + batch->items.items[i].output_offset;
    return !downloads || gpu_transfer(executor, GPU_DOWNLOAD, results, executor->output.data,
                                      executor->output_bytes, error);
}

static bool list_view(gpu_batch *batch, const job_task *task, int view, roccv_error *error)
{
    for (size_t at = (size_t)view; at < task->results.count; at += (size_t)batch->job->views) {
        const sample_result *result = &task->results.items[at];
        for (int i = 0; i < result->part_count; i++)
            if (result->parts[i].is_due && !list_item(batch, &result->parts[i], error))
                return false;
    }
    return true;
}

/* View by view, so that the results of one lie together, and a loader copies them at once. */
bool batch_launch(gpu_batch *batch, roccv_error *error)
{
    batch->items.count = batch->listed.count = batch->encoder.parts.count = 0;
    for (int view = 0; view < batch->job->views; view++)
        FOR_EACH (member, &batch->members)
            if (!list_view(batch, member->task, view, error))
                return false;
    return batch->items.count == 0 ||
           (gpu_launch(&batch->executor, batch->items.items, batch->items.count, error) &&
            encoder_launch(&batch->encoder, &batch->executor, batch->items.items,
                           batch->listed.items, batch->listed.count, error) &&
            (batch->executor.output_bytes == 0 || deliver(batch, error)));
}

/* Takes the GPU's pixels, or notes that the CPU must give them. */
static bool accept_decode(gpu_batch *batch, sample_part *part, roccv_error *error)
{
    part_decoding *decoding = &part->decoding;
    decoded_file decoded = {&batch->jpegs.items[decoding->jpeg], part->bytes, decoding->wanted,
                            &batch->job->decode};
    decoding->was_refused = batch->refused[decoding->jpeg];
    return decoding->was_refused || batch->executor.gpu->is_tried ||
           untried_check_decode(&batch->executor, decoded, &decoding->was_refused, error);
}

static bool collect_scans(gpu_batch *batch, roccv_error *error)
{
    if (!encoder_collect(&batch->encoder, &batch->executor, error))
        return false;
    double began = roccv_clock();
    return batch->encoder.parts.count > 0 ||
           (deliver(batch, error) && gpu_wait(&batch->executor, began, error));
}

bool batch_fetch_findings(gpu_batch *batch, roccv_error *error)
{
    return batch->items.count == 0 || !job_takes_measures(batch->job) ||
           findings_fetch(&batch->executor, batch->items.items, batch->items.count, &batch->found,
                          error);
}

bool batch_collect(gpu_batch *batch, roccv_error *error)
{
    batch->repairs.count = 0;
    if (!gpu_wait(&batch->executor, batch->began, error))
        return false;
    for (size_t m = 0; batch->jpegs.count > 0 && m < batch->members.count; m++) {
        job_task *task = batch->members.items[m].task;
        bool needs_cpu = false;
        FOR_EACH_INPUT_PART (part, &task->sample) {
            if (part->decoding.on_gpu && task_is_live(task) && !accept_decode(batch, part, error))
                return false;
            needs_cpu |= part->decoding.was_refused;
        }
        if (needs_cpu && !array_append(&batch->repairs, error, task))
            return false;
    }
    return batch->repairs.count > 0 ||
           ((batch->encoder.parts.count == 0 || collect_scans(batch, error)) &&
            batch_fetch_findings(batch, error));
}

bool batch_repair(job_task *task, task_worker *worker, roccv_error *error)
{
    FOR_EACH_INPUT_PART (part, &task->sample) {
        part_decoding *decoding = &part->decoding;
        if (decoding->was_refused &&
            !((decoding->repaired =
                   sample_allocate(&task->sample, part_decoded_bytes(part), error)) &&
              task_decode_part(worker, task, part, decoding->repaired, error)))
            return false;
    }
    return true;
}
