/* Tars as inputs. As in WebDataset, members whose names agree up to the first dot are one sample.
 *
 * Of a plain file only the headers are read here, and workers read the members as they would files.
 * A stream's members come with their bytes. */
#include <stdio.h>
#include <strings.h>

#include "lib/base/hash.h"
#include "lib/base/tar.h"
#include "lib/codec/codec.h"
#include "lib/source/gather.h"

/* More members than this under one key are files such as cat.0.jpg and cat.1.jpg, and no sample. */
enum { MOST_MEMBERS = 64 };
#define MOST_LOADED_BYTES ((uint64_t)2 << 30)

typedef struct {
    size_t name, bytes; /* offsets into the texts and the bytes of its group */
    part_origin origin;
    size_t order; /* its place; after regroup(), that of its sample's first member */
} member;

typedef struct {
    ARRAY(member) members;
    byte_buffer texts, bytes;
} member_group;

typedef struct {
    gathering *g;
    const char *path, *stem;
    bool is_stream;

    /* A plain tar is read again from the start when one of these turns out to be so. */
    bool is_regrouped;    /* it has links, or samples whose members lie apart */
    bool has_companions;  /* so its name is no class */
    bool has_named_class; /* some sample has been given the tar's name for its class */
    bool starts_again;

    member_group group; /* the sample being read; or, to regroup them, every member */
    bool goes_by_stem;  /* for the key of that sample */
    hash_table keys;    /* for each, some bits for the suffixes that it has had */
} tar_listing;

static const char *name_of(const member_group *group, const member *one)
{
    return (const char *)group->texts.data + one->name;
}

bool names_a_tar(const char *path)
{
    const char *extension = path_extension(path);
    bool is_packed = !codec_for_extension(extension) && extension - path >= 4 &&
                     strncasecmp(extension - 4, ".tar", 4) == 0;
    return is_packed || strcasecmp(extension, ".tar") == 0 || strcasecmp(extension, ".tgz") == 0;
}

void tar_stem(const char *path, char *stem)
{
    const char *base = path_base(path) + strspn(path_base(path), "."), *end = path_extension(base);
    bool is_packed =
        strcasecmp(end, ".tar") != 0 && end - base > 4 && strncasecmp(end - 4, ".tar", 4) == 0;
    snprintf(stem, PATH_MAX, "%.*s", (int)(end - base) - (is_packed ? 4 : 0), base);
}

static size_t key_length(const tar_listing *tar, const char *name)
{
    return (size_t)((tar->goes_by_stem ? path_extension(name) : path_suffixes(name)) - name);
}

static bool is_named(const tar_listing *tar, const char *name)
{
    return part_rule_for(&tar->g->inputs->rules, name + key_length(tar, name)) != NULL;
}

/* What --parts and --sidecars leave open: an array is a picture only where there is no other. */
static part_role role_of(const tar_listing *tar, const char *name, bool takes_arrays)
{
    const part_rule *rule = part_rule_for(&tar->g->inputs->rules, name + key_length(tar, name));
    const image_codec *codec = codec_for_extension(path_extension(name));
    return rule                                          ? rule->role
           : codec && (takes_arrays || !codec->is_array) ? ROLE_PICTURE
                                                         : ROLE_CARRIED;
}

static part_origin origin_of(const tar_listing *tar, const member *one)
{
    part_origin origin = one->origin;
    origin.bytes = origin.kind == FROM_BYTES ? tar->group.bytes.data + one->bytes : NULL;
    return origin;
}

static bool add_part(const tar_listing *tar, const char *name, part_role role, part_origin origin)
{
    gathering *g = tar->g;
    sample_part *part = sample_add(&g->sample, role, origin, g->error);
    if (!part)
        return false;
    part->name = name;
    part->is_named = is_named(tar, name);
    return true;
}

static bool add_missing_parts(const tar_listing *tar)
{
    input_sample *sample = &tar->g->sample;
    FOR_EACH (rule, &tar->g->inputs->rules.all) {
        char text[PATH_MAX];
        const char *name = NULL;
        if (rule->role != ROLE_CARRIED && !part_rule_is_met(rule, sample) &&
            !(path_print(text, tar->g->error, "%.*s%s", sample->input.key_length,
                         sample->input.name, rule->suffix) &&
              (name = sample_copy_text(sample, text, tar->g->error)) &&
              add_part(tar, name, rule->role,
                       (part_origin){FROM_NOWHERE, .path = "it is missing"})))
            return false;
    }
    return true;
}

