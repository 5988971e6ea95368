/* Results as WebDataset tars. Workers pack samples; whoever commits only appends their bytes.
 *
 * A run that resumes takes the samples that are still good from the earlier tar. It writes nothing
 * while its tar agrees with that one, and so leaves a finished tar as it is. */
#include <fcntl.h>
#include <strings.h>
#include <unistd.h>

#include "lib/base/atomic_file.h"
#include "lib/base/load.h"
#include "lib/base/tar.h"
#include "lib/sink/outputs.h"

enum { PIECE_BYTES = 64 << 10 };

typedef struct {
    const destination *plan;
    output_ledger *ledger; /* NULL for a pipe */
    bool has_failures;

    /* Of the tar that the commits have come to. */
    char path[PATH_MAX]; /* empty before the first */
    uint64_t number, size;
    atomic_file file;
    int earlier; /* open for as long as it has the same bytes so far; or -1 */
} tar_sink;

/* A result's members, as they lie in a tar. */
typedef struct {
    byte_buffer bytes;
    uint64_t hash;
    uint64_t was_at; /* in the earlier tar; or UINT64_MAX */
} packed_sample;

static bool name_members(const tar_sink *sink, sample_result *result, roccv_error *error)
{
    char name[PATH_MAX];
    FOR_EACH_IMAGE (part, result)
        if (!destination_of(sink->plan, result->sample, part->from, number_of(result), name,
                            error) ||
            !(part->member = sample_copy_text(result->sample, name, error)))
            return false;
    return true;
}

/* Of an image that comes before `end`. */
static bool check_is_new(const sample_result *result, const result_part *end, const char *name,
                         roccv_error *error)
{
    FOR_EACH_IMAGE (part, result)
        if (part < end && strcasecmp(part->member, name) == 0)
            return FAIL(error, ROCCV_BAD_INPUT, "its sample has another %s member; give --format",
                        path_suffixes(name));
    return true;
}

static bool pack_image(const destination *plan, sample_result *result, result_part *part,
                       byte_buffer *packed, byte_buffer *file, roccv_error *error)
{
    return check_is_new(result, part, part->member, error) &&
           output_encode(plan, result, part, file, error) &&
           tar_append(packed, part->member, file, error);
}

static bool pack_companions(const destination *plan, sample_result *result, byte_buffer *packed,
                            byte_buffer *file, roccv_error *error)
{
    const input_sample *sample = result->sample;
    const char *first = result->parts->member;
    char name[PATH_MAX];
    bool needs_cls = plan->writes_cls;
    FOR_EACH_PART (part, sample) {
        if (part->role != ROLE_CARRIED)
            continue;
        if (!destination_of(plan, sample, part, number_of(result), name, error) ||
            !check_is_new(result, result->parts + result->part_count, name, error) ||
            !output_load_carried(part, file, &result->carried, error) ||
            !tar_append(packed, name, file, error))
            return false;
        needs_cls &= strcasecmp(part_suffix(sample, part), ".cls") != 0;
    }
    file->size = 0;
    return !needs_cls ||
           (buffer_print(file, error, "%d", (int)sample->input.label) &&
            path_print(name, error, "%.*s.cls", (int)(path_suffixes(first) - first), first) &&
            tar_append(packed, name, file, error));
}

/* The first picture, then what is carried along, then the other images. Views share what is
 * carried. */
static bool pack(const destination *plan, sample_result *result, byte_buffer *packed,
                 byte_buffer *file, roccv_error *error)
{
    if (!pack_image(plan, result, result->parts, packed, file, error))
        return false;
    size_t own_size = packed->size;
    if (result->view == 0 && !pack_companions(plan, result, packed, file, error))
        return false;
    if (result->parts->hash.hex[0] && packed->size > own_size)
        result->companions = hash_bytes(packed->data + own_size, packed->size - own_size);
    FOR_EACH_IMAGE (part, result)
        if (part != result->parts && !pack_image(plan, result, part, packed, file, error))
            return false;
    return true;
}

