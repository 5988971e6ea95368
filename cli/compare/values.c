/* Comparing two files by their values, or else by their bytes. */
#include "cli/compare/comparison.h"

static const side_file *on_side(const side_file *file, int which)
{
    return which == 0 ? file : file->partner;
}

/* `why` tells why their values are not enough, or is NULL. */
static void compare_as_bytes(comparison *c, const side_file *file, const char *why)
{
    roccv_digest digests[2];
    for (int i = 0; i < 2; i++) {
        roccv_error error;
        if (!roccv_images_hash(c->sides[i].images, on_side(file, i)->first, &digests[i], &error)) {
            note_difference(c, file->name, "%s: %s", place_of(c, on_side(file, i)).path,
                            error.message);
            return;
        }
    }
    if (strcmp(digests[0].text, digests[1].text) != 0)
        note_difference(c, file->name, "the bytes differ%s%s", why ? "; " : "", why ? why : "");
}

/* False if the file has been dealt with: it differs, or was compared as bytes. */
static bool read_pair(comparison *c, const side_file *file, roccv_array_pair *pair)
{
    roccv_array arrays[2];
    roccv_error error;
    for (int i = 0; i < 2; i++) {
        roccv_image_place place = place_of(c, on_side(file, i));
        if (roccv_images_read_array(c->sides[i].images, on_side(file, i)->first, &arrays[i],
                                    &error))
            continue;
        if (place.content == ROCCV_CONTENT_ARRAY)
            compare_as_bytes(c, file, error.message);
        else
            note_difference(c, file->name, "%s: %s", place.path, error.message);
        return false;
    }
    if (!shape_raw_files(c, file, arrays, &error)) {
        if (error.status == ROCCV_BAD_USAGE)
            compare_as_bytes(c, file, error.message);
        else
            note_difference(c, file->name, "%s", error.message);
        return false;
    }
    bool matches = roccv_arrays_match(&arrays[0], &arrays[1]);
    int type = arrays[0].type == arrays[1].type ? arrays[0].type : c->common_type;
    *pair = (roccv_array_pair){arrays[0], arrays[1], type, c->tolerance};
    if (!matches || type == ROCCV_NO_TYPE)
        note_difference(c, file->name, "the %s differ: %s against %s%s",
                        matches ? "types" : "shapes", roccv_array_text(&arrays[0]).text,
                        roccv_array_text(&arrays[1]).text,
                        matches ? "; --dtype compares them as one type" : "");
    return matches && type != ROCCV_NO_TYPE;
}

static void add_to_total(comparison *c, const side_file *file, const roccv_array_pair *pair,
                         const roccv_difference *found)
{
    roccv_difference *total = &c->total;
    if (found->elements > 0 &&
        (total->elements == 0 || found->worst.distance > c->worst.values.distance)) {
        c->worst = (located_pair){file->name, pair->a, found->worst};
        c->worst.shape.type = pair->type;
        diff_note_worst(c, pair, found->worst.index);
    }
    total->elements += found->elements;
    total->beyond += found->beyond;
    total->sum += found->sum;
    total->squares += found->squares;
    total->most_ulp = found->most_ulp > total->most_ulp ? found->most_ulp : total->most_ulp;
    c->all_margin += found->elements == 0 && roccv_array_bytes(&pair->a) > 0;
}

/* Among files that it suits, the tolerance does no harm to a dark pair that is equal. */
static void note_blindness(comparison *c, const side_file *file, const roccv_array_pair *pair,
                           const roccv_difference *found)
{
    bool is_blind = found->beyond == 0 && roccv_tolerance_is_blind(pair);
    c->has_fair_pair |= !is_blind;
    c->hides_difference |= is_blind && found->worst.distance > 0;
    if (is_blind && (!c->blind_path || found->worst.distance > 0))
        c->blind_path = place_of(c, file).path;
}

/* No share excuses a NaN. */
static bool is_allowed(allowance allowed, const roccv_difference *found)
{
    double beyond = (double)found->beyond;
    return found->not_finite == 0 &&
           (allowed.is_percentage ? 100 * beyond <= allowed.amount * (double)found->elements
                                  : beyond <= allowed.amount);
}

static void compare_once(comparison *c, const side_file *file)
{
    roccv_image_place a = place_of(c, file), b = place_of(c, file->partner);
    if (a.member && b.member && a.position != b.position && !c->misplaced)
        c->misplaced = file->name;
    if (a.content == ROCCV_CONTENT_BYTES || b.content == ROCCV_CONTENT_BYTES) {
        compare_as_bytes(c, file, NULL);
        return;
    }
    roccv_array_pair pair;
    if (!read_pair(c, file, &pair))
        return;
    roccv_difference found = roccv_compare(&pair);
    add_to_total(c, file, &pair, &found);
    note_blindness(c, file, &pair, &found);
    if (!is_allowed(c->max_differing, &found))
        note_values(c, file, &pair, &found);
    else if (pair.a.warning || pair.b.warning)
        compare_as_bytes(c, file, pair.a.warning ? pair.a.warning : pair.b.warning);
}

/* A stack is read whole, but a tar may hold a name several times. */
static size_t times_held(const comparison *c, const side_file *file)
{
    return place_of(c, file).row < 0 ? file->count : 1;
}

void compare_pair(comparison *c, const side_file *file)
{
    size_t times = times_held(c, file), differing = c->differing;
    if (times != times_held(c, file->partner))
        note_difference(c, file->name, "it is there %zu time%s against %zu", times, plural(times),
                        times_held(c, file->partner));
    side_file a = *file, b = *file->partner;
    for (a.partner = &b; times-- > 0 && c->differing == differing; a.first++, b.first++)
        compare_once(c, &a);
}
