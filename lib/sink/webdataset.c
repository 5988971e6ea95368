#include "lib/sink/webdataset.h"

#include <strings.h>

#include "lib/base/tar.h"

/* Adds a member to the sample that `member` belongs to. */
static bool pack_beside(const char *member, const char *suffix, const byte_buffer *bytes,
                        stored_result *stored, roccv_error *error)
{
    const char *own = path_suffixes(member);
    char name[PATH_MAX];
    if (strcasecmp(own, suffix) == 0)
        return FAIL(error, ROCCV_BAD_INPUT, "its sample has another %s member; give --format", own);
    return path_print(name, error, "%.*s%s", (int)(own - member), member, suffix) &&
           tar_append(&stored->bytes, name, bytes, error);
}

bool webdataset_pack(const destination *plan, size_t input, const char *member,
                     byte_buffer *encoded, stored_result *stored, roccv_error *error)
{
    stored->bytes.size = 0;
    if (!tar_append(&stored->bytes, member, encoded, error))
        return false;
    stored->own_size = stored->bytes.size;

    input_entry entry = inputs_at(plan->inputs, input);
    bool needs_cls = plan->writes_cls;
    const char *suffix = entry.kind == INPUT_MEMBER ? "" : NULL;
    for (size_t cursor = 0; suffix;) {
        if (!inputs_load_companion(plan->inputs, entry, &cursor, &suffix, encoded, error) ||
            (suffix && !pack_beside(member, suffix, encoded, stored, error)))
            return false;
        needs_cls &= !suffix || strcasecmp(suffix, ".cls") != 0;
    }
    encoded->size = 0;
    return !needs_cls || (buffer_print(encoded, error, "%d", (int)entry.label) &&
                          pack_beside(member, ".cls", encoded, stored, error));
}

/* One of a series is written even if it is empty, so that a reader's range of names has no gap. */
bool webdataset_publish(tar_writer *writer, roccv_error *error)
{
    static const char end_mark[TAR_END_BYTES];
    if (!writer->file.is_open || (!writer->last_member[0] && writer->plan->tar_size == 0))
        return true;
    return atomic_write(&writer->file, end_mark, sizeof end_mark, error) &&
           atomic_publish(&writer->file, error);
}

bool webdataset_reach(tar_writer *writer, size_t input, roccv_error *error)
{
    input_entry entry = inputs_at(writer->plan->inputs, input);
    uint32_t number = destination_tar_number(writer->plan, entry);
    if (writer->file.is_open && number == writer->number)
        return true;
    char path[PATH_MAX];
    if (!webdataset_publish(writer, error) || !destination_tar(writer->plan, entry, path, error))
        return blame_the_command(error);
    writer->number = number;
    writer->last_member[0] = '\0';
    return entry.state != INPUT_TO_DO || atomic_open(&writer->file, path, error) ||
           blame_the_command(error);
}

/* A sample with several pictures gets its other members once. */
bool webdataset_append(tar_writer *writer, const char *member, const stored_result *stored,
                       roccv_error *error)
{
    bool continues = writer->last_member[0] && path_same_key(member, writer->last_member);
    return path_print(writer->last_member, error, "%s", member) &&
           atomic_write(&writer->file, stored->bytes.data,
                        continues ? stored->own_size : stored->bytes.size, error);
}
