/* roccv verify: does a recorded job again, and says what is no longer as recorded. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/job_options.h"
#include "cli/progress.h"

typedef enum {
    RESULT_CHANGED,
    INPUT_CHANGED,
    INPUT_MISSING,
    INPUT_ADDED,
    OUTPUT_CHANGED,
    OUTPUT_MISSING,
    FINDING_KINDS
} finding_kind;

static const struct {
    const char *state, *thing;
} finding_words[FINDING_KINDS] = {{"changed", "result"}, {"changed", "input"},
                                  {"missing", "input"},  {"added", "input"},
                                  {"changed", "output"}, {"missing", "output"}};

typedef struct {
    roccv_job job; /* only its engine options count */
    const char *root;
    bool outputs, quiet;

    roccv_manifest *manifest;
    FILE *findings; /* held back until the progress bar has gone */
    size_t counts[FINDING_KINDS];
    size_t matches, same_failures, same_outputs, lossy_outputs;
} verification;

/* Begins a line, for the caller to end. */
static FILE *begin_finding(verification *check, finding_kind kind, const char *name)
{
    check->counts[kind]++;
    fprintf(check->findings, "%s %s: %s", finding_words[kind].state, finding_words[kind].thing,
            name);
    return check->findings;
}

/* Hashes that either side lacks, as a failure does, are not compared. */
static bool differ(const char *a, const char *b)
{
    return a && b && strcmp(a, b) != 0;
}

static void note_changed_result(verification *check, const roccv_record *record,
                                const roccv_result *result)
{
    FILE *line = begin_finding(check, RESULT_CHANGED, record->name);
    if (check->manifest->job.repeat > 1)
        fprintf(line, ", copy %d", record->copy);
    if (result->error)
        fprintf(line, ": it now fails: %s\n", result->error);
    else if (!record->hash)
        fprintf(line, ": it no longer fails: %s\n", record->error);
    else if (roccv_record_matches(record, result->pixels.shape, result->hash))
        fprintf(line, ": its %s\n",
                differ(record->annotations.mask, result->annotations.record.mask) ? "mask"
                                                                                  : "boxes");
    else if (strcmp(record->hash, result->hash) == 0)
        fprintf(line, ": it is now %s\n", roccv_shape_text(result->pixels.shape).text);
    else
        fprintf(line, ": %s is now %s\n", record->hash, result->hash);
}

static bool check_result(void *context, const roccv_result *result)
{
    verification *check = context;
    const roccv_record *record = roccv_manifest_claim(check->manifest, result);
    const char *output = check->manifest->job.inputs.former_output;
    if (!record) {
        if (result->copy == 0 && !(output && is_same_file(result->path, output)))
            fputc('\n', begin_finding(check, INPUT_ADDED, result->name));
        return true;
    }

    bool is_same = result->error ? !record->hash
                                 : roccv_record_matches(record, result->pixels.shape, result->hash);
    const roccv_annotation_record *was = &record->annotations, *is = &result->annotations.record;
    is_same &= !differ(was->mask, is->mask) && !differ(was->boxes, is->boxes);
    const char *changed_part = differ(was->mask_input, is->mask_input)     ? "mask"
                               : differ(was->boxes_input, is->boxes_input) ? "boxes"
                                                                           : NULL;
    if (!roccv_record_has_input(record, result)) {
        /* A list names its files whether or not they are still there. */
        bool is_gone = !result->input_hash && access(result->path, F_OK) != 0 && errno == ENOENT;
        if (result->copy == 0)
            fputs(is_same && !result->error ? " (its result is the same)\n" : "\n",
                  begin_finding(check, is_gone ? INPUT_MISSING : INPUT_CHANGED, record->name));
    } else if (changed_part) {
        if (result->copy == 0)
            fprintf(begin_finding(check, INPUT_CHANGED, record->name), ": its %s\n", changed_part);
    } else if (!is_same) {
        note_changed_result(check, record, result);
    } else {
        *(record->error ? &check->same_failures : &check->matches) += 1;
    }
    return true;
}

/* Returns whether the rest of the same file is worth checking. */
static bool note_output(verification *check, const roccv_record *record, const char *path,
                        roccv_output_state state, const roccv_error *error)
{
    switch (state) {
    case ROCCV_OUTPUT_SAME: check->same_outputs++; return true;
    case ROCCV_OUTPUT_LOSSY: check->lossy_outputs++; return true;
    case ROCCV_OUTPUT_CHANGED:
        begin_finding(check, OUTPUT_CHANGED, path);
        if (record->row >= 0)
            fprintf(check->findings, ", row %" PRId64 " (%s)", record->row, record->name);
        if (record->member)
            fprintf(check->findings, ":%s", record->member);
        fputc('\n', check->findings);
        return true;
    case ROCCV_OUTPUT_MISSING:
        fputc('\n', begin_finding(check, OUTPUT_MISSING, path));
        return false;
    default:
        fprintf(begin_finding(check, OUTPUT_CHANGED, path), ": %s\n", error->message);
        return false;
    }
}

