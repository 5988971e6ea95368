/* A hash only proposes duplicates. Two hashes that differ in under eight bits have a quarter that
 * differs in at most one, so those are the only values looked up. Among millions some agree by
 * chance, and pages of text agree by their layout, so the small pictures themselves then decide. */
#include "lib/analysis/duplicates.h"

#include <stdlib.h>

#include "lib/base/error.h"

enum {
    PART_BITS = 64 / HASH_PARTS,
    PART_VALUES = 1 << PART_BITS,
    MOST_DIFFERING_BITS = 12,
    MOST_IN_CHAIN = 256
};

/* Alpha is laid over a chequer, so that a shape of any one colour shows. */
static int level_at(const image_view *small, int x, int y, int channel)
{
    const uint8_t *pixel = view_at(small, x, y, 0);
    int ground = (x / 4 + y / 4) % 2 ? 64 : 192, channels = small->shape.channels;
    int alpha = small->shape.alpha ? pixel[3] : UINT8_MAX;
    return (pixel[channels > 1 ? channel : 0] * alpha + ground * (UINT8_MAX - alpha)) / UINT8_MAX;
}

fingerprint fingerprint_of(const image_view *small, image_shape whole)
{
    enum { CELL = FINGERPRINT_SIDE / TINT_SIDE };
    fingerprint print = {.width = whole.width, .height = whole.height};
    for (int y = 0; y < FINGERPRINT_SIDE; y++)
        for (int x = 0; x < FINGERPRINT_SIDE; x++) {
            int red = level_at(small, x, y, 0), blue = level_at(small, x, y, 2);
            int gray = (77 * red + 150 * level_at(small, x, y, 1) + 29 * blue + 128) >> 8;
            int16_t *tint = print.tints[y / CELL * TINT_SIDE + x / CELL];
            print.gray[y][x] = (uint8_t)gray;
            tint[0] = (int16_t)(tint[0] + red - gray);
            tint[1] = (int16_t)(tint[1] + blue - gray);
        }
    image_view gray = view_packed(
        *print.gray,
        (image_shape){.width = FINGERPRINT_SIDE, .height = FINGERPRINT_SIDE, .channels = 1});
    print.hash = phash_of(&gray);
    return print;
}

/* To within 2%, and the rounding of the smaller's sides. */
static bool have_one_shape(const fingerprint *a, const fingerprint *b)
{
    double one = (double)a->width * b->height, other = (double)b->width * a->height;
    return fabs(one - other) <= 0.02 * one + imax(a->width + a->height, b->width + b->height) / 2.0;
}

static bool have_one_tint(const fingerprint *a, const fingerprint *b)
{
    enum {
        CELL_PIXELS = FINGERPRINT_SIDE * FINGERPRINT_SIDE / COUNT_OF(a->tints),
        MOST_MEAN = 12,
        MOST = 48
    };
    int sum = 0, most = 0;
    for (size_t i = 0; i < 2 * COUNT_OF(a->tints); i++) {
        int difference = abs(a->tints[i / 2][i % 2] - b->tints[i / 2][i % 2]);
        sum += difference;
        most = imax(most, difference);
    }
    return sum <= MOST_MEAN * CELL_PIXELS * 2 * (int)COUNT_OF(a->tints) &&
           most <= MOST * CELL_PIXELS;
}

/* The correlation of the steps between neighbours, which is blind to brightness and contrast but
 * not to a changed word. Pictures with next to no detail cannot be told apart, and are not joined.
 */
static bool have_one_detail(const fingerprint *a, const fingerprint *b)
{
    enum { LEAST_SQUARES = 2 * FINGERPRINT_SIDE * FINGERPRINT_SIDE };
    double products = 0, squares_a = 0, squares_b = 0;
    for (int y = 1; y < FINGERPRINT_SIDE; y++)
        for (int x = 1; x < FINGERPRINT_SIDE; x++)
            for (int up = 0; up < 2; up++) {
                int one = a->gray[y][x] - a->gray[y - up][x - !up],
                    other = b->gray[y][x] - b->gray[y - up][x - !up];
                products += one * other;
                squares_a += one * one;
                squares_b += other * other;
            }
    return fmin(squares_a, squares_b) >= LEAST_SQUARES &&
           products >= 0.93 * sqrt(squares_a * squares_b);
}

static bool read_fingerprint(const duplicate_index *index, size_t number, fingerprint *print,
                             roccv_error *error)
{
    return spool_read(index->fingerprints, number * sizeof *print, print, sizeof *print, error);
}

static uint32_t *latest_with(const duplicate_index *index, int part, uint64_t hash,
                             uint32_t flipped)
{
    return &index->latest[part * PART_VALUES +
                          ((hash >> part * PART_BITS ^ flipped) & (PART_VALUES - 1))];
}

static bool search_chain(const duplicate_index *index, int part, uint32_t at,
                         const fingerprint *own, size_t *original, bool *is_found,
                         roccv_error *error)
{
    for (int seen = 0; at && seen < MOST_IN_CHAIN && !*is_found; seen++) {
        const kept_picture *kept = &index->kept.items[at - 1];
        fingerprint other;
        at = kept->earlier[part];
        if (__builtin_popcountll(kept->hash ^ own->hash) > MOST_DIFFERING_BITS)
            continue;
        if (!read_fingerprint(index, kept->number, &other, error))
            return false;
        *is_found = have_one_shape(own, &other) && have_one_tint(own, &other) &&
                    have_one_detail(own, &other);
        *original = *is_found ? kept->number : *original;
    }
    return true;
}

bool duplicates_find(duplicate_index *index, size_t number, size_t *original, roccv_error *error)
{
    fingerprint own;
    bool is_found = false;
    *original = number;
    if (!index->latest)
        index->latest = allocate_zeroed(sizeof *index->latest * HASH_PARTS * PART_VALUES, error);
    if (!index->latest || !read_fingerprint(index, number, &own, error))
        return false;
    for (int bit = 0; bit <= PART_BITS; bit++)
        for (int part = 0; part < HASH_PARTS; part++)
            if (!search_chain(index, part, *latest_with(index, part, own.hash, 1u << bit >> 1),
                              &own, original, &is_found, error))
                return false;
    if (is_found)
        return true;
    kept_picture kept = {own.hash, number};
    for (int part = 0; part < HASH_PARTS; part++) {
        kept.earlier[part] = *latest_with(index, part, own.hash, 0);
        *latest_with(index, part, own.hash, 0) = (uint32_t)index->kept.count + 1;
    }
    return array_append(&index->kept, error, kept);
}

void duplicates_free(duplicate_index *index)
{
    array_free(&index->kept);
    free(index->latest);
}
