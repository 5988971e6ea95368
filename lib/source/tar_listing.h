/* A tar while it is being read: input_tar.c finds which members go together, and tar_samples.c
 * makes samples of them. */
#pragma once

#include "lib/source/gather.h"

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

static inline const char *name_of(const member_group *group, const member *one)
{
    return (const char *)group->texts.data + one->name;
}

static inline size_t key_length(const tar_listing *tar, const char *name)
{
    return (size_t)((tar->goes_by_stem ? path_extension(name) : path_suffixes(name)) - name);
}

static inline bool start_again(tar_listing *tar)
{
    tar->starts_again = true;
    return false;
}

/* Of members that share a key. */
bool tar_add_samples(tar_listing *tar, const member *members, size_t count);
