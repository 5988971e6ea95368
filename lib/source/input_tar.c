/* Tars as inputs. Their headers are read once, and workers then read members as they would files.
 *
 * As in WebDataset, neighbouring members whose names agree up to the first dot are one sample. */
#include <stdlib.h>
#include <strings.h>

#include "lib/base/path.h"
#include "lib/base/tar.h"
#include "lib/codec/codec.h"
#include "lib/source/gather.h"
#include "lib/source/reader.h"

enum { LONGEST_CLS = 32 };

typedef struct {
    gathering *g;
    size_t path, stem; /* offsets into the strings */
    int32_t stem_mention;
    size_t first, sample; /* the first members of the tar, and of the sample being read */
    byte_buffer cls;
} tar_listing;

static member_record *member_at(const input_list *inputs, size_t index)
{
    return inputs->members.items + index;
}

static const char *member_name(const input_list *inputs, size_t index)
{
    return string_at(inputs, member_at(inputs, index)->name);
}

/* A compressed one counts too, so that it is refused with advice. */
bool names_a_tar(const char *path)
{
    const char *extension = path_extension(path);
    bool is_packed = !codec_for_extension(extension) && extension - path >= 4 &&
                     strncasecmp(extension - 4, ".tar", 4) == 0;
    return is_packed || strcasecmp(extension, ".tar") == 0 || strcasecmp(extension, ".tgz") == 0;
}

static part_origin origin_of(const char *path, const member_record *member)
{
    if (member->is_absent)
        return (part_origin){FROM_NOWHERE,
                             .path = "a link or special file in a tar cannot be read"};
    return (part_origin){FROM_RANGE, .path = path, .offset = member->offset, .size = member->size};
}

part_origin inputs_member_origin(const input_list *inputs, input_entry input)
{
    if (input.kind == INPUT_FAULT) /* the cause follows the name */
        return (part_origin){FROM_NOWHERE, .path = input.name + strlen(input.name) + 1};
    return origin_of(input.path, member_at(inputs, input.row));
}

bool inputs_add_members(const input_list *inputs, input_sample *sample, roccv_error *error)
{
    uint32_t first = member_at(inputs, sample->input.row)->sample;
    for (size_t i = first; i < inputs->members.count && member_at(inputs, i)->sample == first;
         i++) {
        if (!member_at(inputs, i)->is_companion)
            continue;
        sample_part *part = sample_add(sample, ROLE_CARRIED,
                                       origin_of(sample->input.path, member_at(inputs, i)), error);
        if (!part)
            return false;
        part->suffix = path_suffixes(member_name(inputs, i));
    }
    return true;
}

/* -1 unless the member is a whole number. */
static int32_t read_cls(tar_listing *tar, const member_record *member)
{
    roccv_error ignored;
    part_origin origin = origin_of(string_at(tar->g->inputs, tar->path), member);
    if (member->size > LONGEST_CLS || !origin_load(&origin, &tar->cls, &ignored) ||
        !buffer_append(&tar->cls, "", 1, &ignored))
        return -1;
    char *text = (char *)tar->cls.data, *end;
    long number = strtol(text, &end, 10);
    bool is_whole = end > text && end[strspn(end, " \t\r\n")] == '\0';
    return is_whole && number >= 0 && number <= INT32_MAX ? (int32_t)number : -1;
}

/* Makes inputs of the sample's pictures; or, if it has none, of its arrays. With no `.cls`, the
 * class of a sample at the top of the tar is the tar's name. */
