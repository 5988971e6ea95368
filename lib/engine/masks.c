/* Moving an input's mask, as its results are stored. That is always on the CPU: copying the nearest
 * pixel costs less than the PNG at either end, or than a trip to a GPU. */
#include "lib/codec/encode.h"
#include "lib/engine/job.h"
#include "lib/plan/follow.h"
#include "lib/sample/mask_classes.h"
#include "lib/sink/destination.h"

bool mask_read(job_worker *worker, job_task *task, roccv_error *error)
{
    const job_state *job = worker->job;
    mask_file *file = &worker->mask.file;
    if (!mask_file_read(file, &job->annotations.masks, task->files.input, &task->info, &job->decode,
                        error))
        return false;
    int fill = roccv_mask_fill(&job->request->annotations);
    if (fill > (int)type_white(file->pixels.shape.type))
        return FAIL(error, ROCCV_BAD_INPUT, "its mask %s has too few bits for --mask-fill %d",
                    file->path, fill);
    task->annotations.mask_is_unscaled = file->is_unscaled;
    if (job->hashes)
        reader_hash(file->reader, &task->annotations.mask_hash);
    timeline_lap(worker->times, WORK_MASK);
    return true;
}

static bool move_mask(job_worker *worker, task_draw *draw, int fill, roccv_error *error)
{
    const job_state *job = worker->job;
    mask_worker *own = &worker->mask;
    draw_annotations *made = &draw->annotations;
    mask_source source = {own->file.pixels.shape, own->file.orientation, fill};
    if (!plan_mask(&own->plan, &draw->plan, source, error) ||
        !buffer_allocate(&made->memory, shape_bytes(own->plan.result), error))
        return false;
    made->mask_shape = own->plan.result;
    own->executor.level = engine_cpu_level(&job->engine);
    own->executor.times = &own->unreported;
    return cpu_execute(&own->executor, &own->plan,
                       view_crop(own->file.pixels, own->plan.input_region),
                       view_packed(made->memory.data, made->mask_shape), 1, error);
}

static bool may_add_pixels(const image_plan *plan)
{
    const plan_move *moves = plan->moves.items;
    for (size_t i = 0; i < plan->moves.count; i++)
        if (moves[i].kind == MOVE_PAD || moves[i].kind == MOVE_WARP)
            return true;
    return false;
}

/* Where the default fill may be the class of an object, it must not show: another fill has to give
 * the same mask. */
static bool move_without_doubt(job_worker *worker, task_draw *draw, roccv_error *error)
{
    const roccv_annotation_options *options = &worker->job->request->annotations;
    const mask_file *file = &worker->mask.file;
    const byte_buffer *moved = &draw->annotations.memory;
    int fill = roccv_mask_fill(options);
    if (options->has_mask_fill || !may_add_pixels(&draw->plan) ||
        !classes_may_include(&file->pixels, fill))
        return move_mask(worker, draw, fill, error);
    if (!move_mask(worker, draw, 0, error))
        return false;
    content_hash other = hash_bytes(moved->data, moved->size);
    return move_mask(worker, draw, fill, error) &&
           (strcmp(hash_bytes(moved->data, moved->size).hex, other.hex) == 0 ||
            FAIL(error, ROCCV_BAD_INPUT,
                 "in its mask %s, %d may be an object, which the added border would join; give "
                 "--mask-fill 0 for background, or --mask-fill %d if that marks pixels to ignore",
                 file->path, fill, fill));
}

static bool write_mask(job_worker *worker, job_task *task, int index, roccv_error *error)
{
    draw_annotations *made = &task->draws[index].annotations;
    encode_request request = {view_packed(made->memory.data, made->mask_shape),
                              {.orientation = task->info.metadata.orientation},
                              .palette = worker->mask.file.palette};
    char path[PATH_MAX];
    made->mask_is_written =
        destination_of_mask(sink_destination(worker->job->sink), task->input,
                            task->first_copy + index, path, error) &&
        encode_image(&png_codec, request, (roccv_background){0}, &worker->encoded, error) &&
        atomic_save(path, worker->encoded.data, worker->encoded.size, error);
    if (made->mask_is_written && worker->job->hashes)
        made->mask_output_hash = hash_bytes(worker->encoded.data, worker->encoded.size);
    return made->mask_is_written;
}

bool mask_store(job_worker *worker, job_task *task, int index, roccv_error *error)
{
    const job_state *job = worker->job;
    draw_annotations *made = &task->draws[index].annotations;
    if (!move_without_doubt(worker, &task->draws[index], error))
        return false;
    if (job->hashes)
        made->mask_hash = hash_bytes(made->memory.data, made->memory.size);
    bool stored = !job->request->output.masks || write_mask(worker, task, index, error);
    if (!job->request->observer.wants_pixels)
        buffer_free(&made->memory);
    timeline_lap(worker->times, WORK_MASK);
    return stored;
}

void mask_worker_free(mask_worker *worker)
{
    mask_file_free(&worker->file);
    plan_free(&worker->plan);
    cpu_executor_free(&worker->executor);
}
