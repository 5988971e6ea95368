/* Matching fresh results with a manifest's records. */
#include <stdlib.h>

#include "lib/base/error.h"
#include "lib/base/utf8.h"
#include "lib/record/recorded.h"

static int compare_names(const roccv_record *record, const char *name, int copy)
{
    int order = strcmp(record->name, name);
    return order ? order : (record->copy > copy) - (record->copy < copy);
}

static int compare_records(const void *left, const void *right)
{
    const roccv_record *a = *(roccv_record *const *)left, *b = *(roccv_record *const *)right;
    int order = compare_names(a, b->name, b->copy);
    return order ? order : (a > b) - (a < b);
}

bool recorded_index(recorded_job *recorded, roccv_error *error)
{
    roccv_manifest *manifest = &recorded->manifest;
    manifest->records = recorded->records.items;
    recorded->by_name = (roccv_record **)calloc(manifest->record_count + 1, sizeof(roccv_record *));
    if (!recorded->by_name)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < manifest->record_count; i++)
        recorded->by_name[i] = &manifest->records[i];
    qsort((void *)recorded->by_name, manifest->record_count, sizeof(roccv_record *),
          compare_records);
    return true;
}

/* The first record that does not sort before the name. The list ends with NULL. */
static roccv_record *const *find_name(const recorded_job *recorded, const char *name, int copy)
{
    size_t low = 0, high = recorded->manifest.record_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_names(recorded->by_name[middle], name, copy) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return recorded->by_name + low;
}

/* Inputs from two folders may share a name. Their contents tell them apart, or else their order. */
roccv_record *roccv_manifest_claim(roccv_manifest *manifest, const roccv_result *result)
{
    recorded_job *recorded = (recorded_job *)manifest;
    const char *name = utf8_escape(result->name, &recorded->escaped, &(roccv_error){0});
    if (!name)
        return NULL;
    roccv_record *chosen = NULL;
    for (roccv_record *const *at = find_name(recorded, name, result->copy);
         *at && compare_names(*at, name, result->copy) == 0; at++) {
        if ((*at)->claimed)
            continue;
        bool same_input = roccv_record_has_input(*at, result);
        chosen = same_input || !chosen ? *at : chosen;
        if (same_input)
            break;
    }
    if (chosen)
        chosen->claimed = true;
    return chosen;
}

bool roccv_record_has_input(const roccv_record *record, const roccv_result *result)
{
    if (!record->input_hash || !result->input_hash)
        return !record->input_hash && !result->input_hash;
    return strcmp(record->input_hash, result->input_hash) == 0;
}

bool roccv_record_matches(const roccv_record *record, image_shape shape, const char *hash)
{
    int axes[] = {shape.channels, shape.height, shape.width, shape.channels};
    bool same_shape = record->type == shape.type &&
                      memcmp(record->axes, axes + !shape.planar, sizeof record->axes) == 0;
    return record->hash && strcmp(record->hash, hash) == 0 && (record->error || same_shape);
}

/* Hashes that either side lacks, as a failure does, are not compared. */
static bool differ(const char *a, const char *b)
{
    return a && b && strcmp(a, b) != 0;
}

const char *roccv_record_changed_annotation(const roccv_record *record, const roccv_result *result)
{
    const roccv_annotation_record *was = &record->annotations, *is = &result->annotations.record;
    return differ(was->mask_input, is->mask_input)     ? "mask"
           : differ(was->boxes_input, is->boxes_input) ? "boxes"
                                                       : NULL;
}

unsigned roccv_record_differences(const roccv_manifest *manifest, const roccv_record *record,
                                  const roccv_result *result)
{
    if (result->error)
        return record->hash ? ROCCV_NOW_FAILS : 0;
    if (!record->hash)
        return ROCCV_NO_LONGER_FAILS;
    const roccv_annotation_record *was = &record->annotations, *is = &result->annotations.record;
    bool has_label = manifest->has_labels && !record->error;
    return (roccv_record_matches(record, result->pixels.shape, result->hash)
                ? 0
                : ROCCV_PIXELS_DIFFER) |
           (differ(was->mask, is->mask) ? ROCCV_MASK_DIFFERS : 0) |
           (differ(was->boxes, is->boxes) ? ROCCV_BOXES_DIFFER : 0) |
           (has_label && record->label != result->label ? ROCCV_LABEL_DIFFERS : 0);
}
