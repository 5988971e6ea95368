/* Pairing the files of two sides, and comparing each pair by its values or else by its bytes. */
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "cli/compare/comparison.h"

static void add_tally(tally *total, tally part)
{
    if (total->sums.elements == 0 || part.sums.largest > total->sums.largest) {
        total->sums.largest = part.sums.largest;
        total->sums.worst = part.sums.worst;
        memcpy(total->images, part.images, sizeof part.images);
    }
    total->sums.elements += part.sums.elements;
    total->sums.beyond += part.sums.beyond;
    total->sums.sum += part.sums.sum;
    total->sums.squares += part.sums.squares;
}

static bool hash_side(comparison *c, int which, size_t index, roccv_digest *digest,
                      const char *file)
{
    roccv_error error;
    if (roccv_images_hash(c->sides[which].images, index, digest, &error))
        return true;
    note_difference(c, file, "%s: %s", place_of(c, which, index).path, error.message);
    return false;
}

/* `why` tells why their values are not enough, or is NULL. A tar may hold a name several times,
 * but a stack's first row stands for all its bytes. */
static void compare_as_bytes(comparison *c, const char *file, const char *why)
{
    const side *a = &c->sides[0], *b = &c->sides[1];
    size_t count = place_of(c, 0, a->first).row < 0 ? a->count : 1;
    bool are_same = a->count == b->count;
    for (size_t i = 0; i < count && are_same; i++) {
        roccv_digest left, right;
        if (!hash_side(c, 0, a->first + i, &left, file) ||
            !hash_side(c, 1, b->first + i, &right, file))
            return;
        are_same = strcmp(left.text, right.text) == 0;
    }
    if (!are_same)
        note_difference(c, file, "the bytes differ%s%s", why ? "; " : "", why ? why : "");
}

/* False if the file has been dealt with: it differs, or is no image and was compared as bytes. */
static bool read_pair(comparison *c, const size_t indices[2], roccv_image pair[2], const char *file)
{
    for (int i = 0; i < 2; i++) {
        roccv_error error;
        roccv_image_place place = place_of(c, i, indices[i]);
        if (roccv_images_read(c->sides[i].images, indices[i], &pair[i], &error))
            continue;
        if (place.content == ROCCV_CONTENT_PICTURE)
            note_difference(c, file, "%s: %s", place.path, error.message);
        else
            compare_as_bytes(c, file, error.message);
        return false;
    }
    image_shape a = pair[0].pixels.shape, b = pair[1].pixels.shape;
    bool same_size = a.width == b.width && a.height == b.height && a.channels == b.channels;
    if (same_size && a.type == b.type && (a.planar == b.planar || a.channels == 1))
        return true;
    note_difference(c, file, "the %s differ: %s against %s",
                    same_size && a.type != b.type ? "types" : "shapes", roccv_shape_text(a).text,
                    roccv_shape_text(b).text);
    return false;
}

static void compare_images(comparison *c, const char *file)
{
    const side *a = &c->sides[0], *b = &c->sides[1];
    tally found = {0};
    const char *unread = NULL; /* what a decoder has left out */
    bool is_blind = true;
    for (size_t row = 0; row < a->count && row < b->count; row++) {
        tally part = {.images = {a->first + row, b->first + row}};
        roccv_image pair[2];
        if (!read_pair(c, part.images, pair, file))
            return;
        if (a->count != b->count) {
            note_difference(c, file, "the shapes differ: %zu row%s against %zu", a->count,
                            plural(a->count), b->count);
            return;
        }
        for (int i = 0; i < 2; i++)
            unread = unread ? unread : pair[i].warning;
        is_blind =
            is_blind && roccv_tolerance_is_blind(&pair[0].pixels, &pair[1].pixels, c->tolerance);
        part.sums = roccv_compare(&pair[0].pixels, &pair[1].pixels, c->tolerance);
        add_tally(&found, part);
    }
    add_tally(&c->total, found);
    /* Among files that it suits, the tolerance does no harm to a dark pair that is equal. */
    is_blind &= found.sums.beyond == 0;
    c->has_fair_pair |= !is_blind;
    c->hides_difference |= is_blind && found.sums.largest > 0;
    if (is_blind && (!c->blind_path || found.sums.largest > 0))
        c->blind_path = place_of(c, 0, a->first).path;
    if (found.sums.beyond)
        note_difference(c, file, "%" PRIu64 " of %" PRIu64 " values differ, by up to %.9g",
                        found.sums.beyond, found.sums.elements, found.sums.largest);
    else if (unread)
        compare_as_bytes(c, file, unread);
}

static void compare_file(comparison *c, const char *file)
{
    roccv_image_place a = place_of(c, 0, c->sides[0].first), b = place_of(c, 1, c->sides[1].first);
    if (a.position != b.position && !c->misplaced)
        c->misplaced = file;
    if (a.content == ROCCV_CONTENT_BYTES || b.content == ROCCV_CONTENT_BYTES)
        compare_as_bytes(c, file, NULL);
    else
        compare_images(c, file);
}

/* A pattern may match any folder, file or member on the way. A tar counts as a folder. */
static bool is_excluded(const comparison *c, const char *file)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "/%s", file);
    for (char *colon = path; (colon = strchr(colon, ':'));)
        *colon = '/';
    for (int i = 0; i < c->excluded.count; i++)
        for (const char *slash = path; slash; slash = strchr(slash + 1, '/'))
            if (fnmatch(c->excluded.patterns[i], slash + 1, FNM_LEADING_DIR) == 0)
                return true;
    return false;
}

/* The name of a side's next file, or NULL at its end. */
static const char *file_at(const side *of, size_t index)
{
    return index < roccv_images_count(of->images) ? roccv_images_place(of->images, index).file
                                                  : NULL;
}

/* Both lists are sorted, so they are merged. */
void compare_files(comparison *c)
{
    for (side *a = &c->sides[0], *b = &c->sides[1];;) {
        const char *left = file_at(a, a->first += a->count);
        const char *right = file_at(b, b->first += b->count);
        if (!left && !right)
            return;
        const char *file = !right || (left && strcmp(left, right) < 0) ? left : right;
        for (side *each = a; each <= b; each++) {
            each->count = 0;
            for (const char *next;
                 (next = file_at(each, each->first + each->count)) && strcmp(next, file) == 0;)
                each->count++;
        }
        bool is_left_out = *file && is_excluded(c, file);
        *(is_left_out ? &c->left_out : &c->files) += 1;
        if (is_left_out)
            continue;
        if (a->count && b->count)
            compare_file(c, file);
        else
            note_difference(c, file, "missing from %s", (a->count ? b : a)->path);
    }
}
