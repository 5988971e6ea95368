/* The first half of a task: from a source's sample to a plan for each part of each result. */
#include "lib/annotations/coco_write.h"
#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/base/shape.h"
#include "lib/codec/exif.h"
#include "lib/engine/colors.h"
#include "lib/engine/partners.h"
#include "lib/engine/task.h"
#include "lib/engine/viewer.h"

/* A mask may need a second plan: see plan_masks(). Boxes have yet to be added. */
static size_t room_for_parts(const engine_job *job, const input_sample *sample)
{
    size_t room = job->source.complete != NULL;
    FOR_EACH_PART (part, sample)
        room += part->role == ROLE_MASK ? 2 : part_is_image(part);
    return room;
}

static result_part *add_part(sample_result *result, const sample_part *from)
{
    result_part *part = &result->parts[result->part_count++];
    // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): begin_results() has made room
    memset(part, 0, offsetof(result_part, plan));
    part->from = from;
    part->row = -1;
    return part;
}

static bool begin_results(const engine_job *job, job_task *task, roccv_error *error)
{
    int first = (int)(task->number % job_tasks_per_sample(job)) * job->draws_per_task;
    int tiles = input_tiles(task->sample.input);
    size_t count = (size_t)imin(job->copies - first, job->draws_per_task) * (size_t)tiles *
                   (size_t)job->views,
           room = room_for_parts(job, &task->sample);
    task->parts.count = task->most_parts;
    if (!array_reserve(&task->parts, count * room, error) ||
        !array_extend(&task->parts, count * room, error) ||
        !array_resize(&task->results, count, error))
        return false;
    task->most_parts = task->parts.count;
    task->parts.count = count * room;
    FOR_EACH (part, &task->parts)
        part->is_due = false;
    for (size_t i = 0; i < count; i++) {
        sample_result *result = &task->results.items[i];
        *result = (sample_result){
            &task->sample, task->sample.first_copy + first * tiles + (int)i / job->views,
            (int)i % job->views, job->views, .parts = task->parts.items + i * room};
        FOR_EACH_PART (part, &task->sample)
            if (part_is_image(part))
                add_part(result, part);
        if (job->resumes && !task->fault && !input_duplicate_of(task->sample.input) &&
            sinks_recall(&job->sinks, result))
            result->state = RESULT_RESUMED;
        result->files = NULL;
    }
    return true;
}

bool task_prepare(const engine_job *job, job_task *task, roccv_error *error)
{
    const sample_source *source = &job->source;
    input_sample *sample = &task->sample;
    if (task->is_prepared)
        return true;
    sample_clear(sample);
    task->results.count = task->parts.count = task->pixels.size = 0;
    task->fault = NULL;
    if (!source->at(source->state, task->number / job_tasks_per_sample(job), sample, error))
        return false;
    if (source->find_parts && !source->find_parts(source->state, sample, error) &&
        (error->status != ROCCV_BAD_INPUT ||
         !(task->fault = sample_copy_text(sample, error->message, error))))
        return false;
    return task->is_prepared = begin_results(job, task, error);
}

static bool open_part(task_worker *worker, input_sample *sample, sample_part *part,
                      roccv_error *error)
{
    bool opened = reader_open(worker->reader, &worker->job->decode, sample, part, error);
    if (part->origin.kind != FROM_PIXELS)
        timeline_lap(worker->times, part->role == ROLE_MASK ? WORK_MASK : WORK_READ);
    if (part->bytes && job_needs(worker->job, NEEDS_HASHES)) {
        part->hash = hash_bytes(part->bytes, part->size);
        timeline_lap(worker->times, WORK_HASH);
    }
    return opened;
}

static void make_due(result_part *part, sample_part *from)
{
    part->is_due = true;
    part->pixels = view_packed(NULL, part->plan.result);
    from->decoding.divisor = part->plan.decode_divisor;
    from->decoding.wanted = rect_union(from->decoding.wanted, part->plan.input_region);
}

/* One of a GPU's threads reads a progressive scan, more slowly than a core does, and a batch waits
 * for its longest. That gains only where many files are read at once, and where they are too large
 * a share of the job for the cores to keep up with. */
static bool is_worth_a_gpu(const engine_job *job, image_reader *reader, const jpeg_layout *layout)
{
    enum { LONGEST_FILE = 512 << 10, LEAST_FILES_A_THREAD = 8, THREADS_LIKE_A_GPU = 128 };
    enum { MOST_RECENT = 256 };
    if (reader->recent_jpegs++ == MOST_RECENT) {
        reader->recent_jpegs /= 2;
        reader->recent_progressive /= 2;
    }
    if (!jpeg_is_progressive(layout) || job->engine.decoder == ROCCV_DECODER_GPU)
        return true;
    int threads = job->engine.threads;
    size_t least = (size_t)threads * LEAST_FILES_A_THREAD;
    return ++reader->recent_progressive * THREADS_LIKE_A_GPU > reader->recent_jpegs * threads &&
           layout->length <= LONGEST_FILE && job->source.count >= least &&
           (size_t)job->engine.batch * GPU_QUEUES >= least;
}

