#include "lib/engine/survey.h"

#include <stdlib.h>

#include "lib/analysis/duplicates.h"
#include "lib/base/error.h"
#include "lib/engine/trials.h"
#include "lib/engine/viewer.h"

enum { SAMPLES_AT_ONCE = 4096 };

static bool find_tiles(void *inputs, sample_trial *trial, roccv_error *error)
{
    trial->planning.stage_limit = pipeline_tiling_end(trial->planning.pipeline);
    if (!trial_plan(trial, 0, 0, error))
        return false;
    ((input_list *)inputs)->surveys.items[trial->sample.number].tiles = trial->plan.tiles;
    return true;
}

static bool count_tiles(void *context, input_sample *sample, roccv_error *error)
{
    (void)error;
    input_list *inputs = context;
    size_t more = sample->input.is_foreign ? 0 : (size_t)input_tiles(sample->input) - 1;
    inputs->most_tiles = imax(inputs->most_tiles, input_tiles(sample->input));
    FOR_EACH_PART (part, sample) {
        inputs->images += more * part_is_result(part);
        inputs->pictures += more * (part->role == ROLE_PICTURE);
    }
    return true;
}

bool survey_tiles(const engine_job *job, sample_source all, input_list *inputs, roccv_error *error)
{
    return !pipeline_tiling_end(job->planning.pipeline) ||
           (try_samples(job, all, 0, all.count, find_tiles, inputs, error) &&
            inputs_walk(inputs, count_tiles, inputs, error) &&
            ((int64_t)inputs->most_tiles * job->copies * job->views <= INT32_MAX ||
             FAIL(error, ROCCV_BAD_USAGE, "there are too many tiles for such a --repeat")));
}

/* An input that has a result, and so may be kept in place of another. */
typedef struct {
    size_t number;
    uint64_t pixels, bytes;
    table_key content;
} candidate;

typedef struct {
    input_list *inputs;
    roccv_pipeline *shrink;      /* to a print */
    ARRAY(candidate) candidates; /* by number at first; zeroed for the others */
    fingerprint *fingerprints;   /* of the samples that are being tried */
    byte_spool all_fingerprints;
} result_survey;

static bool take_fingerprint(result_survey *survey, sample_trial *trial, roccv_error *error)
{
    trial->planning.pipeline = survey->shrink;
    trial->planning.largest = NULL;
    const image_info *info = &trial->sample.picture.info;
    if (!plan_image(&trial->plan, &trial->planning, info->shape, info->orientation, 0, error))
        return false;
    image_view small = viewer_run(&trial->worker, &trial->plan, error);
    if (small.data)
        survey->fingerprints[trial->sample.number % SAMPLES_AT_ONCE] =
            fingerprint_of(&small, trial->plan.upright);
    return small.data != NULL;
}

static bool find_sizes(sample_trial *trial, input_survey *own, roccv_error *error)
{
    const engine_job *job = trial->worker.job;
    int copies = job->copies * input_tiles(trial->sample.input);
    bool has_any = false;
    own->sizes = allocate_zeroed((size_t)copies * (size_t)job->views * sizeof *own->sizes, error);
    for (int copy = 0; own->sizes && copy < copies; copy++) {
        result_size *sizes = own->sizes + copy * job->views;
        int view = 0;
        for (; view < job->views && trial_plan(trial, copy, view, error); view++)
            sizes[view] = (result_size){(uint16_t)trial->plan.result.width,
                                        (uint16_t)trial->plan.result.height};
        if (view < job->views && error->status != ROCCV_BAD_INPUT)
            return false;
        if (view < job->views) /* the views of a draw fail together */
            memset(sizes, 0, (size_t)view * sizeof *sizes);
        has_any |= view == job->views;
    }
    return has_any;
}

