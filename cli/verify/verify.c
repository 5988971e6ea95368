/* roccv verify: does recorded jobs again, says what is no longer as recorded, and may update it. */
#include <stdlib.h>

#include "cli/job_options.h"
#include "cli/progress.h"
#include "cli/verify/verification.h"

static bool is_command(const char *word)
{
    return strncmp(word, ROCCV_PIPE, strlen(ROCCV_PIPE)) == 0 && !roccv_is_same_file(word, word);
}

/* Each manifest is followed by its commands. */
static void list_jobs(verification *check, operand_list operands)
{
    check->jobs = needed(calloc((size_t)operands.count, sizeof *check->jobs));
    for (const char *const *word = operands.words; word < operands.words + operands.count; word++)
        if (check->count > 0 && is_command(*word))
            check->jobs[check->count - 1].commands.path_count++;
        else
            check->jobs[check->count++] = (recorded_job){*word, .commands = {word + 1}};
}

static int read_job(verification *check, recorded_job *recorded, roccv_listing *listing)
{
    roccv_error error;
    if (roccv_expand_inputs(&recorded->commands, &error) &&
        (recorded->manifest = roccv_manifest_read(recorded->path, check->root, &error)) &&
        roccv_manifest_give_commands(recorded->manifest, &recorded->commands, &error) &&
        (!check->update || roccv_manifest_whole_job(recorded->manifest, &(roccv_job){0}, &error)) &&
        (!listing || roccv_listing_add(listing, recorded->manifest, &error)))
        return ROCCV_OK;
    int status = complain_of(&error);
    note_broken(check, recorded);
    roccv_manifest_free(recorded->manifest);
    recorded->manifest = NULL;
    return status;
}

static bool run_verification(const roccv_job *job, void *context, roccv_report *report,
                             roccv_error *error)
{
    recorded_job *recorded = context;
    return roccv_verify(recorded->manifest, job, recorded->checks_outputs, &recorded->verdict,
                        report, error);
}

static int verify_job(verification *check, recorded_job *recorded)
{
    roccv_job job = roccv_manifest_job(recorded->manifest);
    job.engine = check->job.engine;
    recorded->checks_outputs =
        check->update ? roccv_manifest_has_outputs(recorded->manifest) : check->outputs;
    roccv_report report;
    bool completed;
    int status =
        run_with_progress(job, (job_runner){run_verification, recorded, .is_recorded = true},
                          check->quiet, &report, &completed);
    const roccv_verdict *verdict = &recorded->verdict;
    if (completed) {
        note_verdict(check, recorded, &report);
        status = verdict->finding_count == 0 ? ROCCV_OK : ROCCV_BAD_INPUT;
    } else {
        note_broken(check, recorded);
        status = imax(status, check->update ? ROCCV_BAD_USAGE : ROCCV_BAD_INPUT);
    }
    /* Inputs that are only out of reach must not cost their golden data. */
    bool has_no_input = report.images + verdict->same_failures == 0;
    if (completed && check->update && verdict->counts[ROCCV_INPUT_MISSING] && has_no_input)
        status =
            complain(ROCCV_BAD_USAGE, "%s: none of its inputs was found, so nothing is updated",
                     recorded->path);
    roccv_report_free(&report);
    return status;
}

/* Only an input that has begun to fail is a failure. */
static int update_job(verification *check, const recorded_job *recorded,
                      const roccv_listing *before)
{
    roccv_job job;
    roccv_error error;
    if (!roccv_manifest_whole_job(recorded->manifest, &job, &error))
        return complain_of(&error);
    job.engine = check->job.engine;
    job.output.may_replace = roccv_listing_has;
    job.output.may_replace_context = before;
    roccv_report report;
    bool completed;
    int status = run_with_progress(job, (job_runner){.is_recorded = true}, check->quiet, &report,
                                   &completed);
    if (completed) {
        status = report.failed > recorded->verdict.same_failures ? ROCCV_BAD_INPUT : ROCCV_OK;
        if (!check->quiet)
            fprintf(stderr, "updated %s: %zu result%s\n", recorded->path, report.images,
                    plural(report.images));
    }
    roccv_report_free(&report);
    return status;
}

