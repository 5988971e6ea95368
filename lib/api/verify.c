/* Doing a recorded job again, with a sink that finds what is no longer as recorded. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/api/run.h"
#include "lib/base/error.h"
#include "lib/record/recorded.h"
#include "lib/sink/outputs.h"

typedef struct {
    roccv_manifest *manifest;
    roccv_verdict *verdict;
    manifest_record record;
    ARRAY(roccv_finding) findings;
    byte_buffer text;      /* of the finding that is being written */
    size_t last_named;     /* the sample of the last finding */
    uint64_t named_images; /* of it, a bit for each */
    roccv_error failure;
} verification;

#define SAY(check, ...) (void)buffer_print(&(check)->text, &(check)->failure, __VA_ARGS__)

/* Of what has been said since the last. */
static void add_finding(verification *check, roccv_finding_kind kind)
{
    check->verdict->counts[kind]++;
    if (!array_append(&check->findings, &check->failure,
                      (roccv_finding){kind, (char *)check->text.data}))
        buffer_free(&check->text);
    check->text = (byte_buffer){0};
}

/* An input is named once, whichever of its copies shows the finding first. */
static void note_input(verification *check, made_image made, roccv_finding_kind kind,
                       const char *name, const char *detail)
{
    size_t index = made.result->sample->index;
    uint64_t bit = 1ull << (made.image - made.result->parts) % 64;
    check->named_images = check->last_named == index ? check->named_images : 0;
    check->last_named = index;
    if (check->named_images & bit)
        return;
    check->named_images |= bit;
    SAY(check, "%s%s", name, detail);
    add_finding(check, kind);
}

static void describe_change(verification *check, unsigned differences,
                            const manifest_record *record, made_image made)
{
    const sample_result *result = made.result;
    const result_part *picture = made.image;
    if (differences & NOW_FAILS)
        SAY(check, result->left_out ? "it is now left out: %s" : "it now fails: %s",
            result->failure);
    else if (differences & NO_LONGER_FAILS)
        SAY(check, "it no longer fails: %s", record->error);
    else if (differences == LABEL_DIFFERS)
        SAY(check, "its label, %" PRId32 ", is now %" PRId32, record->label,
            result->sample->input.label);
    else if (!(differences & PIXELS_DIFFER))
        SAY(check, "its %s",
            differences & MASK_DIFFERS   ? "mask"
            : differences & BOXES_DIFFER ? "boxes"
                                         : "measures");
    else if (strcmp(record->hash, picture->hash.hex) == 0)
        SAY(check, "it is now %s", roccv_shape_text(picture->pixels.shape).text);
    else
        SAY(check, "%s is now %s", record->hash, picture->hash.hex);
}

static void note_changed_result(verification *check, unsigned differences,
                                const manifest_record *record, made_image made)
{
    SAY(check, "%s", record->name);
    if (check->manifest->job.repeat > 1 || input_tiles(made.result->sample->input) > 1)
        SAY(check, ", copy %d", record->copy);
    if (made.result->view_count > 1)
        SAY(check, ", view %s", roccv_pipeline_view(check->manifest->pipeline, record->view));
    SAY(check, ": ");
    describe_change(check, differences, record, made);
    char words[1024];
    if (recorded_correction(check->manifest, record, made, words, sizeof words)) {
        SAY(check, " (a fault was corrected since the manifest was written: %s)", words);
        check->verdict->corrected++;
    }
    add_finding(check, ROCCV_RESULT_CHANGED);
}

/* A tar carries every member along, and a folder those that were named. */
static bool has_same_sidecars(const manifest_record *record, const input_sample *sample)
{
    byte_buffer bytes = {0};
    uint64_t carried = 0;
    FOR_EACH_PART (part, sample)
        if (part->role == ROLE_CARRIED && (record->member || part->is_named))
            output_load_carried(part, &bytes, &carried, &(roccv_error){0});
    buffer_free(&bytes);
    return record->carried_hash
               ? strcmp(record->carried_hash, hash_bytes(&carried, sizeof carried).hex) == 0
               : carried == 0;
}

