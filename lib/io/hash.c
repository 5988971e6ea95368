#include "lib/io/hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

content_hash hash_bytes(const void *bytes, size_t size)
{
    XXH128_hash_t value = XXH3_128bits(bytes, size);
    content_hash hash;
    snprintf(hash.hex, sizeof hash.hex, "%016" PRIx64 "%016" PRIx64, value.high64, value.low64);
    return hash;
}

uint64_t hash_name(const char *name)
{
    return XXH3_64bits(name, strlen(name));
}
