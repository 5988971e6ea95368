/* roccv verify: does a recorded job again, and says what is no longer as recorded. */
#include <stdio.h>

#include "cli/job_options.h"
#include "cli/progress.h"
#include "lib/roccv/check.h"

static const struct {
    const char *state, *thing;
} finding_words[ROCCV_FINDING_KINDS] = {{"changed", "result"}, {"changed", "input"},
                                        {"missing", "input"},  {"added", "input"},
                                        {"changed", "output"}, {"missing", "output"}};

typedef struct {
    roccv_job job; /* only its engine options count */
    const char *root;
    bool outputs, quiet;

    roccv_manifest *manifest;
    roccv_verdict verdict;
} verification;

static void print_verdict(const verification *check, const roccv_report *report)
{
    const roccv_verdict *verdict = &check->verdict;
    fprintf(stderr, "%s: %zu result%s as recorded",
            verdict->finding_count == 0 ? "verified" : "NOT verified", verdict->matches,
            plural(verdict->matches));
    if (verdict->same_failures)
        fprintf(stderr, ", %zu failure%s as recorded", verdict->same_failures,
                plural(verdict->same_failures));
    if (check->outputs)
        fprintf(stderr, ", %zu output%s as recorded", verdict->same_outputs,
                plural(verdict->same_outputs));
    if (verdict->lossy_outputs)
        fprintf(stderr, ", %zu lossy output%s not compared", verdict->lossy_outputs,
                plural(verdict->lossy_outputs));
    for (int kind = 0; kind < ROCCV_FINDING_KINDS; kind++)
        if (verdict->counts[kind])
            fprintf(stderr, ", %zu %s %s%s", verdict->counts[kind], finding_words[kind].state,
                    finding_words[kind].thing, plural(verdict->counts[kind]));
    fprintf(stderr, "; on %s (%s)\n", report->on_gpu ? "gpu" : "cpu", report->device_name);
    if (verdict->corrected)
        fprintf(stderr,
                "A corrected fault accounts for %zu of the %zu changed result%s. Run the job again "
                "to replace what it spoilt, and to record it anew.\n",
                verdict->corrected, verdict->counts[ROCCV_RESULT_CHANGED],
                plural(verdict->counts[ROCCV_RESULT_CHANGED]));
    if (verdict->counts[ROCCV_INPUT_MISSING] && report->images + report->failed == 0)
        fputs("No input was found. If the manifest has moved, give its former folder as --root.\n",
              stderr);
}

static bool run_verification(const roccv_job *job, void *context, roccv_report *report,
                             roccv_error *error)
{
    verification *check = context;
    return roccv_verify(check->manifest, job, check->outputs, &check->verdict, report, error);
}

static int run_again(verification *check)
{
    roccv_job job = roccv_manifest_job(check->manifest);
    job.engine = check->job.engine;
    roccv_verdict *verdict = &check->verdict;
    roccv_report report;
    bool completed;
    int status = run_with_progress(job, (job_runner){run_verification, check, .is_recorded = true},
                                   check->quiet, &report, &completed);
    if (completed) {
        for (size_t i = 0; i < verdict->finding_count; i++)
            printf("%s %s: %s\n", finding_words[verdict->findings[i].kind].state,
                   finding_words[verdict->findings[i].kind].thing, verdict->findings[i].text);
        fflush(stdout);
        if (verdict->lossy_outputs)
            complain(ROCCV_OK,
                     "warning: %zu lossy output%s could only be decoded, since a manifest of 0.1.0 "
                     "has no hash of the bytes written; run the job again to record them",
                     verdict->lossy_outputs, plural(verdict->lossy_outputs));
        if (!check->quiet)
            print_verdict(check, &report);
        status = verdict->finding_count == 0 ? ROCCV_OK : ROCCV_BAD_INPUT;
    }
    roccv_verdict_free(verdict);
    roccv_report_free(&report);
    return status;
}

static int verify(int argc, char **argv)
{
    static const roccv_option options[] = {
        {"root", "FOLDER", "take the manifest's paths from here, not from its own folder",
         offsetof(verification, root), roccv_set_text},
        {"outputs", NULL, "also check the files that the job wrote",
         offsetof(verification, outputs)},
        {"quiet", NULL, "show no progress bar and no summary", offsetof(verification, quiet),
         .letter = 'q'},
        {0}};
    verification check = {0};
    const option_group groups[] = {
        {"Options", options, &check},
        {"Speed (none of these changes a pixel)", roccv_engine_table, &check.job},
        {0}};
    operand_list operands;
    int status = options_parse(&command_verify, groups, argc, argv, &operands);
    if (status != KEEP_GOING)
        return status;
    if (operands.count == 0)
        return usage_error(&command_verify, "give one manifest");

    roccv_error error;
    check.manifest = roccv_manifest_read(operands.words[0], check.root, &error);
    if (!check.manifest)
        return complain_of(&error);
    roccv_input_options commands = {operands.words + 1, (size_t)operands.count - 1};
    status = roccv_expand_inputs(&commands, &error) &&
                     roccv_manifest_give_commands(check.manifest, &commands, &error)
                 ? run_again(&check)
                 : complain_of(&error);
    roccv_expanded_free(&commands);
    roccv_manifest_free(check.manifest);
    return status;
}

const command command_verify = {"verify", "MANIFEST [pipe:COMMAND...]",
                                "run a recorded job again, and compare the hashes", verify};
