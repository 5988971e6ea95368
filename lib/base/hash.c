#include "lib/base/hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

#include "lib/base/error.h"
#include "lib/base/load.h"

enum { PIECE_BYTES = 1 << 20 };

static content_hash spell(XXH128_hash_t value)
{
    content_hash hash;
    snprintf(hash.hex, sizeof hash.hex, "%016" PRIx64 "%016" PRIx64, value.high64, value.low64);
    return hash;
}

content_hash hash_bytes(const void *bytes, size_t size)
{
    return spell(XXH3_128bits(bytes, size));
}

bool hash_range(const char *path, uint64_t offset, uint64_t size, content_hash *hash,
                roccv_error *error)
{
    XXH3_state_t *state = XXH3_createState();
    if (!state)
        return FAIL_NO_MEMORY(error);
    XXH3_128bits_reset(state);
    byte_buffer piece = {0};
    bool loaded;
    do {
        piece.size = 0;
        loaded = load_range(path, offset, size < PIECE_BYTES ? size : PIECE_BYTES, &piece, error);
        XXH3_128bits_update(state, piece.data, piece.size);
        offset += piece.size;
        size -= piece.size;
    } while (loaded && piece.size == PIECE_BYTES);
    *hash = spell(XXH3_128bits_digest(state));
    XXH3_freeState(state);
    buffer_free(&piece);
    return loaded;
}

bool hash_file(const char *path, content_hash *hash, roccv_error *error)
{
    return hash_range(path, 0, UINT64_MAX, hash, error);
}

uint64_t hash_name(const char *name)
{
    return XXH3_64bits(name, strlen(name));
}