/* With no .cls, the class of a picture at the top of a tar of nothing else is the tar's name. A
 * stream cannot know that it has nothing else, unless the name is among the classes given. */
static class_source class_of(tar_listing *tar, const char *name)
{
    class_table *classes = &tar->g->inputs->classes;
    if (tar->has_companions || strchr(name, '/') != strrchr(name, '/') ||
        (tar->is_stream && !classes->are_given))
        return CLASS_NONE;
    tar->has_named_class = true;
    return CLASS_IN_NAME;
}

static bool add_sample(tar_listing *tar, const member *members, size_t count, const member *picture,
                       bool takes_arrays)
{
    gathering *g = tar->g;
    const char *name = name_of(&tar->group, picture);
    gather_begin(g,
                 (input_entry){INPUT_MEMBER, tar->path, name, .repeat = g->repeat,
                               .key_length = (uint16_t)key_length(tar, name),
                               .class_from = class_of(tar, name)},
                 origin_of(tar, picture));
    for (const member *one = members; one < members + count; one++) {
        part_role role = role_of(tar, name_of(&tar->group, one), takes_arrays);
        if (one != picture && !(role == ROLE_PICTURE && g->inputs->options.splits_samples) &&
            !add_part(tar, name_of(&tar->group, one), role, origin_of(tar, one)))
            return false;
    }
    return add_missing_parts(tar) && gather_sample(g, false);
}

static bool start_again(tar_listing *tar)
{
    tar->starts_again = true;
    return false;
}

static bool add_samples(tar_listing *tar, const member *members, size_t count)
{
    const member_group *group = &tar->group;
    size_t pictures[2] = {0};
    for (const member *one = members; one < members + count; one++)
        for (int takes_arrays = 0; takes_arrays < 2; takes_arrays++)
            pictures[takes_arrays] +=
                role_of(tar, name_of(group, one), takes_arrays) == ROLE_PICTURE;
    bool takes_arrays = pictures[0] == 0;
    size_t found = pictures[takes_arrays];
    for (size_t i = 0; found == 0 && i < count; i++)
        gather_skipped(tar->g, name_of(group, &members[i]), false);
    if (!tar->has_companions &&
        (found ? found < count : is_class_suffix(path_extension(name_of(group, members))))) {
        tar->has_companions = true;
        if (tar->has_named_class && !tar->is_stream)
            return start_again(tar);
    }
    /* The first picture that --parts does not name leads, as it would in a folder. */
    const member *leader = NULL;
    for (const member *one = members; one < members + count; one++) {
        const char *name = name_of(group, one);
        if (role_of(tar, name, takes_arrays) != ROLE_PICTURE)
            continue;
        if (tar->g->inputs->options.splits_samples &&
            !add_sample(tar, members, count, one, takes_arrays))
            return false;
        if (!leader || (is_named(tar, name_of(group, leader)) && !is_named(tar, name)))
            leader = one;
    }
    return !leader || tar->g->inputs->options.splits_samples ||
           add_sample(tar, members, count, leader, takes_arrays);
}

static uint64_t suffix_bits(const char *suffix)
{
    uint64_t hash = hash_name(suffix);
    return 1ull << (hash & 63) | 1ull << (hash >> 6 & 63) | 1ull << (hash >> 12 & 63);
}

/* A key may come again with the same suffixes, as when tars are joined; but not with others. */
static bool check_neighbours(tar_listing *tar, const member *members, size_t count, bool *are_apart)
{
    const char *first = name_of(&tar->group, members);
    size_t length = key_length(tar, first);
    uint64_t bits = 0, former;
    for (const member *one = members; one < members + count; one++)
        bits |= suffix_bits(name_of(&tar->group, one) + length);
    if (!table_swap(&tar->keys, table_key_of(first, length, 0), bits, &former, tar->g->error))
        return false;
    uint64_t own = suffix_bits(first + length);
    *are_apart = former && (former & own) != own;
    return true;
}