static void check_image(verification *check, made_image made)
{
    const sample_result *result = made.result;
    const input_sample *sample = result->sample;
    const manifest_record *record = &check->record;
    const char *output = check->manifest->output;
    bool is_found;
    if (!recorded_claim(check->manifest, made, &check->record, &is_found, &check->failure))
        return;
    if (!is_found) {
        if (!(output && sample->input.kind != INPUT_MEMBER &&
              roccv_is_same_file(sample->input.path, output)))
            note_input(check, made, ROCCV_INPUT_ADDED, made.image->from->name, "");
        return;
    }
    unsigned differences = record_differences(check->manifest, record, made);
    const char *changed_part = record_changed_part(record, result);
    if (!changed_part && record->output_hash && made.image == result->parts &&
        !(record->member && record->view > 0) && !has_same_sidecars(record, sample))
        changed_part = ": its sidecars";
    if (!record_has_input(record, made)) {
        /* A list names its files whether or not they are still there. */
        bool is_gone = !sample->picture.hash.hex[0] && sample->input.kind != INPUT_FRAME &&
                       access(sample->input.path, F_OK) != 0 && errno == ENOENT;
        note_input(check, made, is_gone ? ROCCV_INPUT_MISSING : ROCCV_INPUT_CHANGED, record->name,
                   !differences && !result->failure ? " (its result is the same)" : "");
    } else if (changed_part) {
        note_input(check, made, ROCCV_INPUT_CHANGED, record->name, changed_part);
    } else if (differences) {
        note_changed_result(check, differences, record, made);
    } else {
        *(record->error && !result->left_out ? &check->verdict->same_failures
                                             : &check->verdict->matches) += 1;
    }
}

static bool is_sound(const verification *check, roccv_error *error)
{
    if (check->failure.status != ROCCV_OK)
        *error = check->failure;
    return check->failure.status == ROCCV_OK;
}

static bool commit(void *state, sample_result *result, roccv_error *error)
{
    verification *check = state;
    FOR_EACH_IMAGE (image, result)
        if (check->failure.status == ROCCV_OK)
            check_image(check, (made_image){result, image});
    return is_sound(state, error);
}

/* Returns whether the rest of the same file is worth checking. `record` says where in it to look,
 * or is NULL. */
static bool note_output(verification *check, const manifest_record *record, const char *path,
                        output_state state, const roccv_error *error)
{
    if (state == OUTPUT_SAME || state == OUTPUT_LOSSY) {
        *(state == OUTPUT_SAME ? &check->verdict->same_outputs : &check->verdict->lossy_outputs) +=
            1;
        return true;
    }
    SAY(check, "%s", path);
    if (state == OUTPUT_UNREADABLE)
        SAY(check, ": %s", error->message);
    else if (state == OUTPUT_CHANGED && record && path == check->manifest->boxes_output)
        SAY(check, ", image %s (%s)", record->annotations.image_id, record->name);
    else if (state == OUTPUT_CHANGED && record && record->row >= 0)
        SAY(check, ", row %" PRId64 " (%s)", record->row, record->name);
    else if (state == OUTPUT_CHANGED && record && record->member)
        SAY(check, ":%s", record->member);
    add_finding(check, state == OUTPUT_MISSING ? ROCCV_OUTPUT_MISSING : ROCCV_OUTPUT_CHANGED);
    return state == OUTPUT_CHANGED;
}

/* Files that hold many results, and are missing or unreadable. */
typedef struct {
    char output[PATH_MAX];
    bool boxes;
} lost_files;

static void check_file(verification *check, recorded_file file)
{
    roccv_error error;
    note_output(check, NULL, file.path,
                access(file.path, F_OK) == 0
                    ? recorded_check_bytes(file.path, 0, UINT64_MAX, file.hash, &error)
                    : OUTPUT_MISSING,
                &error);
}