static bool end_sample(tar_listing *tar)
{
    input_list *inputs = tar->g->inputs;
    size_t first = tar->sample, end = tar->sample = inputs->members.count, before = inputs->count;
    input_record record = {tar->path, .label = -1, .kind = INPUT_MEMBER};
    bool has_picture = false, has_cls = false;
    for (size_t i = first; i < end; i++) {
        const image_codec *codec = codec_for_extension(path_extension(member_name(inputs, i)));
        has_picture |= codec && !codec->is_array;
        if (strcasecmp(path_suffixes(member_name(inputs, i)), ".cls") == 0) {
            record.label = read_cls(tar, member_at(inputs, i));
            has_cls = true;
        }
    }
    for (size_t i = first; i < end; i++) {
        const char *name = member_name(inputs, i);
        const image_codec *codec = codec_for_extension(path_extension(name));
        member_at(inputs, i)->is_companion = !codec || (codec->is_array && has_picture);
        record.name = member_at(inputs, i)->name;
        record.row = (uint32_t)i;
        record.is_mention = !has_cls && strchr(name, '/') == strrchr(name, '/');
        record.label = record.is_mention ? tar->stem_mention : record.label;
        if (!member_at(inputs, i)->is_companion && !gather_record(tar->g, record))
            return false;
    }
    size_t images = inputs->count - before;
    inputs->companions += images ? end - first - images : 0;
    for (size_t i = first; images == 0 && i < end; i++)
        gather_skipped(tar->g, member_name(inputs, i), false);
    return true;
}

static bool print_name(const tar_listing *tar, const char *member, char *name, roccv_error *error)
{
    return path_print(name, error, "%s/%s", string_at(tar->g->inputs, tar->stem),
                      path_confined(member));
}

static void follow_link(const tar_listing *tar, const char *target, member_record *link)
{
    const input_list *inputs = tar->g->inputs;
    char name[PATH_MAX];
    link->is_absent = true;
    if (!print_name(tar, target, name, &(roccv_error){0}))
        return;
    for (size_t i = inputs->members.count; i-- > tar->first;)
        if (strcmp(member_name(inputs, i), name) == 0) {
            const member_record *found = member_at(inputs, i);
            link->offset = found->offset;
            link->size = found->size;
            link->is_absent = found->is_absent;
            return;
        }
}

static bool add_member(void *context, const tar_member *member, roccv_error *error)
{
    tar_listing *tar = context;
    input_list *inputs = tar->g->inputs;
    char name[PATH_MAX];
    if (!print_name(tar, member->name, name, error))
        return false;
    if (strstr(name, "/.")) /* hidden, as in a folder */
        return true;
    if (tar->sample < inputs->members.count &&
        !path_same_key(name, member_name(inputs, tar->sample)) && !end_sample(tar))
        return false;
    member_record record = {inputs->strings.size, member->offset, member->size,
                            (uint32_t)tar->sample, .is_absent = !member->is_plain};
    if (member->hard_link)
        follow_link(tar, member->hard_link, &record);
    return gather_string(tar->g, name) && array_append(&inputs->members, error, record);
}

static bool add_fault(const tar_listing *tar, const char *cause)
{
    gathering *g = tar->g;
    input_record record = {tar->path, g->inputs->strings.size, .label = -1, .kind = INPUT_FAULT};
    char name[PATH_MAX];
    return path_print(name, g->error, "%s", path_base(string_at(g->inputs, tar->path))) &&
           gather_string(g, name) && gather_string(g, cause) && gather_record(g, record);
}

bool gather_tar(gathering *g, const char *path, bool opens)
{
    input_list *inputs = g->inputs;
    tar_listing tar = {g, inputs->strings.size, inputs->strings.size + strlen(path) + 1,
                       .first = inputs->members.count, .sample = inputs->members.count};
    char stem[PATH_MAX];
    const char *base = path_base(path) + strspn(path_base(path), ".");
    int length = (int)(path_extension(base) - base);
    if (!path_print(stem, g->error, "%.*s", length, base) || !gather_string(g, path) ||
        !gather_string(g, stem) || !classes_mention(g, tar.stem, &tar.stem_mention))
        return false;
    if (!opens)
        return true;

    roccv_error fault;
    bool is_sound = tar_scan(path, add_member, &tar, &fault);
    bool listed = is_sound || fault.status == ROCCV_BAD_INPUT
                      ? end_sample(&tar) && (is_sound || add_fault(&tar, fault.message))
                      : FAIL_NO_MEMORY(g->error);
    buffer_free(&tar.cls);
    return listed;
}
