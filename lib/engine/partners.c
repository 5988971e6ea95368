#include "lib/engine/partners.h"

#include <stdlib.h>
#include <unistd.h>

#include "kernels/random.h"
#include "lib/engine/colors.h"
#include "lib/pipeline/file_arg.h"

/* Inputs that cannot be opened are passed over, this many times. */
enum { MOST_ATTEMPTS = 64 };

static bool is_named_by(const file_arg *file, input_entry input)
{
    if (!*file->resolved)
        return strcmp(file->path + strlen(INPUT_PREFIX), input.name) == 0;
    return input.kind == INPUT_FILE && strcmp(path_base(input.path), path_base(file->path)) == 0 &&
           roccv_is_same_file(input.path, file->path);
}

static bool find_named(const sample_source *all, struct named_partner *named, roccv_error *error)
{
    input_sample sample = {0};
    bool goes_on = true;
    for (size_t i = 0; goes_on && i < all->count && named->number == SIZE_MAX;
         i++, sample_clear(&sample))
        if ((goes_on = all->at(all->state, i, &sample, error)) &&
            is_named_by(named->file, sample.input))
            named->number = i;
    sample_free(&sample);
    return goes_on &&
           (named->number != SIZE_MAX ||
            (*named->file->resolved && access(named->file->path, F_OK) == 0) ||
            FAIL(error, ROCCV_BAD_USAGE, "the partner %s is no file, and no input of this job",
                 named->file->path));
}

bool partners_find_named(engine_job *job, roccv_error *error)
{
    struct named_partner *named = job->named_partners;
    FOR_EACH (stage, &job->planning.pipeline->stages)
        for (const stage_arg *arg = stage->args; arg < stage->args + MAX_STAGE_ARGS; arg++) {
            if (!arg->file || !arg->file->is_input)
                continue;
            if (named == job->named_partners + MOST_NAMED_PARTNERS)
                return FAIL(error, ROCCV_BAD_USAGE, "a pipeline can name at most %d partners",
                            MOST_NAMED_PARTNERS);
            *named = (struct named_partner){arg->file, SIZE_MAX};
            if (!find_named(&job->all, named++, error))
                return false;
        }
    return true;
}

static bool begin_named(const engine_job *job, const file_arg *file, input_sample *partner,
                        roccv_error *error)
{
    const struct named_partner *named = job->named_partners;
    while (named->file != file)
        named++;
    if (named->number != SIZE_MAX)
        return job->all.at(job->all.state, named->number, partner, error);
    sample_begin(partner, (input_entry){INPUT_FILE, file->path, path_base(file->path), .label = -1},
                 SIZE_MAX, (part_origin){FROM_FILE, .path = file->path});
    return true;
}

/* The first samples have too few before them, and draw from those that follow too. */
static bool begin_drawn(const sample_source *source, const input_sample *sample, size_t window,
                        uint64_t bits, input_sample *partner, roccv_error *error)
{
    size_t others = (source->at_turn ? source->turns : source->count) - 1, turn = 0;
    window = window < others ? window : others;
    if (window > 0) {
        turn = (sample->turn > window ? sample->turn - window : 0) +
               (size_t)random_below(bits, (int)window);
        turn += turn >= sample->turn;
    }
    return source->at_turn ? source->at_turn(source->state, sample, turn, partner, error)
                           : source->at(source->state, turn, partner, error);
}

/* Its bytes must outlast the reader, which goes on to the next partner. */
static bool hold_bytes(input_sample *sample, roccv_error *error)
{
    part_origin *origin = &sample->picture.origin;
    byte_buffer bytes = {0};
    if (origin->bytes || origin->kind == FROM_PIXELS)
        return true;
    bool is_loaded = origin_load(origin, &bytes, error);
    origin->bytes = bytes.data;
    origin->size = bytes.size;
    return sample_hold(sample, (sample_holding){bytes.data, free}, bytes.size, error) && is_loaded;
}

static void keep_only_labels(input_sample *sample)
{
    FOR_EACH_PART (part, sample)
        while (part->next && part->next->name)
            part->next = part->next->next;
}

