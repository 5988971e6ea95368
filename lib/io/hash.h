/* Hashing, with XXH3. */
#pragma once

#include "lib/roccv.h"

typedef struct {
    char hex[33];
} content_hash;

/* 128 bits, as manifests record them. */
content_hash hash_bytes(const void *bytes, size_t size);

/* 64 bits, to sort and search names by. */
uint64_t hash_name(const char *name);
