#include "lib/base/table.h"

#include <assert.h>
#include <xxhash.h>

enum { BUCKET_SLOTS = 64 };

/* The slots in use come first. */
typedef struct {
    struct slot {
        table_key key;
        uint64_t value;
    } slots[BUCKET_SLOTS];
} bucket;

table_key table_key_of(const void *bytes, size_t size, uint64_t seed)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(bytes, size, seed);
    return (table_key){hash.high64, hash.low64};
}

static uint64_t bucket_count(const hash_table *table)
{
    return spool_size(&table->buckets) / sizeof(bucket);
}

/* By the high bits, so that bucket N is split into 2N and 2N + 1. */
static uint64_t bucket_of(table_key key, uint64_t buckets)
{
    return buckets > 1 ? key.high >> (__builtin_clzll(buckets) + 1) : 0;
}

/* Finds the key's value and its slot, or else a free one; `*offset` is UINT64_MAX if there is none.
 */
static bool find(const hash_table *table, table_key key, uint64_t *offset, uint64_t *value,
                 roccv_error *error)
{
    *offset = UINT64_MAX;
    *value = 0;
    if (bucket_count(table) == 0)
        return true;
    bucket found;
    uint64_t start = bucket_of(key, bucket_count(table)) * sizeof found;
    if (!spool_read(&table->buckets, start, &found, sizeof found, error))
        return false;
    for (const struct slot *slot = found.slots; slot < found.slots + BUCKET_SLOTS; slot++)
        if (slot->value == 0 || (slot->key.high == key.high && slot->key.low == key.low)) {
            *offset = start + (size_t)(slot - found.slots) * sizeof *slot;
            *value = slot->value;
            break;
        }
    return true;
}

bool table_get(const hash_table *table, table_key key, uint64_t *value, roccv_error *error)
{
    return find(table, key, &(uint64_t){0}, value, error);
}

typedef struct {
    byte_spool buckets;
    uint64_t count; /* that it is to have */
} larger_table;

static bool split_buckets(void *context, const void *bytes, size_t size, roccv_error *error)
{
    larger_table *larger = context;
    for (const bucket *old = bytes; size > 0; old++, size -= sizeof *old) {
        bucket halves[2] = {0};
        int used[2] = {0};
        for (const struct slot *slot = old->slots; slot < old->slots + BUCKET_SLOTS && slot->value;
             slot++) {
            uint64_t half = bucket_of(slot->key, larger->count) & 1;
            halves[half].slots[used[half]++] = *slot;
        }
        if (!spool_append(&larger->buckets, halves, sizeof halves, error))
            return false;
    }
    return true;
}

static bool grow(hash_table *table, roccv_error *error)
{
    if (bucket_count(table) == 0)
        return spool_append(&table->buckets, &(bucket){0}, sizeof(bucket), error);
    larger_table larger = {.count = 2 * bucket_count(table)};
    bool grown = spool_pour(&table->buckets, sizeof(bucket), split_buckets, &larger, error);
    spool_free(grown ? &table->buckets : &larger.buckets);
    if (grown)
        table->buckets = larger.buckets;
    return grown;
}

bool table_swap(hash_table *table, table_key key, uint64_t value, uint64_t *former,
                roccv_error *error)
{
    assert(value != 0);
    for (uint64_t offset; find(table, key, &offset, former, error);) {
        if (offset != UINT64_MAX)
            return spool_write(&table->buckets, offset, &(struct slot){key, value},
                               sizeof(struct slot), error);
        if (!grow(table, error))
            break;
    }
    return false;
}

void table_free(hash_table *table)
{
    spool_free(&table->buckets);
}
