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
    size_t last_named; /* one past the input of the last finding */
    size_t corrected;  /* changed results that a corrected fault accounts for */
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

/* An input is named once, whichever of its copies shows the finding first. */
static bool is_first_finding(verification *check, const roccv_result *result)
{
    bool is_first = check->last_named != result->input + 1;
    check->last_named = result->input + 1;
    return is_first;
}

static void describe_change(FILE *line, unsigned differences, const roccv_record *record,
                            const roccv_result *result)
{
    if (differences & ROCCV_NOW_FAILS)
        fprintf(line, "it now fails: %s", result->error);
    else if (differences & ROCCV_NO_LONGER_FAILS)
        fprintf(line, "it no longer fails: %s", record->error);
    else if (differences == ROCCV_LABEL_DIFFERS)
        fprintf(line, "its label, %" PRId32 ", is now %" PRId32, record->label, result->label);
    else if (!(differences & ROCCV_PIXELS_DIFFER))
        fprintf(line, "its %s", differences & ROCCV_MASK_DIFFERS ? "mask" : "boxes");
    else if (strcmp(record->hash, result->hash) == 0)
        fprintf(line, "it is now %s", roccv_shape_text(result->pixels.shape).text);
    else
        fprintf(line, "%s is now %s", record->hash, result->hash);
}

static void note_changed_result(verification *check, unsigned differences,
                                const roccv_record *record, const roccv_result *result)
{
    FILE *line = begin_finding(check, RESULT_CHANGED, record->name);
    if (check->manifest->job.repeat > 1)
        fprintf(line, ", copy %d", record->copy);
    fputs(": ", line);
    describe_change(line, differences, record, result);
    char words[1024];
    if (roccv_manifest_correction(check->manifest, record, result, words, sizeof words)) {
        fprintf(line, " (a fault was corrected since the manifest was written: %s)", words);
        check->corrected++;
    }
    fputc('\n', line);
}

static bool check_result(void *context, const roccv_result *result)
{
    verification *check = context;
    const roccv_record *record = roccv_manifest_claim(check->manifest, result);
    const char *output = check->manifest->job.inputs.earlier_output;
    if (!record) {
        if (!(output && is_same_file(result->path, output)) && is_first_finding(check, result))
            fputc('\n', begin_finding(check, INPUT_ADDED, result->name));
        return true;
    }

    unsigned differences = roccv_record_differences(check->manifest, record, result);
    const char *changed_part = roccv_record_changed_annotation(record, result);
    if (!roccv_record_has_input(record, result)) {
        /* A list names its files whether or not they are still there. */
        bool is_gone = !result->input_hash && access(result->path, F_OK) != 0 && errno == ENOENT;
        if (is_first_finding(check, result))
            fputs(!differences && !result->error ? " (its result is the same)\n" : "\n",
                  begin_finding(check, is_gone ? INPUT_MISSING : INPUT_CHANGED, record->name));
    } else if (changed_part) {
        if (is_first_finding(check, result))
            fprintf(begin_finding(check, INPUT_CHANGED, record->name), ": its %s\n", changed_part);
    } else if (differences) {
        note_changed_result(check, differences, record, result);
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
        fprintf(begin_finding(check, OUTPUT_CHANGED, manifest->boxes_output), ", image %s (%s)\n",
                record->annotations.image_id, record->name);
    else
        lost->boxes = !note_output(check, record, manifest->boxes_output, state, &error);
}

static void check_records(verification *check)
{
    lost_files lost = {0};
    for (size_t i = 0; i < check->manifest->record_count; i++) {
        const roccv_record *record = &check->manifest->records[i];
        if (!record->claimed && (i == 0 || record->copy == 0 || record[-1].claimed))
            fputc('\n', begin_finding(check, INPUT_MISSING, record->name));
        if (check->outputs)
            check_outputs(check, record, &lost);
    }
    const char *labels = check->manifest->labels_output;
    roccv_error error;
    if (check->outputs && labels)
        note_output(check, &(roccv_record){.row = -1}, labels,
                    roccv_manifest_check_labels(check->manifest, &error), &error);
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
    if (check->corrected)
        fprintf(stderr,
                "A corrected fault accounts for %zu of the %zu changed result%s. Run the job again "
                "to replace what it spoilt, and to record it anew.\n",
                check->corrected, check->counts[RESULT_CHANGED],
                plural(check->counts[RESULT_CHANGED]));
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
        if (check->lossy_outputs)
            complain(ROCCV_OK,
                     "warning: %zu lossy output%s could only be decoded, since a manifest of 0.1.0 "
                     "has no hash of the bytes written; run the job again to record them",
                     check->lossy_outputs, plural(check->lossy_outputs));
        if (!check->quiet)
            print_verdict(check, &report, size == 0);
        status = size == 0 ? ROCCV_OK : ROCCV_BAD_INPUT;
    }
    roccv_report_free(&report);
    free(findings);
    return status;
}

/* --outputs must not pass for want of anything to check. */
static bool can_check_outputs(const roccv_manifest *manifest, const char *path)
{
    const roccv_input_options *inputs = &manifest->job.inputs;
    if (manifest->has_lost_outputs)
        return !complain(ROCCV_BAD_USAGE,
                         "%s: the job wrote to standard output, which cannot be read back; leave "
                         "out --outputs",
                         path);
    return inputs->earlier_output || inputs->masks_output || manifest->boxes_output ||
           !complain(ROCCV_BAD_USAGE, "%s: the job wrote no outputs; leave out --outputs", path);
}

static int verify(int argc, char **argv)
{
    static const option_def options[] = {
        {"root", "FOLDER", "take the manifest's paths from here, not from its own folder",
         offsetof(verification, root), option_text},
        {"outputs", NULL, "also check the files that the job wrote",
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
    if (!check.manifest)
        return complain_of(&error);
    status = !check.outputs || can_check_outputs(check.manifest, operands.words[0])
                 ? run_again(&check)
                 : ROCCV_BAD_USAGE;
    roccv_manifest_free(check.manifest);
    return status;
}

const command command_verify = {"verify", "MANIFEST",
                                "run a recorded job again, and compare the hashes", verify};