bool task_find_layout(const engine_job *job, image_reader *reader, input_sample *sample,
                      sample_part *part, roccv_error *error)
{
    const roccv_engine_options *engine = &job->engine;
    bool may_use_gpu =
        engine->decoder != ROCCV_DECODER_CPU && engine->device.kind != ROCCV_DEVICE_CPU;
    const jpeg_layout *layout = may_use_gpu && part->bytes && part->origin.kind != FROM_PIXELS
                                    ? decoder_plain_layout(&reader->decoder, part->info.shape)
                                    : NULL;
    return !layout || !is_worth_a_gpu(job, reader, layout) ||
           (part->decoding.layout = sample_copy(sample, layout, jpeg_layout_bytes(layout), error));
}

/* A picture of another size than the first follows that one's plan, as any does if stages look. */
static bool plan_draw(const engine_job *job, plan_options *planning, sample_result *result,
                      sample_part *picture, roccv_error *error)
{
    const image_plan *first = &result->parts->plan;
    const image_info *info = &picture->info;
    result_part *part = result_of(result, picture);
    if (!picture->is_first &&
        (job->looks ||
         !shape_same_size(shape_upright(info->shape, info->orientation), first->upright))) {
        planning->leader = first;
        planning->replay = false;
    }
    planning->view = result->view;
    if (!plan_picture(&part->plan, planning, info, job->seed, result->copy, error))
        return blame_part(picture, error) || result_fail(result, error);
    if (result->state != RESULT_GOOD)
        return true;
    make_due(part, picture);
    if (job->engine.device.kind != ROCCV_DEVICE_CPU)
        part->jpeg_quality = sinks_jpeg_quality(&job->sinks, result, part);
    return true;
}

/* What the decoder points to is gone when it opens the next file. A TIFF's EXIF is all of it. */
static bool hold_metadata(task_worker *worker, input_sample *sample, image_info *info,
                          roccv_error *error)
{
    image_metadata *metadata = &info->metadata;
    byte_buffer *exif = &worker->scratch;
    exif->size = 0;
    if (!job_needs(worker->job, NEEDS_METADATA))
        metadata->xmp.size = 0;
    else if (!exif_rewrite(metadata->exif, (metadata_edit){KEEP_EXIF | KEEP_GPS}, exif, error))
        return false;
    metadata->exif = (byte_span){exif->data, exif->size};
    byte_span *blocks[] = {&metadata->exif, &metadata->xmp};
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        if (blocks[i]->size > 0 &&
            !(blocks[i]->data = sample_copy(sample, blocks[i]->data, blocks[i]->size, error)))
            return false;
    return info->palette.size == 0 ||
           (info->palette.colors = sample_copy(sample, info->palette.colors,
                                               256 * sizeof *info->palette.colors, error));
}

static bool plan_pictures(task_worker *worker, job_task *task, sample_part *picture,
                          roccv_error *error)
{
    const engine_job *job = worker->job;
    input_sample *sample = &task->sample;
    plan_options *planning =
        picture->is_first ? &task->planning : sample_allocate(sample, sizeof *planning, error);
    if (!planning || !hold_metadata(worker, sample, &picture->info, error))
        return false;
    *planning = job->planning;
    planning->sample = sample;
    planning->replay |= job_needs(job, NEEDS_HASHES);
    planning->takes_measures = picture->is_first && job_takes_measures(job);
    planning->traces_objects &= picture->is_first;
    planning->scales_decode =
        picture->info.is_scalable && picture->is_first && job_scales_decode(job);
    planning->samples_boxes |= picture->origin.kind == FROM_SYNTH;
    color_request colors = {&picture->info, &job->decode,
                            sinks_codec_for(&job->sinks, part_input(sample, picture)),
                            &result_of(task->results.items, picture)->plan};
    if (!colors_settle(&colors, planning, error))
        return blame_part(picture, error) || task_fail(task, error);

    planning->partners = partners_finder(worker);
    planning->viewer = viewer_of(worker);
    FOR_EACH (result, &task->results)
        if ((result->state == RESULT_GOOD || (result->state == RESULT_RESUMED &&
                                              picture->is_first && job_needs(job, NEEDS_PLANS))) &&
            !plan_draw(job, planning, result, picture, error))
            return false;
    if (!task_is_live(task))
        return true;
    timeline_note_plan(worker->times, colors.spare_plan);
    if (job->partner_window) /* it may be the next one's partner */
        picture->decoding.wanted = shape_rect(picture->info.shape);
    reader_cover(worker->reader, picture);
    return task_find_layout(job, worker->reader, sample, picture, error);
}