static bool end_sample(tar_listing *tar, const member *members, size_t count)
{
    bool are_apart = false;
    if (!tar->is_regrouped && !check_neighbours(tar, members, count, &are_apart))
        return false;
    if (!are_apart)
        return add_samples(tar, members, count);
    tar->is_regrouped = !tar->is_stream;
    if (!tar->is_stream)
        return start_again(tar);
    gather_begin(tar->g, (input_entry){INPUT_MEMBER, tar->path, name_of(&tar->group, members)},
                 (part_origin){FROM_NOWHERE,
                               .path = "it lies apart from the rest of its sample, which a stream "
                                       "cannot go back to; make the tar with --sort=name, or give "
                                       "it as a plain file"});
    return gather_sample(tar->g, false);
}

static bool continues(const tar_listing *tar, const member *members, size_t count)
{
    const char *name = name_of(&tar->group, members + count),
               *first = name_of(&tar->group, members);
    size_t length = key_length(tar, name);
    bool is_new = length == key_length(tar, first) && memcmp(name, first, length) == 0;
    for (size_t i = 0; is_new && i < count; i++)
        is_new = strcmp(name, name_of(&tar->group, members + i)) != 0;
    return is_new;
}

/* Makes samples of the group's members, and leaves those whose sample may yet go on. */
static bool take_samples(tar_listing *tar, bool has_ended, size_t *taken)
{
    const member *members = tar->group.members.items;
    for (size_t total = tar->group.members.count, count = 1; *taken < total; count = 1) {
        const member *first = members + *taken;
        while (*taken + count < total && count <= MOST_MEMBERS && continues(tar, first, count))
            count++;
        if (count > MOST_MEMBERS && !tar->goes_by_stem) {
            tar->goes_by_stem = true;
            continue;
        }
        if (*taken + count == total && !has_ended)
            break;
        if (!end_sample(tar, first, count))
            return false;
        *taken += count;
        tar->goes_by_stem &= *taken < total && path_same_key(name_of(&tar->group, first),
                                                             name_of(&tar->group, first + count));
    }
    return true;
}

static void drop_front(byte_buffer *buffer, size_t size)
{
    if (size > 0)
        memmove(buffer->data, buffer->data + size, buffer->size -= size);
}

static bool take_finished_samples(tar_listing *tar)
{
    member_group *group = &tar->group;
    size_t taken = 0;
    if (!take_samples(tar, false, &taken))
        return false;
    member kept = group->members.items[taken];
    group->members.count -= taken;
    memmove(group->members.items, group->members.items + taken, group->members.count * sizeof kept);
    FOR_EACH (one, &group->members) {
        one->name -= kept.name;
        one->bytes -= kept.bytes;
    }
    drop_front(&group->texts, kept.name);
    drop_front(&group->bytes, kept.bytes);
    return true;
}

/* `tar -C in/cat .` and `tar in/cat/.` put a dot among the folders. */
static bool print_name(const tar_listing *tar, const char *member_name, char *name,
                       roccv_error *error)
{
    if (!path_print(name, error, "%s/%s", tar->stem, path_confined(member_name)))
        return false;
    for (char *dot = name; (dot = strstr(dot, "/./"));)
        memmove(dot, dot + 2, strlen(dot + 2) + 1);
    return true;
}

static part_origin unreadable(const char *cause)
{
    return (part_origin){FROM_NOWHERE, .path = cause};
}

/* While a tar is regrouped, `keys` has one past the place of each member by its name. */
static bool locate(tar_listing *tar, const tar_member *found, part_origin *origin,
                   roccv_error *error)
{
    char target[PATH_MAX];
    uint64_t place = 0;
    if (found->hard_link && tar->is_regrouped && print_name(tar, found->hard_link, target, error) &&
        !table_get(&tar->keys, table_key_of_text(target, 0), &place, error))
        return false;
    bool is_loaded = tar->is_stream || found->is_sparse;
    if (place)
        *origin = tar->group.members.items[place - 1].origin;
    else if (!found->is_plain && !found->is_sparse)
        *origin = unreadable(tar->is_stream && found->hard_link
                                 ? "a link in a tar cannot be read from a stream"
                                 : "a link or special file in a tar cannot be read");
    else if (is_loaded && found->size > MOST_LOADED_BYTES)
        *origin = unreadable("a member of a stream, or a sparse one, may have at most 2 GiB");
    else
        *origin =
            (part_origin){tar->is_stream ? FROM_BYTES
                          : is_loaded    ? FROM_SPARSE
                                         : FROM_RANGE,
                          .path = tar->path, .offset = is_loaded ? found->header : found->offset,
                          .size = found->size, .stamp = found->stamp};
    return origin->kind != FROM_BYTES || tar_take_bytes(found, &tar->group.bytes, error);
}

