/* Finding the pictures that are one picture, scaled, brightened or compressed. */
#pragma once

#include "lib/analysis/phash.h"
#include "lib/base/array.h"
#include "lib/base/spool.h"

enum { FINGERPRINT_SIDE = PHASH_SIDE, TINT_SIDE = 8 };

typedef struct {
    uint64_t hash;
    int32_t width, height;
    uint8_t gray[FINGERPRINT_SIDE][FINGERPRINT_SIDE];
    int16_t tints[TINT_SIDE * TINT_SIDE][2]; /* red and blue, less grey */
} fingerprint;

/* `small` is interleaved bytes of FINGERPRINT_SIDE a side, and `whole` is what it was made from. */
fingerprint fingerprint_of(const image_view *small, image_shape whole);

enum { HASH_PARTS = 4 };

typedef struct {
    uint64_t hash;
    size_t number;
    uint32_t earlier[HASH_PARTS]; /* one past the last before it that has the same part; or 0 */
} kept_picture;

/* Set `fingerprints`, which lie by their numbers, and zero the rest. */
typedef struct {
    const byte_spool *fingerprints;
    ARRAY(kept_picture) kept;
    uint32_t *latest; /* one past the last that has each value of each part */
} duplicate_index;

/* Gives the number of a kept picture that this is a duplicate of. If there is none, it keeps this
 * one, and gives its own. The time does not grow beyond a bound with those that are kept. */
bool duplicates_find(duplicate_index *index, size_t number, size_t *original, roccv_error *error);

void duplicates_free(duplicate_index *index);
