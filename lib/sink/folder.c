/* Images and sidecars as files of their own. */
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/atomic_file.h"
#include "lib/sink/outputs.h"

typedef struct {
    const destination *plan;
    bool takes_masks;      /* of --masks, and nothing else */
    output_ledger *ledger; /* or NULL */
} folder_sink;

static written_file *add_file(const folder_sink *sink, sample_result *result,
                              const sample_part *part, roccv_error *error)
{
    char path[PATH_MAX];
    written_file *file =
        destination_of(sink->plan, result->sample, sink->takes_masks ? NULL : part,
                       number_of(result), path, error)
            ? sample_copy(result->sample, &(written_file){result->files, part}, sizeof *file, error)
            : NULL;
    if (!file || !(file->path = sample_copy_text(result->sample, path, error)))
        return NULL;
    return result->files = file;
}

static bool takes(const folder_sink *sink, const sample_part *part)
{
    return sink->takes_masks ? part->role == ROLE_MASK && !part->name : destination_takes(part);
}

static bool has_bytes(const char *path, uint64_t size, uint64_t hash)
{
    content_hash stored;
    return hash_range(path, 0, size + 1, &stored, &(roccv_error){0}) && ledger_hash(stored) == hash;
}

static bool has_file(const folder_sink *sink, const sample_result *result, const char *path)
{
    ledger_entry entry;
    table_key name = ledger_name(sink->ledger, path, NULL);
    for (uint64_t cursor = 0;
         ledger_recall(sink->ledger, name, result->sample->identity, &cursor, &entry);)
        if (has_bytes(path, entry.size, entry.hash))
            return true;
    return false;
}

static bool recall(void *state, sample_result *result)
{
    const folder_sink *sink = state;
    FOR_EACH_PART (part, result->sample) {
        if (!takes(sink, part))
            continue;
        const written_file *file = add_file(sink, result, part, &(roccv_error){0});
        if (!file || !sink->ledger || !has_file(sink, result, file->path))
            return false;
        if (part_is_image(part))
            result_of(result, part)->path = file->path;
    }
    return true;
}

/* A run that resumes keeps a file that has the very bytes. */
static bool write_part(const folder_sink *sink, sample_result *result, const sample_part *from,
                       byte_buffer *bytes, roccv_error *error)
{
    result_part *part = result_of(result, from);
    if (!(part ? output_encode(sink->plan, result, part, bytes, error)
               : output_load_carried(from, bytes, &result->carried, error)))
        return false;
    written_file *file = add_file(sink, result, from, error);
    if (!file)
        return false;
    file->hash = part ? part->written : hash_bytes(bytes->data, bytes->size);
    file->size = bytes->size;
    if (sink->plan->resumes && has_bytes(file->path, file->size, ledger_hash(file->hash)))
        atomic_clear(file->path);
    else if (!(file->is_new = result->was_written =
                   atomic_save(file->path, bytes->data, bytes->size, error)))
        return false;
    if (part)
        part->path = file->path;
    return true;
}

/* Only what the ledger has, and never what a record with no ledger merely stands for. */
static void remove_stale(const folder_sink *sink, const sample_result *result,
                         const sample_part *part)
{
    char path[PATH_MAX];
    struct stat status;
    if (sink->ledger && !sink->ledger->claims_all && sink->plan->resumes &&
        destination_of(sink->plan, result->sample, sink->takes_masks ? NULL : part,
                       number_of(result), path, &(roccv_error){0}) &&
        stat(path, &status) == 0 && status.st_size > 0 &&
        ledger_has_file(sink->ledger, path, (uint64_t)status.st_size))
        unlink(path);
}

static void remove_stale_sidecars(const folder_sink *sink, const sample_result *result)
{
    const input_sample *sample = result->sample;
    FOR_EACH (rule, &sink->plan->inputs->rules.all) {
        char name[PATH_MAX];
        if (rule->role == ROLE_CARRIED && !sink->takes_masks && sample->input.key_length > 0 &&
            !part_rule_is_met(rule, sample) &&
            path_print(name, &(roccv_error){0}, "%.*s%s", sample->input.key_length,
                       sample->input.name, rule->suffix))
            remove_stale(sink, result, &(sample_part){.role = ROLE_CARRIED, .name = name});
    }
}

static bool store(void *state, sample_result *result, sink_worker *worker, roccv_error *error)
{
    const folder_sink *sink = state;
    FOR_EACH_PART (part, result->sample)
        if (takes(sink, part) && !write_part(sink, result, part, worker->scratch, error))
            return result_fail(result, error);
    remove_stale_sidecars(sink, result);
    timeline_lap(worker->times, sink->takes_masks ? WORK_MASK : WORK_ENCODE);
    return true;
}

static bool commit(void *state, sample_result *result, roccv_error *error)
{
    const folder_sink *sink = state;
    for (const written_file *file = result->files; file; file = file->next)
        if (sink->ledger && result->state == RESULT_GOOD && takes(sink, file->from) &&
            !ledger_add(sink->ledger,
                        (ledger_entry){ledger_name(sink->ledger, file->path, NULL),
                                       result->sample->identity, 0, file->size,
                                       ledger_hash(file->hash)},
                        error))
            return false;
    return true;
}

/* An earlier result goes too if its input has been read and is bad, but not if it is out of reach.
 */
static void retract(void *state, const sample_result *result)
{
    for (const written_file *file = result->files; file; file = file->next)
        if (file->is_new && takes(state, file->from))
            unlink(file->path);
    FOR_EACH_PART (part, result->sample)
        if (result->sample->picture.size > 0 && takes(state, part))
            remove_stale(state, result, part);
}

bool folder_sink_open(sink_list *sinks, destination *plan, bool takes_masks, roccv_error *error)
{
    static const sink_type type = {NEEDS_ENCODING, .recall = recall, .store = store,
                                   .commit = commit, .retract = retract};
    folder_sink *sink = sinks_create(sinks, &type, sizeof *sink, error);
    if (sink)
        *sink = (folder_sink){plan, takes_masks, destination_ledger(plan, takes_masks)};
    return sink != NULL;
}