/* The sample takes over the bytes, even if this fails. */
static bool hand_over(sample_result *result, packed_sample packed, roccv_error *error)
{
    packed.hash = ledger_hash(hash_bytes(packed.bytes.data, packed.bytes.size));
    return sample_hold(result->sample, (sample_holding){packed.bytes.data, free}, packed.bytes.size,
                       error) &&
           (result->ticket = sample_copy(result->sample, &packed, sizeof packed, error));
}

static bool store(void *state, sample_result *result, sink_worker *worker, roccv_error *error)
{
    const tar_sink *sink = state;
    packed_sample packed = {.was_at = UINT64_MAX};
    bool is_packed = name_members(sink, result, error) &&
                     pack(sink->plan, result, &packed.bytes, worker->scratch, error);
    timeline_lap(worker->times, WORK_ENCODE);
    return (hand_over(result, packed, error) && is_packed) || result_fail(result, error);
}

static bool recall(void *state, sample_result *result)
{
    const tar_sink *sink = state;
    const input_sample *sample = result->sample;
    char path[PATH_MAX];
    roccv_error ignored;
    if (!name_members(sink, result, &ignored) ||
        !destination_tar(sink->plan, destination_tar_number(sink->plan, sample->input), path,
                         &ignored))
        return false;
    FOR_EACH_IMAGE (part, result)
        if (!(part->path = sample_copy_text(result->sample, path, &ignored)))
            return false;
    table_key name = ledger_name(sink->ledger, path, result->parts->member);
    ledger_entry entry;
    for (uint64_t cursor = 0;
         ledger_recall(sink->ledger, name, sample->identity, &cursor, &entry);) {
        packed_sample packed = {.was_at = entry.offset};
        bool is_read = load_range(path, entry.offset, entry.size, &packed.bytes, &ignored);
        if (hand_over(result, packed, &ignored) && is_read &&
            ((const packed_sample *)result->ticket)->hash == entry.hash)
            return true;
    }
    return false;
}

static bool earlier_has(const tar_sink *sink, const uint8_t *bytes, size_t size)
{
    uint8_t piece[PIECE_BYTES];
    for (size_t done = 0, length; done < size; done += length) {
        length = size - done < sizeof piece ? size - done : sizeof piece;
        if (!read_all_at(sink->earlier, sink->size + done, piece, length) ||
            memcmp(piece, bytes + done, length) != 0)
            return false;
    }
    return true;
}

static void close_earlier(tar_sink *sink)
{
    if (sink->earlier >= 0)
        close(sink->earlier);
    sink->earlier = -1;
}

/* Begins the file, with all that the earlier one has been found to have. */
static bool begin_file(tar_sink *sink, roccv_error *error)
{
    uint8_t piece[PIECE_BYTES];
    if (!atomic_open(&sink->file, sink->path, error))
        return blame_the_command(error);
    for (uint64_t done = 0, length; done < sink->size; done += length) {
        length = sink->size - done < sizeof piece ? sink->size - done : sizeof piece;
        if (!read_all_at(sink->earlier, done, piece, length))
            return FAIL(error, ROCCV_MACHINE_FAILED, "cannot read %s again", sink->path);
        if (!atomic_write(&sink->file, piece, length, error))
            return false;
    }
    close_earlier(sink);
    return true;
}

static bool append(tar_sink *sink, const packed_sample *packed, roccv_error *error)
{
    const byte_buffer *bytes = &packed->bytes;
    bool is_there = sink->earlier >= 0 &&
                    (packed->was_at == sink->size || earlier_has(sink, bytes->data, bytes->size));
    if (!is_there && !((sink->file.is_open || begin_file(sink, error)) &&
                       atomic_write(&sink->file, bytes->data, bytes->size, error)))
        return false;
    sink->size += bytes->size;
    return true;
}

