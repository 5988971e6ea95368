#include "lib/codec/color/profile.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <xxhash.h>

#include "lib/base/error.h"

enum { KEPT_PROFILES = 64 };

typedef struct {
    color_profile profile;
    XXH128_hash_t key;
    atomic_int references;

    pthread_mutex_t lock; /* for making the table from the rest */
    color_model model;
    color_tag tag;
    byte_buffer icc;
    color_space space;
} kept_profile;

/* The one that was used last is first. */
static kept_profile *kept[KEPT_PROFILES];
static pthread_mutex_t kept_lock = PTHREAD_MUTEX_INITIALIZER;

static XXH128_hash_t key_of(const image_metadata *metadata)
{
    const color_tag *tag = &metadata->colors;
    return tag->icc ? XXH3_128bits_withSeed(tag->icc, tag->icc_size, metadata->model)
                    : XXH3_128bits_withSeed(tag->png, sizeof tag->png, ~(uint64_t)metadata->model);
}

void profile_release(color_profile *profile)
{
    kept_profile *own = (kept_profile *)profile;
    if (!own || --own->references > 0)
        return;
    buffer_free(&profile->table.memory);
    buffer_free(&own->icc);
    color_space_free(&own->space);
    free(own);
}

static bool read_profile(kept_profile *own, roccv_error *error)
{
    color_tag *tag = &own->tag;
    if (!tag->icc) {
        png_read_space(tag, &own->space);
    } else {
        if (!buffer_append(&own->icc, tag->icc, tag->icc_size, error))
            return false;
        tag->icc = own->icc.data;
        if (!icc_read_space(tag, own->model, &own->space, error))
            return false;
    }
    own->profile.kind = profile_kind_of(&own->space, own->model);
    return true;
}

/* Puts a profile first, in place of the one at `place`. */
static void move_to_front(kept_profile *own, size_t place)
{
    for (; place > 0; place--)
        kept[place] = kept[place - 1];
    kept[0] = own;
}

static kept_profile *find(XXH128_hash_t key)
{
    kept_profile *found = NULL;
    pthread_mutex_lock(&kept_lock);
    for (size_t i = 0; !found && i < KEPT_PROFILES && kept[i]; i++)
        if (XXH128_isEqual(kept[i]->key, key)) {
            found = kept[i];
            found->references++;
            move_to_front(found, i);
        }
    pthread_mutex_unlock(&kept_lock);
    return found;
}

/* Two threads may each have read the same one, and both are as good. */
static void keep(kept_profile *own)
{
    own->references++;
    pthread_mutex_lock(&kept_lock);
    kept_profile *oldest = kept[KEPT_PROFILES - 1];
    move_to_front(own, KEPT_PROFILES - 1);
    pthread_mutex_unlock(&kept_lock);
    profile_release((color_profile *)oldest);
}

color_profile *profile_acquire(const image_metadata *metadata, roccv_error *error)
{
    XXH128_hash_t key = key_of(metadata);
    kept_profile *own = find(key);
    if (own)
        return &own->profile;
    own = allocate_zeroed(sizeof *own, error);
    if (!own)
        return NULL;
    *own = (kept_profile){.key = key,
                          .references = 1,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .model = color_model_for_profile(metadata->model),
                          .tag = metadata->colors};
    if (!read_profile(own, error)) {
        profile_release(&own->profile);
        return NULL;
    }
    keep(own);
    return &own->profile;
}

bool profile_prepare(color_profile *profile, roccv_error *error)
{
    kept_profile *own = (kept_profile *)profile;
    pthread_mutex_lock(&own->lock);
    bool is_ready = profile->table.pixels.data ||
                    profile_make_table(profile, &own->tag, own->model, &own->space, error);
    pthread_mutex_unlock(&own->lock);
    return is_ready;
}
