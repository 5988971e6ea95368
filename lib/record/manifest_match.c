/* Matching fresh results with a manifest's records. */
#include "lib/base/error.h"
#include "lib/base/hash.h"
#include "lib/base/utf8.h"
#include "lib/record/recorded.h"

static table_key key_of(const char *name, int copy, int view)
{
    return table_key_of_text(name, (uint64_t)view << 32 | (uint64_t)copy);
}

static bool read_place(const roccv_manifest *manifest, size_t index, line_place *place,
                       roccv_error *error)
{
    return spool_read(&manifest->places, index * sizeof *place, place, sizeof *place, error);
}

bool recorded_add(roccv_manifest *manifest, const manifest_record *record, const char *line,
                  roccv_error *error)
{
    line_place place = {spool_size(&manifest->lines), strlen(line) + 1,
                        key_of(record->name, record->copy, record->view).low,
                        hash_name(record->input_hash ? record->input_hash : "")};
    manifest->rows += record->row >= 0 && record_stack(manifest, record) == 0;
    manifest->coco_images += record->annotations.image_id != NULL;
    return table_swap(&manifest->by_name, key_of(record->name, record->copy, record->view),
                      ++manifest->count, &place.previous, error) &&
           spool_append(&manifest->lines, line, place.size, error) &&
           spool_append(&manifest->places, &place, sizeof place, error);
}

bool recorded_read(roccv_manifest *manifest, size_t index, manifest_record *record,
                   roccv_error *error)
{
    line_place place;
    if (!read_place(manifest, index, &place, error) ||
        !buffer_allocate(&manifest->line, place.size, error) ||
        !spool_read(&manifest->lines, place.offset, manifest->line.data, place.size, error) ||
        !record_parse(manifest, (const char *)manifest->line.data, record, error))
        return false;
    record->index = index;
    record->claimed = place.is_claimed;
    return true;
}

/* Inputs from two folders may share a name. Their contents tell them apart, or else their order.
 * `*chosen` is one past the index. */
static bool choose(const roccv_manifest *manifest, table_key key, uint64_t input, uint64_t *chosen,
                   roccv_error *error)
{
    line_place place = {.is_claimed = true};
    if (manifest->next < manifest->count && !read_place(manifest, manifest->next, &place, error))
        return false;
    *chosen =
        !place.is_claimed && place.name == key.low && place.input == input ? manifest->next + 1 : 0;
    uint64_t at = 0;
    if (!*chosen && !table_get(&manifest->by_name, key, &at, error))
        return false;
    for (bool has_same = false; at; at = place.previous) {
        if (!read_place(manifest, at - 1, &place, error))
            return false;
        if (!place.is_claimed && (place.input == input || !has_same)) {
            *chosen = at;
            has_same = place.input == input;
        }
    }
    return true;
}

bool recorded_claim(roccv_manifest *manifest, made_image made, manifest_record *record,
                    bool *is_found, roccv_error *error)
{
    const char *name = utf8_escape(made.image->from->name, &manifest->escaped, error);
    uint64_t chosen = 0;
    if (!name || !choose(manifest, key_of(name, made.result->copy, made.result->view),
                         hash_name(made.image->from->hash.hex), &chosen, error))
        return false;
    *is_found = chosen != 0;
    manifest->next = chosen ? chosen : manifest->next;
    return !chosen ||
           (spool_write(&manifest->places,
                        (chosen - 1) * sizeof(line_place) + offsetof(line_place, is_claimed),
                        &(uint64_t){true}, sizeof(uint64_t), error) &&
            recorded_read(manifest, chosen - 1, record, error));
}

bool record_has_input(const manifest_record *record, made_image made)
{
    return strcmp(record->input_hash ? record->input_hash : "", made.image->from->hash.hex) == 0;
}

bool record_matches(const manifest_record *record, image_shape shape, const char *hash)
{
    int axes[] = {shape.channels, shape.height, shape.width, shape.channels};
    bool same_shape = record->type == shape.type &&
                      memcmp(record->axes, axes + !shape.planar, sizeof record->axes) == 0;
    return record->hash && strcmp(record->hash, hash) == 0 && (record->error || same_shape);
}

/* Hashes that either side lacks, as a failure does, are not compared. */
static bool differ(const char *was, content_hash is)
{
    return was && is.hex[0] && strcmp(was, is.hex) != 0;
}

const char *record_changed_part(const manifest_record *record, const sample_result *result)
{
    const sample_part *mask = sample_find(result->sample, ROLE_MASK),
                      *boxes = sample_find(result->sample, ROLE_BOXES);
    return mask && differ(record->annotations.mask_input, mask->hash)      ? ": its mask"
           : boxes && differ(record->annotations.boxes_input, boxes->hash) ? ": its boxes"
                                                                           : NULL;
}

unsigned record_differences(const roccv_manifest *manifest, const manifest_record *record,
                            made_image made)
{
    const sample_result *result = made.result;
    if (result->failure)
        return record->hash ? NOW_FAILS : 0;
    if (!record->hash)
        return NO_LONGER_FAILS;
    const annotation_record *was = &record->annotations;
    const result_part *mask = result_find(result, ROLE_MASK),
                      *boxes = result_find(result, ROLE_BOXES);
    bool has_label = manifest->has_labels && !record->error;
    return (record_matches(record, made.image->pixels.shape, made.image->hash.hex)
                ? 0
                : PIXELS_DIFFER) |
           (mask && differ(was->mask, mask->hash) ? MASK_DIFFERS : 0) |
           (boxes && differ(was->boxes, boxes->hash) ? BOXES_DIFFER : 0) |
           (was->measures && differ(was->measures, measures_hash(measures_of(result)))
                ? MEASURES_DIFFER
                : 0) |
           (has_label && record->label != result->sample->input.label ? LABEL_DIFFERS : 0);
}
