/* Faults that have been corrected, so that `verify` can tell why a result differs from the manifest
 * of an earlier release. An entry applies only to the inputs and jobs that its fault touched. */
#include <stdio.h>

#include "lib/pipeline/pipeline.h"
#include "lib/record/recorded.h"

typedef struct {
    const roccv_job *job;
    const manifest_record *was;
    const sample_result *is;
    const sample_part *part;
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
    return change->is->failure && strstr(change->is->failure, cause);
}

static bool failed_with(const changed_result *change, const char *cause)
{
    return change->was->error && strstr(change->was->error, cause);
}

static bool labels_may_lie_either_way(const changed_result *change)
{
    return now_fails_with(change, "--mask-orientation") ||
           now_fails_with(change, "--box-orientation");
}

static bool stored_boxes_were_refused(const changed_result *change)
{
    return failed_with(change, "if the boxes ignore its EXIF orientation");
}

static bool mask_was_refused(const changed_result *change)
{
    return failed_with(change, "but a mask holds class numbers") ||
           failed_with(change, "but class numbers must be") ||
           (failed_with(change, "its mask ") && failed_with(change, " is not supported"));
}

static bool mask_was_scaled(const changed_result *change)
{
    const sample_part *mask = sample_find(change->is->sample, ROLE_MASK);
    return mask && mask->info.is_unscaled;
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
    return change->is->sample->input.repeat > 0;
}

static bool draws_x_and_y(const changed_result *change)
{
    const roccv_pipeline *pipeline = change->job->pipeline;
    FOR_EACH (stage, &pipeline->stages) {
        for (int i = 0; i < MAX_STAGE_ARGS; i++)
            if (stage->def->args[i].is_xy && stage->args[i].is_range)
                return true;
    }
    return false;
}

static bool is_taken_to_srgb(const changed_result *change)
{
    const roccv_pipeline *pipeline = change->job->pipeline;
    bool is_taken = change->input->is_converted;
    FOR_EACH (stage, &pipeline->stages)
        for (int i = 0; i < MAX_STAGE_ARGS; i++) {
            const file_arg *file = stage->args[i].file;
            is_taken |= file && file->image && file->image->profile;
        }
    return is_taken;
}

static bool is_oriented_by_text(const changed_result *change)
{
    return (change->input->metadata.quirks & QUIRK_TEXT_ORIENTATION) &&
           change->input->orientation > 1;
}

static bool had_alpha_changed(const changed_result *change)
{
    static const char *const culprits[] = {"value=", "gradient", "tophat", "blackhat", "conv"};
    bool has_culprit = failed_with(change, "value has 3 values");
    const char *replay =
        change->is->failure ? NULL : (const char *)change->is->parts->plan.replay.data;
    for (size_t i = 0; replay && i < COUNT_OF(culprits); i++)
        has_culprit |= strstr(replay, culprits[i]) != NULL;
    return change->input->shape.alpha && has_culprit;
}

static bool is_uncommon_tiff(const changed_result *change)
{
    unsigned quirks = QUIRK_BANDS | QUIRK_BYTE_PALETTE | QUIRK_LAB | QUIRK_PREVIEW_FIRST;
    return (change->input->metadata.quirks & quirks) ||
           now_fails_with(change, " bands, and an image has") ||
           now_fails_with(change, "raw file") ||
           failed_with(change, "signed samples is not supported");
}

static bool has_unused_alpha(const changed_result *change)
{
    return change->input->metadata.quirks & QUIRK_UNUSED_ALPHA;
}

static bool had_pixels_made_up(const changed_result *change)
{
    return now_fails_with(change, "damaged") || now_fails_with(change, "truncated") ||
           now_fails_with(change, "of a palette of") ||
           now_fails_with(change, "in 0..1 to be read as");
}

static bool follows_first_picture(const changed_result *change)
{
    return !change->part->is_first;
}

static bool has_several_pictures(const changed_result *change)
{
    FOR_EACH_PART (part, change->is->sample)
        if (part->role == ROLE_PICTURE && !part->is_first)
            return true;
    return false;
}

static bool is_labelled_by_its_place(const changed_result *change)
{
    input_entry input = change->is->sample->input;
    return input.kind == INPUT_MEMBER || input.class_from == CLASS_IN_LIST;
}

static bool was_sparse(const changed_result *change)
{
    return change->part->origin.kind == FROM_SPARSE;
}

enum { MOVES_DIFFER = PIXELS_DIFFER | MASK_DIFFERS | BOXES_DIFFER };

static const correction corrections[] = {
    {1, PIXELS_DIFFER, is_taken_to_srgb,
     "a picture that cannot carry its colour profile is converted to sRGB"},
    {1, MOVES_DIFFER | NOW_FAILS | NO_LONGER_FAILS, is_oriented_by_text,
     "an orientation in XMP, or in a PNG's text, is applied"},
    {1, PIXELS_DIFFER | NO_LONGER_FAILS, had_alpha_changed,
     "a border's colour is opaque, and differences leave alpha alone"},
    {1, MOVES_DIFFER | NOW_FAILS | NO_LONGER_FAILS, is_uncommon_tiff,
     "a TIFF's bands, colours and pages are read as they are meant, or refused"},
    {1, PIXELS_DIFFER | NO_LONGER_FAILS, has_unused_alpha,
     "a TGA that says it has no alpha is opaque"},
    {1, NOW_FAILS, had_pixels_made_up, "a file whose pixels would be made up is refused"},
    {1, MOVES_DIFFER | NOW_FAILS | NO_LONGER_FAILS, was_listed_before,
     "an input that is listed again is drawn again"},
    {1, MOVES_DIFFER | NO_LONGER_FAILS, follows_first_picture,
     "the pictures of a sample share their draws"},
    {1, NOW_FAILS, has_several_pictures, "the pictures of a sample fail together"},
    {1, LABEL_DIFFERS, is_labelled_by_its_place,
     "a list has the classes of its whole folder, and a tar's name is a class only if it holds "
     "nothing but pictures"},
    {1, NO_LONGER_FAILS, was_sparse, "a sparse member of a tar is read"},
    {1, MOVES_DIFFER, draws_x_and_y, "a range for an x and a y is drawn for each"},
    {1, NOW_FAILS, labels_may_lie_either_way,
     "the orientation of a mask or boxes is no longer guessed"},
    {1, NO_LONGER_FAILS, stored_boxes_were_refused,
     "boxes on the stored pixels are turned with them"},
    {1, MASK_DIFFERS, mask_was_scaled, "a mask's class numbers are not scaled"},
    {1, PIXELS_DIFFER, indices_were_scaled, "--color index does not scale numbers"},
    {1, NO_LONGER_FAILS, mask_was_refused, "masks of equal channels, and of wider types, are read"},
    {1, NO_LONGER_FAILS, was_not_found_in_coco,
     "a COCO image is matched by its base name, where that is unique"},
};

bool recorded_correction(const roccv_manifest *manifest, const manifest_record *record,
                         made_image made, char *words, size_t size)
{
    changed_result change = {&manifest->job, record, made.result, made.image->from,
                             &made.image->from->info};
    unsigned differences = record_differences(manifest, record, made), explained = 0;
    words[0] = '\0';
    for (const correction *c = corrections; c < corrections + COUNT_OF(corrections); c++)
        if (c->revision > manifest->revision && (c->explains & differences) &&
            c->applies(&change)) {
            size_t used = strlen(words);
            snprintf(words + used, size - used, "%s%s", used ? "; " : "", c->words);
            explained |= c->explains;
        }
    return differences != 0 && (differences & ~explained) == 0;
}
