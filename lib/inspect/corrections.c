/* Faults that have been corrected, so that `verify` can tell why a result differs from the manifest
 * of an earlier release. An entry applies only to the inputs and jobs that its fault touched. */
#include <stdio.h>

#include "lib/inspect/recorded.h"
#include "lib/io/reader.h"
#include "lib/pipeline/pipeline.h"

typedef struct {
    const roccv_job *job;
    const roccv_record *was;
    const roccv_result *is;
    const image_info *input; /* zeroed if it cannot be opened */
} changed_result;

typedef struct {
    int revision;      /* the first MANIFEST_REVISION without the fault */
    unsigned explains; /* the kinds of difference that it can make */
    bool (*applies)(const changed_result *change);
    const char *words; /* what happens now */
} correction;

static bool now_fails_with(const changed_result *change, const char *cause)
{
    return change->is->error && strstr(change->is->error, cause);
}

static bool failed_with(const changed_result *change, const char *cause)
{
    return change->was->error && strstr(change->was->error, cause);
}

static bool mask_may_lie_either_way(const changed_result *change)
{
    return now_fails_with(change, "--mask-orientation");
}

static bool mask_was_refused(const changed_result *change)
{
    return failed_with(change, "but a mask holds class numbers") ||
           failed_with(change, "but class numbers must be") ||
           (failed_with(change, "its mask ") && failed_with(change, " is not supported"));
}

static bool mask_was_scaled(const changed_result *change)
{
    return change->is->annotations.mask_is_unscaled;
}

static bool indices_were_scaled(const changed_result *change)
{
    return change->input->is_unscaled;
}

static bool was_not_found_in_coco(const changed_result *change)
{
    return failed_with(change, "has no image whose file_name is");
}

static bool was_listed_before(const changed_result *change)
{
    return change->is->repeat > 0;
}

static bool draws_x_and_y(const changed_result *change)
{
    const roccv_pipeline *pipeline = change->job->pipeline;
    for (int position = 0; position < pipeline->stage_count; position++) {
        const pipeline_stage *stage = pipeline_stage_at(pipeline, position);
        for (int i = 0; i < MAX_STAGE_ARGS; i++)
            if (stage->def->args[i].is_xy && stage->args[i].is_range)
                return true;
    }
    return false;
}

enum { MOVES_DIFFER = ROCCV_PIXELS_DIFFER | ROCCV_MASK_DIFFERS | ROCCV_BOXES_DIFFER };

static const correction corrections[] = {
    {1, MOVES_DIFFER | ROCCV_NOW_FAILS | ROCCV_NO_LONGER_FAILS, was_listed_before,
     "an input that is listed again is drawn again"},
    {1, MOVES_DIFFER, draws_x_and_y, "a range for an x and a y is drawn for each"},
    {1, ROCCV_NOW_FAILS, mask_may_lie_either_way, "a mask's orientation is no longer guessed"},
    {1, ROCCV_MASK_DIFFERS, mask_was_scaled, "a mask's class numbers are not scaled"},
    {1, ROCCV_PIXELS_DIFFER, indices_were_scaled, "--color index does not scale numbers"},
    {1, ROCCV_NO_LONGER_FAILS, mask_was_refused,
     "masks of equal channels, and of wider types, are read"},
    {1, ROCCV_NO_LONGER_FAILS, was_not_found_in_coco,
     "a COCO image is matched by its base name, where that is unique"},
};

bool roccv_manifest_correction(const roccv_manifest *manifest, const roccv_record *record,
                               const roccv_result *result, char *words, size_t size)
{
    changed_result change = {&manifest->job, record, result, result->header};
    unsigned differences = roccv_record_differences(manifest, record, result), explained = 0;
    words[0] = '\0';
    for (const correction *c = corrections; c < corrections + COUNT_OF(corrections); c++)
        if (c->revision > ((const recorded_job *)manifest)->revision &&
            (c->explains & differences) && c->applies(&change)) {
            size_t used = strlen(words);
            snprintf(words + used, size - used, "%s%s", used ? "; " : "", c->words);
            explained |= c->explains;
        }
    return differences != 0 && (differences & ~explained) == 0;
}