static bool survey_one(void *context, sample_trial *trial, roccv_error *error)
{
    result_survey *survey = context;
    const input_sample *sample = &trial->sample;
    const sample_part *picture = &sample->picture;
    input_survey *own = &survey->inputs->surveys.items[sample->number];
    if (!find_sizes(trial, own, error) ||
        (survey->shrink && !take_fingerprint(survey, trial, error)))
        return false;
    own->is_nameless = false;
    if (survey->inputs->options.dedupe)
        survey->candidates.items[sample->number] =
            (candidate){sample->number,
                        (uint64_t)picture->info.shape.width * (uint64_t)picture->info.shape.height,
                        picture->size, table_key_of(picture->bytes, picture->size, picture->page)};
    return true;
}

/* The one with the most pixels is kept; of those, the longest file; and of those, the first. */
static int compare_candidates(const void *left, const void *right)
{
    const candidate *a = left, *b = right;
    return a->pixels != b->pixels ? (a->pixels < b->pixels ? 1 : -1)
           : a->bytes != b->bytes ? (a->bytes < b->bytes ? 1 : -1)
                                  : (a->number > b->number) - (a->number < b->number);
}

static bool note_duplicate(input_list *inputs, size_t number, size_t original, roccv_error *error)
{
    input_sample kept = {0};
    bool is_noted = inputs_any_at(inputs, original, &kept, error) &&
                    ((inputs->surveys.items[number].duplicate_of = strdup(kept.input.name)) ||
                     FAIL_NO_MEMORY(error));
    sample_free(&kept);
    return is_noted;
}

static bool find_duplicates(result_survey *survey, roccv_error *error)
{
    hash_table by_content = {0}; /* one past the number of the one that is kept for it */
    duplicate_index near = {&survey->all_fingerprints};
    bool is_sound = true;
    qsort(survey->candidates.items, survey->candidates.count, sizeof(candidate),
          compare_candidates);
    FOR_EACH (own, &survey->candidates) {
        uint64_t known = 0;
        if (own->pixels == 0 ||
            !(is_sound = is_sound && table_get(&by_content, own->content, &known, error)))
            break;
        size_t original = known ? known - 1 : own->number;
        is_sound =
            (known || ((!survey->shrink || duplicates_find(&near, own->number, &original, error)) &&
                       table_swap(&by_content, own->content, original + 1, &known, error))) &&
            (original == own->number ||
             note_duplicate(survey->inputs, own->number, original, error));
    }
    table_free(&by_content);
    duplicates_free(&near);
    return is_sound;
}

static bool open_fingerprints(result_survey *survey, roccv_error *error)
{
    _Static_assert(FINGERPRINT_SIDE == 32, "the pipeline spells it out");
    return (survey->shrink =
                roccv_pipeline_parse("resize=32x32,filter=box|convert=u8|layout=hwc", error)) &&
           (survey->fingerprints =
                allocate_zeroed(SAMPLES_AT_ONCE * sizeof *survey->fingerprints, error));
}

bool survey_results(const engine_job *job, sample_source all, input_list *inputs,
                    roccv_error *error)
{
    roccv_dedupe dedupe = inputs->options.dedupe;
    result_survey survey = {inputs};
    FOR_EACH (own, &inputs->surveys)
        own->is_nameless = true;
    bool is_sound = (!dedupe || array_extend(&survey.candidates, all.count, error)) &&
                    (dedupe != ROCCV_DEDUPE_NEAR || open_fingerprints(&survey, error));
    for (size_t first = 0, count; is_sound && first < all.count; first += count) {
        count = all.count - first < SAMPLES_AT_ONCE ? all.count - first : SAMPLES_AT_ONCE;
        is_sound =
            try_samples(job, all, first, first + count, survey_one, &survey, error) &&
            (!survey.fingerprints || spool_append(&survey.all_fingerprints, survey.fingerprints,
                                                  count * sizeof *survey.fingerprints, error));
    }
    is_sound = is_sound && (survey.candidates.count == 0 || find_duplicates(&survey, error));
    roccv_pipeline_free(survey.shrink);
    array_free(&survey.candidates);
    free(survey.fingerprints);
    spool_free(&survey.all_fingerprints);
    return is_sound;
}