static void check_outputs(verification *check, const manifest_record *record, lost_files *lost)
{
    roccv_manifest *manifest = check->manifest;
    const char *mask = record->annotations.mask_output;
    roccv_error error;
    if (record->output && strcmp(record->output, lost->output) != 0 &&
        !note_output(check, record, record->output, recorded_check_output(manifest, record, &error),
                     &error))
        snprintf(lost->output, sizeof lost->output, "%s", record->output);
    FOR_EACH (file, &record->sidecars)
        check_file(check, *file);
    if (record->annotations.boxes_file)
        check_file(check, (recorded_file){record->annotations.boxes_file,
                                          record->annotations.boxes_output_hash});
    if (mask)
        note_output(check, NULL, mask, recorded_check_mask(record, &error), &error);
    if (manifest->boxes_output && record->annotations.image_id && !lost->boxes)
        lost->boxes = !note_output(check, record, manifest->boxes_output,
                                   recorded_check_boxes(manifest, record, &error), &error);
}

static void check_records(verification *check, bool outputs)
{
    roccv_manifest *manifest = check->manifest;
    manifest_record *record = &check->record;
    lost_files lost = {0};
    bool follows_missing = false;
    for (size_t i = 0; i < manifest->count && check->failure.status == ROCCV_OK; i++) {
        if (!recorded_read(manifest, i, record, &check->failure))
            return;
        if (!record->claimed && (record->copy + record->view == 0 || !follows_missing)) {
            SAY(check, "%s", record->name);
            add_finding(check, ROCCV_INPUT_MISSING);
        }
        follows_missing = !record->claimed;
        if (outputs)
            check_outputs(check, record, &lost);
    }
    roccv_error error;
    if (outputs && manifest->labels_output)
        note_output(check, NULL, manifest->labels_output, recorded_check_labels(manifest, &error),
                    &error);
}

static void check_fonts(verification *check)
{
    FOR_EACH (font, &check->manifest->fonts) {
        content_hash hash;
        if (hash_file(font->path, &hash, &check->failure) && strcmp(hash.hex, font->hash) != 0) {
            SAY(check, "the font %s", font->path);
            add_finding(check, ROCCV_INPUT_CHANGED);
        }
    }
}

/* Checking outputs must not pass for want of any. */
static bool has_outputs(const roccv_manifest *manifest, roccv_error *error)
{
    if (manifest->has_lost_outputs)
        return FAIL(
            error, ROCCV_BAD_USAGE,
            "%s: the job wrote to standard output, which cannot be read back; leave out --outputs",
            manifest->path);
    return roccv_manifest_has_outputs(manifest) ||
           FAIL(error, ROCCV_BAD_USAGE, "%s: the job wrote no outputs; leave out --outputs",
                manifest->path);
}

bool roccv_verify(roccv_manifest *manifest, const roccv_job *job, bool outputs,
                  roccv_verdict *verdict, roccv_report *report, roccv_error *error)
{
    static const sink_type type = {NEEDS_HASHES, .commit = commit};
    *verdict = (roccv_verdict){0};
    *report = (roccv_report){0};
    verification check = {manifest, verdict};
    bool has_run = (manifest->commands == 0 ||
                    roccv_manifest_give_commands(manifest, &(roccv_input_options){0}, error)) &&
                   (!outputs || has_outputs(manifest, error)) &&
                   run_job(job, (result_sink){&type, &check}, report, error);
    if (has_run) {
        check_fonts(&check);
        check_records(&check, outputs);
    }
    record_free(&check.record);
    verdict->findings = check.findings.items;
    verdict->finding_count = check.findings.count;
    return has_run && is_sound(&check, error);
}

void roccv_verdict_free(roccv_verdict *verdict)
{
    for (size_t i = 0; i < verdict->finding_count; i++)
        free(verdict->findings[i].text);
    free(verdict->findings);
}
