#include "lib/engine/picture_cache.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "lib/base/error.h"
#include "lib/base/shape.h"

#define MOST_CACHED_BYTES ((size_t)512 << 20)

typedef struct cached_picture {
    atomic_int users;
    size_t number;
    image_shape shape;
    _Alignas(max_align_t) uint8_t pixels[];
} cached_picture;

static size_t size_of(const cached_picture *picture)
{
    return picture ? shape_bytes(picture->shape) : 0;
}

static void release(cached_picture *picture)
{
    if (picture && atomic_fetch_sub(&picture->users, 1) == 1)
        free(picture);
}

bool cache_open(picture_cache *cache, size_t slots, roccv_error *error)
{
    *cache = (picture_cache){.lock = PTHREAD_MUTEX_INITIALIZER};
    return array_extend(&cache->slots, slots, error);
}

void cache_close(picture_cache *cache)
{
    FOR_EACH (slot, &cache->slots)
        release(*slot);
    array_free(&cache->slots);
}

static cached_picture **slot_of(picture_cache *cache, const input_sample *sample)
{
    return &cache->slots.items[sample->turn % cache->slots.count];
}

bool cache_take(picture_cache *cache, input_sample *sample, bool *is_new, roccv_error *error)
{
    image_shape shape = sample->picture.info.shape;
    pthread_mutex_lock(&cache->lock);
    cached_picture *picture = *slot_of(cache, sample);
    *is_new = !picture || picture->number != sample->number || !shape_same(picture->shape, shape);
    if (!*is_new)
        picture->users++;
    pthread_mutex_unlock(&cache->lock);

    if (*is_new) {
        if (!(picture = malloc(sizeof *picture + shape_bytes(shape))))
            return FAIL_NO_MEMORY(error);
        *picture = (cached_picture){1, sample->number, shape};
    }
    sample->picture.decoding.pixels = view_packed(picture->pixels, shape);
    sample->picture.decoding.cached = picture;
    return true;
}

void cache_share(picture_cache *cache, const input_sample *sample)
{
    cached_picture *picture = sample->picture.decoding.cached;
    pthread_mutex_lock(&cache->lock);
    cached_picture **slot = slot_of(cache, sample), *older = *slot;
    cache->bytes -= size_of(older);
    *slot = cache->bytes + size_of(picture) <= MOST_CACHED_BYTES ? picture : NULL;
    cache->bytes += size_of(*slot);
    picture->users += *slot != NULL;
    pthread_mutex_unlock(&cache->lock);
    release(older);
}

void cache_drop(input_sample *sample)
{
    release(sample->picture.decoding.cached);
    sample->picture.decoding.cached = NULL;
}
