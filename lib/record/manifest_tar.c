/* Finding a manifest's results in the tars that were written. A tar is as recorded if it holds each
 * result and then its companions, in the manifest's order, and nothing else. */
#include <stdio.h>
#include <sys/stat.h>

#include "lib/base/path.h"
#include "lib/base/tar.h"
#include "lib/base/utf8.h"
#include "lib/record/recorded.h"

typedef struct listed_member {
    uint64_t name; /* a hash of it, as a manifest spells it */
    uint64_t offset, size;
    bool continues; /* the sample of the member before it */
} listed_member;

typedef struct {
    roccv_manifest *manifest;
    char last_name[PATH_MAX];
} tar_listing;

static bool add_member(void *context, const tar_member *member, roccv_error *error)
{
    tar_listing *listing = context;
    const char *name = utf8_escape(member->name, &listing->manifest->escaped, error);
    if (!name)
        return false;
    listed_member listed = {hash_name(name), member->offset, member->size,
                            path_same_key(member->name, listing->last_name)};
    snprintf(listing->last_name, sizeof listing->last_name, "%s", member->name);
    return array_append(&listing->manifest->tar.members, error, listed);
}

static bool open_tar(roccv_manifest *manifest, const char *path, roccv_error *error)
{
    opened_tar *tar = &manifest->tar;
    if (strcmp(tar->path, path) == 0)
        return true;
    tar->members.count = tar->next = 0;
    *tar->path = '\0';
    return tar_scan(path, add_member, &(tar_listing){manifest}, error) &&
           path_print(tar->path, error, "%s", path);
}

/* The next record of the same tar, or NULL. */
static const manifest_record *record_after(roccv_manifest *manifest, const manifest_record *record)
{
    manifest_record *next = &manifest->spare;
    for (size_t i = record->index + 1;
         i < manifest->count && recorded_read(manifest, i, next, &(roccv_error){0}); i++)
        if (next->member && next->output)
            return strcmp(next->output, record->output) == 0 ? next : NULL;
    return NULL;
}

static uint64_t end_of(const listed_member *member)
{
    return align_up(member->offset + member->size, TAR_BLOCK);
}

static bool ends_after(const char *path, const listed_member *last)
{
    struct stat status;
    return stat(path, &status) == 0 && (uint64_t)status.st_size == end_of(last) + TAR_END_BYTES;
}

/* A sample with several results has its companions once, after the first. */
static output_state check_companions(const manifest_record *record, const listed_member *own,
                                     const listed_member *last, roccv_error *error)
{
    if (!record->output_hash)
        return OUTPUT_SAME;
    if (own->continues || !record->companions_hash)
        return last == own ? OUTPUT_SAME : OUTPUT_CHANGED;
    return recorded_check_bytes(record->output, end_of(own), end_of(last) - end_of(own),
                                record->companions_hash, error);
}

output_state recorded_find_member(roccv_manifest *manifest, const manifest_record *record,
                                  byte_range *place, roccv_error *error)
{
    opened_tar *tar = &manifest->tar;
    if (!open_tar(manifest, record->output, error))
        return OUTPUT_UNREADABLE;
    const listed_member *members = tar->members.items;
    size_t count = tar->members.count, own = tar->next;
    for (uint64_t name = hash_name(record->member); own < count && members[own].name != name;)
        own++;
    if (own == count)
        return OUTPUT_CHANGED;

    const manifest_record *next = record_after(manifest, record);
    size_t last = own;
    while (last + 1 < count && members[last + 1].continues &&
           !(next && members[last + 1].name == hash_name(next->member)))
        last++;
    bool is_in_place = own == tar->next && (next || ends_after(tar->path, &members[last]));
    tar->next = last + 1;
    *place = (byte_range){members[own].offset, members[own].size};
    return is_in_place ? check_companions(record, &members[own], &members[last], error)
                       : OUTPUT_CHANGED;
}
