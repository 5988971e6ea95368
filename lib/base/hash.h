/* Hashing, with XXH3. */
#pragma once

#include "lib/roccv.h"

typedef struct {
    char hex[33];
} content_hash;

/* 128 bits, as manifests record them. */
content_hash hash_bytes(const void *bytes, size_t size);

/* The same of a whole file, and of `size` bytes of one from `offset` on, or as many as it has. */
bool hash_file(const char *path, content_hash *hash, roccv_error *error);
bool hash_range(const char *path, uint64_t offset, uint64_t size, content_hash *hash,
                roccv_error *error);

/* 64 bits, to sort and search names by. */
uint64_t hash_name(const char *name);