static bool add_member(void *context, const tar_member *found, roccv_error *error)
{
    tar_listing *tar = context;
    member_group *group = &tar->group;
    char name[PATH_MAX];
    if (!print_name(tar, found->name, name, error))
        return false;
    if (passes_over_any(name + strlen(tar->stem) + 1))
        return true;
    if (found->hard_link && !tar->is_stream && !tar->is_regrouped) {
        tar->is_regrouped = true;
        return start_again(tar);
    }
    member one = {group->texts.size, group->bytes.size, .order = group->members.count};
    return locate(tar, found, &one.origin, error) && buffer_add_text(&group->texts, name, error) &&
           array_append(&group->members, error, one) &&
           (tar->is_regrouped ? table_swap(&tar->keys, table_key_of_text(name, 0),
                                           group->members.count, &(uint64_t){0}, error)
                              : take_finished_samples(tar));
}

static int compare_orders(const void *left, const void *right)
{
    const member *a = left, *b = right;
    return a->order != b->order ? (a->order > b->order) - (a->order < b->order)
                                : (a->name > b->name) - (a->name < b->name);
}

/* Moves each member up to the first of its sample. A name that comes again begins another. */
static bool regroup(tar_listing *tar)
{
    roccv_error *error = tar->g->error;
    FOR_EACH (one, &tar->group.members) {
        const char *name = name_of(&tar->group, one);
        table_key key = table_key_of(name, key_length(tar, name), 1);
        uint64_t first, last;
        if (!table_get(&tar->keys, key, &first, error) ||
            !table_swap(&tar->keys, table_key_of_text(name, 2), one->order + 1, &last, error))
            return false;
        if (first && last < first)
            one->order = first - 1;
        else if (!table_swap(&tar->keys, key, one->order + 1, &first, error))
            return false;
    }
    array_sort(&tar->group.members, compare_orders);
    return true;
}

/* A stream's last sample before a fault may lack members, and so is left out. */
static bool read_once(tar_listing *tar, byte_stream *stream)
{
    gathering *g = tar->g;
    bool is_sound = stream ? tar_read(stream, add_member, tar, g->error)
                           : tar_scan(tar->path, add_member, tar, g->error);
    if (!is_sound && (tar->starts_again || g->error->status != ROCCV_BAD_INPUT))
        return false;
    roccv_error fault = *g->error;
    if ((is_sound || !stream) &&
        !((!tar->is_regrouped || regroup(tar)) && take_samples(tar, true, &(size_t){0})))
        return false;
    return is_sound ||
           gather_fault(g, tar->path, stream ? tar->stem : path_base(tar->path), fault.message);
}

/* A plain tar that is listed while streams flow cannot be taken back, so it is tried out first. */
static bool ignore_sample(void *context, input_sample *sample, roccv_error *error)
{
    (void)context, (void)sample, (void)error;
    return true;
}

bool gather_tar(gathering *g, const char *path, const char *stem, byte_stream *stream)
{
    tar_listing tar = {g, path, stem, stream != NULL};
    sample_visitor *take = g->take;
    bool is_read = false;
    for (bool is_trial = take && !stream, goes_on = true; goes_on; is_trial &= !is_read) {
        gather_mark mark = gather_mark_here(g);
        g->take = is_trial ? ignore_sample : take;
        is_read = read_once(&tar, stream);
        goes_on = tar.starts_again || (is_trial && is_read);
        if (goes_on)
            gather_go_back(g, &mark);
        tar.group.members.count = tar.group.texts.size = 0;
        g->inputs->classes.are_used |= !goes_on && tar.has_named_class && !take;
        tar.starts_again = tar.goes_by_stem = tar.has_named_class = false;
        table_free(&tar.keys);
    }
    g->take = take;
    array_free(&tar.group.members);
    buffer_free(&tar.group.texts);
    buffer_free(&tar.group.bytes);
    return is_read;
}
