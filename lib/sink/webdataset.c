/* Results as WebDataset tars. Workers pack samples; whoever commits only appends their bytes. */
#include <strings.h>

#include "lib/base/atomic_file.h"
#include "lib/base/tar.h"
#include "lib/sink/outputs.h"
#include "lib/source/reader.h"

typedef struct {
    const destination *plan;
    atomic_file file;
    char path[PATH_MAX];        /* of the tar that the commits have come to */
    uint32_t number;            /* of it */
    char last_member[PATH_MAX]; /* of its last result; empty if it has none */
} tar_sink;

/* A result's members, as they lie in a tar. */
typedef struct {
    byte_buffer bytes;
    size_t own_size; /* of its own, which comes before those that its sample shares */
} packed_sample;

/* Adds a member to the sample that `member` belongs to. */
static bool pack_beside(const char *member, const char *suffix, const byte_buffer *bytes,
                        packed_sample *packed, roccv_error *error)
{
    const char *own = path_suffixes(member);
    char name[PATH_MAX];
    if (strcasecmp(own, suffix) == 0)
        return FAIL(error, ROCCV_BAD_INPUT, "its sample has another %s member; give --format", own);
    return path_print(name, error, "%.*s%s", (int)(own - member), member, suffix) &&
           tar_append(&packed->bytes, name, bytes, error);
}

static bool pack(const destination *plan, sample_result *result, packed_sample *packed,
                 byte_buffer *file, roccv_error *error)
{
    const char *member = result->parts->member;
    if (!output_encode(plan, result, result->parts, file, error) ||
        !tar_append(&packed->bytes, member, file, error))
        return false;
    packed->own_size = packed->bytes.size;

    bool needs_cls = plan->writes_cls;
    FOR_EACH_PART (part, result->sample) {
        if (part->role != ROLE_CARRIED)
            continue;
        if (!origin_load(&part->origin, file, error) ||
            !pack_beside(member, part->suffix, file, packed, error))
            return false;
        needs_cls &= strcasecmp(part->suffix, ".cls") != 0;
    }
    file->size = 0;
    return !needs_cls || (buffer_print(file, error, "%d", (int)result->sample->input.label) &&
                          pack_beside(member, ".cls", file, packed, error));
}

static bool name_member(const tar_sink *sink, sample_result *result, roccv_error *error)
{
    char name[PATH_MAX];
    return destination_of(sink->plan, ROLE_PICTURE, result->sample->input, result->copy, name,
                          error) &&
           (result->parts->member = sample_copy_text(result->sample, name, error));
}

static bool store(void *state, sample_result *result, sink_worker *worker, roccv_error *error)
{
    const tar_sink *sink = state;
    input_sample *sample = result->sample;
    packed_sample packed = {0};
    bool is_packed = name_member(sink, result, error) &&
                     pack(sink->plan, result, &packed, worker->scratch, error);
    const byte_buffer *bytes = &packed.bytes;
    if (!sample_hold(sample, (sample_holding){bytes->data, free}, bytes->size, error) ||
        !is_packed || !(result->ticket = sample_copy(sample, &packed, sizeof packed, error)))
        return result_fail(result, error);
    if (result->parts->written.hex[0] && bytes->size > packed.own_size)
        result->companions =
            hash_bytes(bytes->data + packed.own_size, bytes->size - packed.own_size);
    timeline_lap(worker->times, WORK_ENCODE);
    if (sample->input.state != INPUT_LEFT_OUT)
        return true;
    error_set(error, ROCCV_BAD_INPUT,
              "it failed when its tar was made, but no longer does; remove that tar and resume");
    return result_fail(result, error);
}

/* One of a series is written even if it is empty, so that a reader's range of names has no gap. */
static bool finish(void *state, roccv_error *error)
{
    static const char end_mark[TAR_END_BYTES];
    tar_sink *sink = state;
    if (!sink->file.is_open || (!sink->last_member[0] && sink->plan->tar_size == 0))
        return true;
    return atomic_write(&sink->file, end_mark, sizeof end_mark, error) &&
           atomic_publish(&sink->file, error);
}

/* Moves on to the input's tar, finishing the one before. */
static bool reach(tar_sink *sink, input_entry input, roccv_error *error)
{
    uint32_t number = destination_tar_number(sink->plan, input);
    if (sink->file.is_open && number == sink->number)
        return true;
    if (!finish(sink, error) || !destination_tar(sink->plan, input, sink->path, error))
        return false;
    sink->number = number;
    sink->last_member[0] = '\0';
    return input.state != INPUT_TO_DO || atomic_open(&sink->file, sink->path, error);
}

static bool commit(void *state, sample_result *result, roccv_error *error)
{
    tar_sink *sink = state;
    result_part *picture = result->parts;
    const packed_sample *packed = result->ticket;
    if (!reach(sink, result->sample->input, error))
        return blame_the_command(error);
    picture->path = sink->path;
    if (result->state == RESULT_RESUMED)
        return name_member(sink, result, error);
    if (result->state == RESULT_FAILED || result->sample->input.state != INPUT_TO_DO)
        return true;
    /* A sample with several pictures gets its other members once. */
    bool continues = sink->last_member[0] && path_same_key(picture->member, sink->last_member);
    return path_print(sink->last_member, error, "%s", picture->member) &&
           atomic_write(&sink->file, packed->bytes.data,
                        continues ? packed->own_size : packed->bytes.size, error);
}

static void close_sink(void *state)
{
    tar_sink *sink = state;
    atomic_discard(&sink->file);
}

bool tar_sink_open(sink_list *sinks, const destination *plan, roccv_error *error)
{
    static const sink_type type = {NEEDS_PIXELS, .store = store, .commit = commit, .finish = finish,
                                   .close = close_sink};
    tar_sink *sink = sinks_create(sinks, &type, sizeof *sink, error);
    if (sink)
        sink->plan = plan;
    return sink != NULL;
}