/* Files go only once every job has run, since one that a job gives up may now be another's. */
static int update_all(verification *check, const roccv_listing *before, roccv_listing *after)
{
    int status = ROCCV_OK;
    for (const recorded_job *each = check->jobs; each < check->jobs + check->count; each++) {
        if (each->verdict.finding_count > 0)
            status = imax(status, update_job(check, each, before));
        if (status > ROCCV_BAD_INPUT)
            return status;
        roccv_error error;
        /* A new manifest's paths lead from its own folder. */
        roccv_manifest *updated = roccv_manifest_read(
            each->path, each->verdict.finding_count ? NULL : check->root, &error);
        bool is_listed = updated && roccv_listing_add(after, updated, &error);
        roccv_manifest_free(updated);
        if (!is_listed)
            return complain_of(&error);
    }
    roccv_listing_remove(before, after, note_removed, check);
    roccv_listing_find_unlisted(after, note_unlisted, check);
    return status;
}

static bool would_overwrite(const verification *check, const roccv_listing *listing)
{
    bool is_read = listing && roccv_listing_has(listing, check->junit.path);
    for (int i = 0; i < check->count; i++)
        is_read |= roccv_is_same_file(check->junit.path, check->jobs[i].path);
    return is_read;
}

static int verify_all(verification *check, roccv_listing *before, roccv_listing *after)
{
    int status = ROCCV_OK;
    recorded_job *end = check->jobs + check->count;
    for (recorded_job *each = check->jobs; each < end; each++)
        status = imax(status, read_job(check, each, before));
    if (check->junit.path && would_overwrite(check, before)) {
        const char *path = check->junit.path;
        check->junit.path = NULL;
        return complain(ROCCV_BAD_USAGE, "--junit would overwrite %s, which is being checked",
                        path);
    }
    bool are_all_read = status == ROCCV_OK;
    for (recorded_job *each = check->jobs; each < end; each++)
        if (each->manifest)
            status = imax(status, verify_job(check, each));
    if (check->update && are_all_read && status <= ROCCV_BAD_INPUT)
        return update_all(check, before, after);
    if (check->outputs && are_all_read)
        roccv_listing_find_unlisted(before, note_unlisted, check);
    return status;
}

#define SETTING(field) offsetof(verification, field)

static const roccv_option options[] = {
    {"root", "FOLDER", "take the manifests' paths from here, not from their own folders",
     SETTING(root), roccv_set_text},
    {"outputs", NULL, "also check the files that the jobs wrote, and name others beside them",
     SETTING(outputs)},
    {"update", NULL, "show what has changed, and make the outputs and the manifests again",
     SETTING(update)},
    {"json", NULL, "print the findings as JSON", SETTING(json)},
    {"junit", "FILE", "write them as JUnit's XML", SETTING(junit.path), roccv_set_text},
    {"quiet", NULL, "show no progress bar and no summary", SETTING(quiet), .letter = 'q'},
    {0}};

static int verify(int argc, char **argv)
{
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
        return usage_error(&command_verify, "give one manifest or more");
    if (roccv_is_standard_output(check.junit.path))
        return usage_error(&command_verify, "--junit needs a file, since the findings are printed");

    list_jobs(&check, operands);
    check.manifests = cJSON_CreateArray();
    check.unlisted = cJSON_CreateArray();
    check.removed = cJSON_CreateArray();
    roccv_error error;
    bool lists = check.outputs || check.update || check.junit.path;
    roccv_listing *before = lists ? needed(roccv_listing_open(&error)) : NULL,
                  *after = needed(roccv_listing_open(&error));
    status = finish_findings(&check, verify_all(&check, before, after));
    roccv_listing_close(before);
    roccv_listing_close(after);
    for (recorded_job *each = check.jobs; each < check.jobs + check.count; each++) {
        roccv_verdict_free(&each->verdict);
        roccv_manifest_free(each->manifest);
        roccv_expanded_free(&each->commands);
    }
    free(check.jobs);
    return status;
}

const command command_verify = {"verify", "MANIFEST [pipe:COMMAND...]...",
                                "run recorded jobs again, and compare the hashes", verify};