static bool end_tar(tar_sink *sink, roccv_error *error)
{
    static uint8_t end_mark[TAR_END_BYTES];
    if (!append(sink, &(packed_sample){{end_mark, sizeof end_mark}, .was_at = UINT64_MAX}, error) ||
        (!sink->file.is_open && lseek(sink->earlier, 0, SEEK_END) != (off_t)sink->size &&
         !begin_file(sink, error)) ||
        (sink->file.is_open && !atomic_publish(&sink->file, error)))
        return false;
    close_earlier(sink);
    return !sink->ledger || ledger_add(sink->ledger,
                                       (ledger_entry){ledger_name(sink->ledger, sink->path, NULL),
                                                      .size = sink->size},
                                       error);
}

/* One of a series is written even if it is empty, so that a reader's range of names has no gap. */
static bool finish(void *state, roccv_error *error)
{
    tar_sink *sink = state;
    if (sink->plan->tar_size ? *sink->path : sink->size > 0)
        return end_tar(sink, error);
    return sink->plan->tar_size || output_leave_empty(sink->plan->path, sink->has_failures, error);
}

/* Moves on to the input's tar, ending the one before. */
static bool reach(tar_sink *sink, input_entry input, roccv_error *error)
{
    uint64_t number = destination_tar_number(sink->plan, input);
    if (*sink->path && number == sink->number)
        return true;
    if ((*sink->path && !end_tar(sink, error)) ||
        !destination_tar(sink->plan, number, sink->path, error))
        return blame_the_command(error);
    sink->number = number;
    sink->size = 0;
    if (!sink->plan->resumes)
        return true;
    atomic_clear(sink->path);
    sink->earlier = open(sink->path, O_RDONLY | O_CLOEXEC);
    return true;
}

/* A gap in the inputs moves all that follows it. One that is new may be a passing fault, which must
 * not undo the tars that are finished. */
static bool check_gap(const tar_sink *sink, input_entry input, const char *cause,
                      roccv_error *error)
{
    char path[PATH_MAX];
    ledger_entry gap = {table_key_of_text(input.name, input.place), .offset = LEDGER_PASSING},
                 known;
    if (sink->plan->resumes && !ledger_recall(sink->ledger, gap.name, 0, &(uint64_t){0}, &known) &&
        destination_tar(sink->plan, destination_tar_number(sink->plan, input), path, error) &&
        access(path, F_OK) == 0)
        return FAIL(error, ROCCV_BAD_INPUT,
                    "%s: %s; going on would move the samples of finished "
                    "tars; try again, or run without --resume",
                    input_title(input, path), cause);
    return ledger_add(sink->ledger, gap, error);
}

static bool commit(void *state, sample_result *result, roccv_error *error)
{
    tar_sink *sink = state;
    const input_entry *input = &result->sample->input;
    const packed_sample *packed = result->ticket;
    sink->has_failures |= result->state == RESULT_FAILED && !result->left_out;
    if (input->kind == INPUT_FAULT && sink->ledger &&
        !check_gap(sink, *input, result->failure, error))
        return false;
    if (destination_is_others(sink->plan, *input))
        return true;
    if (!reach(sink, *input, error))
        return false;
    if (result->state == RESULT_FAILED)
        return true;
    uint64_t offset = sink->size;
    FOR_EACH_IMAGE (part, result)
        part->path = sink->path;
    if (!append(sink, packed, error))
        return false;
    result->was_written |= sink->file.is_open;
    return !sink->ledger ||
           ledger_add(sink->ledger,
                      (ledger_entry){ledger_name(sink->ledger, sink->path, result->parts->member),
                                     result->sample->identity, offset, packed->bytes.size,
                                     packed->hash},
                      error);
}

static void close_sink(void *state)
{
    tar_sink *sink = state;
    atomic_discard(&sink->file);
    close_earlier(sink);
}

bool tar_sink_open(sink_list *sinks, destination *plan, roccv_error *error)
{
    static const sink_type type = {NEEDS_ENCODING,   .recall = recall, .store = store,
                                   .commit = commit, .finish = finish, .close = close_sink};
    tar_sink *sink = sinks_create(sinks, &type, sizeof *sink, error);
    if (sink)
        *sink = (tar_sink){plan, destination_ledger(plan, false), .earlier = -1};
    return sink != NULL;
}
