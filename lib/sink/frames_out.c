/* Images end to end in a pipe, in input order, as video tools read them. */
#include "lib/base/atomic_file.h"
#include "lib/sink/outputs.h"

typedef struct {
    const destination *plan;
    atomic_file file;
} frame_sink;

static bool store(void *state, sample_result *result, sink_worker *worker, roccv_error *error)
{
    const frame_sink *sink = state;
    byte_buffer *file = worker->scratch;
    FOR_EACH_IMAGE (part, result) {
        if (!output_encode(sink->plan, result, part, file, error) ||
            !(part->encoded = sample_copy(result->sample, file->data, file->size, error)))
            return result_fail(result, error);
        part->encoded_size = file->size;
        part->path = sink->plan->path;
    }
    timeline_lap(worker->times, WORK_ENCODE);
    return true;
}

static bool commit(void *state, sample_result *result, roccv_error *error)
{
    frame_sink *sink = state;
    FOR_EACH_IMAGE (part, result)
        if (result->state == RESULT_GOOD &&
            !((sink->file.is_open || atomic_open(&sink->file, sink->plan->path, error)) &&
              atomic_write(&sink->file, part->encoded, part->encoded_size, error)))
            return false;
    return true;
}

static bool finish(void *state, roccv_error *error)
{
    frame_sink *sink = state;
    return !sink->file.is_open || atomic_publish(&sink->file, error);
}

static void close_sink(void *state)
{
    atomic_discard(&((frame_sink *)state)->file);
}

bool frame_sink_open(sink_list *sinks, const destination *plan, roccv_error *error)
{
    static const sink_type type = {NEEDS_ENCODING, .store = store, .commit = commit,
                                   .finish = finish, .close = close_sink};
    frame_sink *sink = sinks_create(sinks, &type, sizeof *sink, error);
    if (sink)
        sink->plan = plan;
    return sink != NULL;
}
