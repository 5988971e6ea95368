/* Pictures or masks as files of their own. */
#include <unistd.h>

#include "lib/base/atomic_file.h"
#include "lib/sink/outputs.h"

typedef struct {
    const destination *plan;
    part_role role;
} folder_sink;

static const char *path_for(const folder_sink *sink, sample_result *result, roccv_error *error)
{
    char path[PATH_MAX];
    return destination_of(sink->plan, sink->role, result->sample->input, result->copy, path, error)
               ? sample_copy_text(result->sample, path, error)
               : NULL;
}

/* A picture that an earlier run left stays, unless it is not what the manifest is about to say. */
static bool write_part(const folder_sink *sink, const sample_result *result, result_part *part,
                       const char *path, byte_buffer *file, roccv_error *error)
{
    bool is_there = sink->role == ROLE_PICTURE && result->sample->input.state == INPUT_STORED;
    content_hash stored;
    if (is_there && !part->hash.hex[0])
        return true;
    return output_encode(sink->plan, result, part, file, error) &&
           ((is_there && hash_file(path, &stored, &(roccv_error){0}) &&
             strcmp(stored.hex, part->written.hex) == 0) ||
            atomic_save(path, file->data, file->size, error));
}

static bool store(void *state, sample_result *result, sink_worker *worker, roccv_error *error)
{
    const folder_sink *sink = state;
    result_part *part = result_find(result, sink->role);
    const char *path = path_for(sink, result, error);
    if (!path || !write_part(sink, result, part, path, worker->scratch, error))
        return result_fail(result, error);
    part->path = path;
    timeline_lap(worker->times, sink->role == ROLE_MASK ? WORK_MASK : WORK_ENCODE);
    return true;
}

static bool commit(void *state, sample_result *result, roccv_error *error)
{
    const folder_sink *sink = state;
    return result->state != RESULT_RESUMED || sink->role != ROLE_PICTURE ||
           (result->parts->path = path_for(sink, result, error));
}

static void retract(void *state, const sample_result *result)
{
    const folder_sink *sink = state;
    const result_part *part = result_find(result, sink->role);
    if (part && part->path)
        unlink(part->path);
}

bool folder_sink_open(sink_list *sinks, const destination *plan, part_role role, roccv_error *error)
{
    static const sink_type type = {NEEDS_PIXELS, .store = store, .commit = commit,
                                   .retract = retract};
    folder_sink *sink = sinks_create(sinks, &type, sizeof *sink, error);
    if (sink)
        *sink = (folder_sink){plan, role};
    return sink != NULL;
}
