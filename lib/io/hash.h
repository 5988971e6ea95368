/* XXH3-128, as manifests record it. */
#pragma once

#include "lib/roccv.h"

typedef struct {
    char hex[33];
} content_hash;

content_hash hash_bytes(const void *bytes, size_t size);
