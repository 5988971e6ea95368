/* Tars as inputs. As in WebDataset, members whose names agree up to the first dot are one sample.
 *
 * Of a plain file only the headers are read here, and workers read the members as they would files.
 * A stream's members come with their bytes. */
#include <stdio.h>
#include <strings.h>

#include "lib/base/hash.h"
#include "lib/base/tar.h"
#include "lib/codec/codec.h"
#include "lib/source/hidden.h"
#include "lib/source/tar_listing.h"

/* More members than this under one key are files such as cat.0.jpg and cat.1.jpg, and no sample. */
enum { MOST_MEMBERS = 64 };
#define MOST_LOADED_BYTES ((uint64_t)2 << 30)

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
        return tar_add_samples(tar, members, count);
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
    if (is_hidden_path(name + strlen(tar->stem) + 1))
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

static bool read_until_settled(tar_listing *tar, byte_stream *stream)
{
    for (gather_mark start = gather_mark_here(tar->g);; gather_go_back(tar->g, &start)) {
        tar->group.members.count = tar->group.texts.size = 0;
        tar->starts_again = tar->goes_by_stem = tar->has_named_class = false;
        table_free(&tar->keys);
        bool is_read = read_once(tar, stream);
        if (!tar->starts_again)
            return is_read;
    }
}

static bool ignore_sample(void *context, input_sample *sample, roccv_error *error)
{
    (void)context, (void)sample, (void)error;
    return true;
}

/* While streams flow, no sample can be taken back. So a plain tar is first read for nobody. */
static bool try_out(tar_listing *tar)
{
    gathering *g = tar->g;
    gather_mark start = gather_mark_here(g);
    sample_visitor *take = g->take;
    g->take = ignore_sample;
    bool is_read = read_until_settled(tar, NULL);
    g->take = take;
    gather_go_back(g, &start);
    return is_read;
}

bool gather_tar(gathering *g, const char *path, const char *stem, byte_stream *stream)
{
    tar_listing tar = {g, path, stem, stream != NULL};
    bool is_read = (!g->take || stream || try_out(&tar)) && read_until_settled(&tar, stream);
    if (!g->take)
        g->inputs->classes.are_used |= tar.has_named_class;
    table_free(&tar.keys);
    array_free(&tar.group.members);
    buffer_free(&tar.group.texts);
    buffer_free(&tar.group.bytes);
    return is_read;
}
