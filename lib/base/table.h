/* A hash table that takes little memory however large it grows, since it lies in a spool. */
#pragma once

#include "lib/base/spool.h"

/* Stands for a name. With 128 bits, no two of them are ever the same by chance. */
typedef struct {
    uint64_t high, low;
} table_key;

table_key table_key_of(const void *bytes, size_t size, uint64_t seed);

static inline table_key table_key_of_text(const char *text, uint64_t seed)
{
    return table_key_of(text, strlen(text), seed);
}

/* Zeroed, it is empty. A key that is absent has the value 0, which cannot be stored. */
typedef struct {
    byte_spool buckets;
} hash_table;

/* Several threads may look while none writes. */
bool table_get(const hash_table *table, table_key key, uint64_t *value, roccv_error *error);

/* Sets a key's value, and gives the one that it had. */
bool table_swap(hash_table *table, table_key key, uint64_t value, uint64_t *former,
                roccv_error *error);

void table_free(hash_table *table);