/* Files that hold many results, and are missing or unreadable. */
typedef struct {
    const char *output;
    bool boxes;
} lost_files;

static void check_outputs(verification *check, const roccv_record *record, lost_files *lost)
{
    roccv_manifest *manifest = check->manifest;
    const char *mask = record->annotations.mask_output;
    roccv_error error;
    if (record->output && !(lost->output && strcmp(record->output, lost->output) == 0) &&
        !note_output(check, record, record->output,
                     roccv_manifest_check_output(manifest, record, &error), &error))
        lost->output = record->output;
    if (mask)
        note_output(check, &(roccv_record){.row = -1}, mask,
                    roccv_manifest_check_mask(record, &error), &error);
    if (!manifest->boxes_output || !record->annotations.image_id || lost->boxes)
        return;
    roccv_output_state state = roccv_manifest_check_boxes(manifest, record, &error);
    if (state == ROCCV_OUTPUT_CHANGED)
        fprintf(begin_finding(check, OUTPUT_CHANGED, manifest->boxes_output),
                ", image %" PRIu64 " (%s)\n", record->annotations.image_id, record->name);
    else
        lost->boxes = !note_output(check, record, manifest->boxes_output, state, &error);
}

static void check_records(verification *check)
{
    lost_files lost = {0};
    for (size_t i = 0; i < check->manifest->record_count; i++) {
        const roccv_record *record = &check->manifest->records[i];
        if (!record->claimed && record->copy == 0)
            fputc('\n', begin_finding(check, INPUT_MISSING, record->name));
        if (check->outputs)
            check_outputs(check, record, &lost);
    }
}

static void print_verdict(const verification *check, const roccv_report *report, bool passed)
{
    fprintf(stderr, "%s: %zu result%s as recorded", passed ? "verified" : "NOT verified",
            check->matches, plural(check->matches));
    if (check->same_failures)
        fprintf(stderr, ", %zu failure%s as recorded", check->same_failures,
                plural(check->same_failures));
    if (check->outputs)
        fprintf(stderr, ", %zu output%s as recorded", check->same_outputs,
                plural(check->same_outputs));
    if (check->lossy_outputs)
        fprintf(stderr, ", %zu lossy output%s not compared", check->lossy_outputs,
                plural(check->lossy_outputs));
    for (int kind = 0; kind < FINDING_KINDS; kind++)
        if (check->counts[kind])
            fprintf(stderr, ", %zu %s %s%s", check->counts[kind], finding_words[kind].state,
                    finding_words[kind].thing, plural(check->counts[kind]));
    fprintf(stderr, "; on %s (%s)\n", report->on_gpu ? "gpu" : "cpu", report->device_name);
    if (check->counts[INPUT_MISSING] && report->images + report->failed == 0)
        fputs("No input was found. If the manifest has moved, give its former folder as --root.\n",
              stderr);
}

static int run_again(verification *check)
{
    char *findings = NULL;
    size_t size = 0;
    check->findings = open_memstream(&findings, &size);
    if (!check->findings)
        return complain(ROCCV_MACHINE_FAILED, "out of memory");

    roccv_job job = check->manifest->job;
    job.engine = check->job.engine;
    job.observer = (roccv_observer){check_result, check, .wants_hashes = true};
    roccv_report report;
    bool completed;
    int status = run_with_progress(job, check->quiet, &report, &completed);
    if (completed)
        check_records(check);
    if (fclose(check->findings) != 0) {
        status = complain(ROCCV_MACHINE_FAILED, "out of memory");
    } else if (completed) {
        fputs(findings, stdout);
        fflush(stdout);
        if (!check->quiet)
            print_verdict(check, &report, size == 0);
        status = size == 0 ? ROCCV_OK : ROCCV_BAD_INPUT;
    }
    roccv_report_free(&report);
    free(findings);
    return status;
}

static int verify(int argc, char **argv)
{
    static const option_def options[] = {
        {"root", "FOLDER", "take the manifest's paths from here, not from its own folder",
         offsetof(verification, root), option_text},
        {"outputs", NULL, "also check the stored outputs; lossy ones need only exist",
         offsetof(verification, outputs)},
        {"quiet", NULL, "show no progress bar and no summary", offsetof(verification, quiet),
         .letter = 'q'},
        {0}};
    verification check = {0};
    const option_group groups[] = {
        {"Options", options, &check},
        {"Speed (none of these changes a pixel)", engine_options, &check.job},
        {0}};
    operand_list operands;
    int status = options_parse(&command_verify, groups, argc, argv, &operands);
    if (status != KEEP_GOING)
        return status;
    if (operands.count != 1)
        return usage_error(&command_verify, "give one manifest");

    roccv_error error;
    check.manifest = roccv_manifest_read(operands.words[0], check.root, &error);
    status = check.manifest ? run_again(&check) : complain_of(&error);
    roccv_manifest_free(check.manifest);
    return status;
}

const command command_verify = {"verify", "MANIFEST",
                                "run a recorded job again, and compare the hashes", verify};
