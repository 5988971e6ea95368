/* Matching fresh results with a manifest's records. */
#include <stdlib.h>

#include "lib/base/error.h"
#include "lib/base/utf8.h"
#include "lib/record/recorded.h"

static int compare_names(const manifest_record *record, const char *name, int copy)
{
    int order = strcmp(record->name, name);
    return order ? order : (record->copy > copy) - (record->copy < copy);
}

static int compare_records(const void *left, const void *right)
{
    const manifest_record *a = *(manifest_record *const *)left,
                          *b = *(manifest_record *const *)right;
    int order = compare_names(a, b->name, b->copy);
    return order ? order : (a > b) - (a < b);
}

bool recorded_index(roccv_manifest *manifest, roccv_error *error)
{
    manifest->by_name =
        (manifest_record **)calloc(manifest->records.count + 1, sizeof(manifest_record *));
    if (!manifest->by_name)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < manifest->records.count; i++)
        manifest->by_name[i] = &manifest->records.items[i];
    qsort((void *)manifest->by_name, manifest->records.count, sizeof(manifest_record *),
          compare_records);
    return true;
}

/* The first record that does not sort before the name. The list ends with NULL. */
static manifest_record *const *find_name(const roccv_manifest *manifest, const char *name, int copy)
{
    size_t low = 0, high = manifest->records.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_names(manifest->by_name[middle], name, copy) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return manifest->by_name + low;
}

/* Inputs from two folders may share a name. Their contents tell them apart, or else their order. */
manifest_record *recorded_claim(roccv_manifest *manifest, const sample_result *result)
{
    const char *name =
        utf8_escape(result->sample->input.name, &manifest->escaped, &(roccv_error){0});
    if (!name)
        return NULL;
    manifest_record *chosen = NULL;
    for (manifest_record *const *at = find_name(manifest, name, result->copy);
         *at && compare_names(*at, name, result->copy) == 0; at++) {
        if ((*at)->claimed)
            continue;
        bool same_input = record_has_input(*at, result);
        chosen = same_input || !chosen ? *at : chosen;
        if (same_input)
            break;
    }
    if (chosen)
        chosen->claimed = true;
    return chosen;
}

bool record_has_input(const manifest_record *record, const sample_result *result)
{
    return strcmp(record->input_hash ? record->input_hash : "", result->sample->picture.hash.hex) ==
           0;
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
                            const sample_result *result)
{
    if (result->failure)
        return record->hash ? NOW_FAILS : 0;
    if (!record->hash)
        return NO_LONGER_FAILS;
    const annotation_record *was = &record->annotations;
    const result_part *mask = result_find(result, ROLE_MASK),
                      *boxes = result_find(result, ROLE_BOXES);
    bool has_label = manifest->has_labels && !record->error;
    return (record_matches(record, result->parts->pixels.shape, result->parts->hash.hex)
                ? 0
                : PIXELS_DIFFER) |
           (mask && differ(was->mask, mask->hash) ? MASK_DIFFERS : 0) |
           (boxes && differ(was->boxes, boxes->hash) ? BOXES_DIFFER : 0) |
           (has_label && record->label != result->sample->input.label ? LABEL_DIFFERS : 0);
}
