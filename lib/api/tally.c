#include "lib/api/tally.h"

#include "lib/base/error.h"
#include "lib/base/shape.h"
#include "lib/base/statistics.h"
#include "lib/source/inputs.h"

static void count_strays(roccv_report *report, const input_sample *sample)
{
    const sample_part *part = sample_find(sample, ROLE_BOXES);
    const image_info *info = &sample->picture.info;
    if (part)
        boxes_count_strays(part->boxes.items, part->boxes.count,
                           part->boxes.orientation > 1
                               ? info->shape
                               : shape_upright(info->shape, info->orientation),
                           &report->boxes);
}

static void count_decode(job_tally *tally, const input_sample *sample)
{
    const part_decoding *decoding = &sample->picture.decoding;
    if (tally->last_decoded == sample->index + 1)
        return;
    tally->last_decoded = sample->index + 1;
    *(decoding->on_gpu && !decoding->was_refused ? &tally->report->decoded_on_gpu
                                                 : &tally->report->decoded_on_cpu) += 1;
    tally->report->kept_profiles += sample->picture.info.kept_profile;
}

static bool count_good(job_tally *tally, const sample_result *result, roccv_error *error)
{
    roccv_report *report = tally->report;
    count_decode(tally, result->sample);
    FOR_EACH_IMAGE (image, result)
        if (image->from->role == ROLE_PICTURE) {
            report->unlabelled += result->sample->input.label < 0;
            if (report->images++ == 0)
                report->shape = image->pixels.shape;
            report->mixed_shapes |= !shape_same(report->shape, image->pixels.shape);
        }
    if (result->view > 0 || ++tally->results % (size_t)tally->job->engine.batch != 0)
        return true;
    double seconds = roccv_clock() - tally->batch_began;
    tally->batch_began += seconds;
    return array_append(&tally->batch_seconds, error, seconds);
}

static roccv_annotations annotations_of(const sample_result *result)
{
    const result_part *mask = result_find(result, ROLE_MASK),
                      *boxes = result_find(result, ROLE_BOXES);
    return (roccv_annotations){mask ? mask->pixels : (image_view){0},
                               mask ? mask->from->mask.fill : 0, boxes ? boxes->boxes : NULL,
                               boxes ? boxes->box_count : 0};
}

static bool announce(const job_tally *tally, const sample_result *result, roccv_error *error)
{
    const roccv_observer *observer = tally->observer;
    const input_sample *sample = result->sample;
    const image_info *info = &sample->picture.info;
    char title[PATH_MAX];
    roccv_result told = {sample->index,
                         tally->input_count,
                         result->copy,
                         result->view,
                         sample->input.name,
                         input_title(sample->input, title),
                         info->warning,
                         result->left_out ? NULL : result->failure,
                         sample->input.kind == INPUT_FAULT,
                         .array = info->is_array ? info->stored : (image_shape){0},
                         .left_out = result->left_out ? result->failure : NULL};
    if (result->state == RESULT_GOOD)
        told.pixels = view_packed(observer->wants_pixels ? result->parts->pixels.data : NULL,
                                  result->parts->pixels.shape);
    if (told.pixels.data) {
        told.annotations = annotations_of(result);
        told.replay = (const char *)result->parts->plan.replay.data;
    }
    return observer->on_result(observer->context, &told) ||
           FAIL(error, ROCCV_BAD_INPUT, "stopped before the end");
}

static bool commit(void *state, sample_result *result, roccv_error *error)
{
    job_tally *tally = state;
    roccv_report *report = tally->report;
    const input_sample *sample = result->sample;
    if (result->copy + result->view == 0 && result->state != RESULT_FAILED &&
        sample->picture.info.format)
        count_strays(report, sample);
    if (result->state == RESULT_RESUMED ||
        (result->state == RESULT_GOOD && tally->job->resumes && !result->was_written)) {
        FOR_EACH_IMAGE (image, result)
            report->resumed += image->from->role == ROLE_PICTURE;
        return true;
    }
    report->lost_depth |= sample->picture.info.lost_depth;
    if (result->state == RESULT_FAILED) {
        size_t *last = result->left_out ? &tally->last_left_out : &tally->last_failed;
        *(result->left_out ? &report->left_out[result->left_out] : &report->failed) +=
            *last != sample->index + 1;
        *last = sample->index + 1;
        report->has_gaps |= sample->input.kind == INPUT_FAULT;
    }
    return (result->state == RESULT_FAILED || count_good(tally, result, error)) &&
           (!tally->observer->on_result || announce(tally, result, error));
}

void tally_begin(job_tally *tally, sink_list *sinks)
{
    static const sink_type counting = {.commit = commit},
                           showing = {NEEDS_PIXELS | NEEDS_PIXELS_LATER, .commit = commit};
    sinks_add(sinks, tally->observer->wants_pixels ? &showing : &counting, tally);
    tally->batch_began = roccv_clock();
}

void tally_end(job_tally *tally)
{
    /* A job smaller than a batch counts as one. */
    double only_batch = roccv_clock() - tally->batch_began;
    size_t full = tally->batch_seconds.count;
    double *batches = full ? tally->batch_seconds.items : &only_batch;
    tally->report->batch_p50_ms = 1e3 * percentile(batches, full ? full : 1, 0.5);
    tally->report->batch_p95_ms = 1e3 * percentile(batches, full ? full : 1, 0.95);
    array_free(&tally->batch_seconds);
}