void result_take_boxes(const engine_job *job, const sample_result *result)
{
    const image_plan *plan = &result->parts->plan;
    result_part *part = result_find(result, ROLE_BOXES);
    part->boxes = plan->boxes.items;
    part->box_count = plan->boxes.count;
    part->pixels.shape = plan->followed;
    if (job_needs(job, NEEDS_HASHES))
        part->hash = coco_hash_boxes(part->boxes, part->box_count);
}

static void follow_boxes(const engine_job *job, job_task *task, sample_part *boxes)
{
    if (job_needs(job, NEEDS_HASHES))
        boxes->hash = coco_hash_boxes(boxes->boxes.items, boxes->boxes.count);
    FOR_EACH (result, &task->results) {
        if (result->state == RESULT_FAILED ||
            (result->state == RESULT_RESUMED && !job_needs(job, NEEDS_PLANS)))
            continue;
        add_part(result, boxes);
        result_take_boxes(job, result);
    }
}

static bool plan_moves(sample_result *result, result_part *part, sample_part *mask, int fill,
                       roccv_error *error)
{
    if (!plan_mask(&part->plan, &result->parts->plan, &mask->info, fill, error))
        return blame_part(mask, error);
    make_due(part, mask);
    return true;
}

/* A fill that may be an object's class must not show, so the mask is also moved with another, and
 * task_store() compares the two. */
static bool plan_masks(task_worker *worker, job_task *task, sample_part *mask, roccv_error *error)
{
    if (mask->mask.fill > (int)type_white(mask->info.shape.type)) {
        error_set(error, ROCCV_BAD_INPUT, "its mask %s has too few bits for --mask-fill %d",
                  part_title(mask), mask->mask.fill);
        return task_fail(task, error);
    }
    bool may_show = false;
    FOR_EACH (result, &task->results) {
        if (result->state != RESULT_GOOD)
            continue;
        bool is_checked = mask->mask.fill_in_doubt && moves_may_add_pixels(&result->parts->plan);
        may_show |= is_checked;
        result_part *check = is_checked ? add_part(result, mask) : NULL;
        if (check)
            check->checks_fill = true;
        if (!(plan_moves(result, result_of(result, mask), mask, mask->mask.fill, error) &&
              (!check || plan_moves(result, check, mask, 0, error))) &&
            !result_fail(result, error))
            return false;
    }
    mask->mask.fill_in_doubt = may_show;
    reader_cover(worker->reader, mask);
    return true;
}

/* Until the user says what they are, masks are blended as pictures, and arrays left as they were.
 */
static void warn_of_unnamed_parts(input_sample *sample)
{
    FOR_EACH_PART (part, sample)
        if (part->name && !part->is_first && !part->is_named && !sample->picture.info.warning &&
            codec_for_extension(path_extension(part->name)))
            sample->picture.info.warning =
                "its sample has other pictures or arrays; say what they are with --parts, as in "
                "seg.png=mask,depth.npy=depth,hr.png=picture";
}

static bool plan_follower(task_worker *worker, job_task *task, sample_part *part,
                          roccv_error *error)
{
    if (!open_part(worker, &task->sample, part, error))
        return task_fail(task, error);
    return (part->role == ROLE_PICTURE ? plan_pictures : plan_masks)(worker, task, part, error);
}

bool task_open(task_worker *worker, job_task *task, roccv_error *error)
{
    const engine_job *job = worker->job;
    input_sample *sample = &task->sample;
    if (!task_is_live(task) && !job_needs(job, NEEDS_PLANS))
        return true;
    timeline_resume(worker->times);
    double began = worker->times ? worker->times->mark : 0;
    bool is_open = open_part(worker, sample, &sample->picture, error);
    task->read_seconds += worker->times ? worker->times->mark - began : 0;
    if (!is_open ||
        (job->source.complete && !job->source.complete(job->source.state, sample, error)))
        return task_fail(task, error);
    if (input_duplicate_of(sample->input)) {
        error_set(error, ROCCV_BAD_INPUT, "it is a duplicate of %s",
                  input_duplicate_of(sample->input));
        error->left_out = ROCCV_LEFT_OUT_DUPLICATE;
        return task_fail(task, error);
    }
    if (task->fault) {
        error_set(error, ROCCV_BAD_INPUT, "%s", task->fault);
        return task_fail(task, error);
    }
    if (!plan_pictures(worker, task, &sample->picture, error))
        return false;
    if (sample->picture.next)
        warn_of_unnamed_parts(sample);
    FOR_EACH_PART (part, sample)
        if (part->role == ROLE_BOXES)
            follow_boxes(job, task, part);
    FOR_EACH_PART (part, sample)
        if (part_is_image(part) && !part->is_first && task_is_live(task) &&
            !plan_follower(worker, task, part, error))
            return false;
    timeline_lap(worker->times, WORK_PLAN);
    return true;
}