static void want_whole(sample_part *part)
{
    part->decoding.wanted = part->decoding.covered = shape_rect(part->info.shape);
}

static bool open_partner(task_worker *worker, const plan_options *options, partner_sample *partner,
                         roccv_error *error)
{
    const engine_job *job = worker->job;
    const sample_source *source = &job->source;
    input_sample *sample = &partner->sample;
    sample_part *picture = &sample->picture;
    image_reader *reader = &worker->partner_reader;
    plan_options own = {options->pipeline, .sample = sample};
    color_request colors = {&picture->info, &job->decode,
                            sinks_codec_for(&job->sinks, options->sample->input)};
    if ((source->find_parts && !source->find_parts(source->state, sample, error)) ||
        !hold_bytes(sample, error) || !reader_open(reader, &job->decode, sample, picture, error) ||
        !colors_settle(&colors, &own, error) ||
        !task_find_layout(job, reader, sample, picture, error) ||
        (source->complete && !source->complete(source->state, sample, error)))
        return false;
    partner->to_srgb = own.to_srgb;
    picture->is_partner = true;
    keep_only_labels(sample);
    FOR_EACH_PART (part, sample) {
        if (part->role == ROLE_MASK && !reader_open(reader, &job->decode, sample, part, error))
            return false;
        want_whole(part);
    }
    return true;
}

static void release_partner(void *partner)
{
    sample_free(&((partner_sample *)partner)->sample);
    free(partner);
}

/* Returns it; or frees it, and returns NULL or the same one that the sample has already. */
static const partner_sample *adopt(task_worker *worker, const plan_options *options,
                                   partner_sample *partner, roccv_error *error)
{
    input_sample *last = options->sample, *own = &partner->sample;
    for (; last->next_partner; last = last->next_partner)
        if (last->next_partner->number == own->number && own->number != SIZE_MAX) {
            release_partner(partner);
            return (const partner_sample *)last->next_partner;
        }
    bool is_open = open_partner(worker, options, partner, error);
    decoder_close(&worker->partner_reader.decoder);
    if (!is_open) {
        error_prefix(error, "its partner %s", own->input.name);
        release_partner(partner);
        return NULL;
    }
    if (!sample_hold(options->sample, (sample_holding){partner, release_partner}, own->held_bytes,
                     error))
        return NULL;
    last->next_partner = own;
    return partner;
}

static const partner_sample *try_partner(task_worker *worker, const plan_options *options,
                                         partner_request request, roccv_error *error)
{
    const engine_job *job = worker->job;
    partner_sample *partner = allocate_zeroed(sizeof *partner, error);
    if (partner &&
        (request.named ? begin_named(job, request.named, &partner->sample, error)
                       : begin_drawn(&job->source, options->sample, (size_t)request.window,
                                     request.key, &partner->sample, error)))
        return adopt(worker, options, partner, error);
    if (partner)
        release_partner(partner);
    return NULL;
}

static bool are_alike(const input_sample *one, const input_sample *other)
{
    image_shape a = one->picture.info.shape, b = other->picture.info.shape;
    return a.channels == b.channels && a.type == b.type;
}

static const partner_sample *find(void *worker, const plan_options *options,
                                  partner_request request, roccv_error *error)
{
    FOR_EACH_PART (part, options->sample)
        if (part_is_result(part) && !part->is_first) {
            error_set(error, ROCCV_BAD_INPUT, "only --masks and --boxes can follow, and not its %s",
                      path_base(part->name));
            return NULL;
        }
    for (int attempt = 1;; attempt++, request.key = random_bits(request.key, 0)) {
        const partner_sample *partner = try_partner(worker, options, request, error);
        bool is_passed_over = partner ? !are_alike(&partner->sample, options->sample)
                                      : error->status == ROCCV_BAD_INPUT;
        if (!is_passed_over || request.named || attempt == MOST_ATTEMPTS)
            return partner;
    }
}

partner_finder partners_finder(task_worker *worker)
{
    return (partner_finder){find, worker};
}
