/* What a verification has found, as text, JSON and JUnit's XML. */
#include "cli/command.h"
#include "cli/json.h"
#include "cli/verify/verification.h"

static const struct {
    const char *state, *thing;
} finding_words[ROCCV_FINDING_KINDS] = {{"changed", "result"}, {"changed", "input"},
                                        {"missing", "input"},  {"added", "input"},
                                        {"changed", "output"}, {"missing", "output"}};

static void print_owner(FILE *stream, const verification *check, const recorded_job *recorded)
{
    if (check->count > 1)
        fprintf(stream, "%s: ", recorded->path);
}

static void print_verdict(const verification *check, const recorded_job *recorded,
                          const roccv_report *report)
{
    const roccv_verdict *verdict = &recorded->verdict;
    print_owner(stderr, check, recorded);
    fprintf(stderr, "%s: %zu result%s as recorded",
            verdict->finding_count == 0 ? "verified"
            : check->update             ? "out of date"
                                        : "NOT verified",
            verdict->matches, plural(verdict->matches));
    if (verdict->same_failures)
        fprintf(stderr, ", %zu failure%s as recorded", verdict->same_failures,
                plural(verdict->same_failures));
    if (recorded->checks_outputs)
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
    if (verdict->corrected && !check->update)
        fprintf(stderr,
                "A corrected fault accounts for %zu of the %zu changed result%s. --update "
                "replaces what it spoilt, and records it anew.\n",
                verdict->corrected, verdict->counts[ROCCV_RESULT_CHANGED],
                plural(verdict->counts[ROCCV_RESULT_CHANGED]));
    if (verdict->counts[ROCCV_INPUT_MISSING] && report->images + report->failed == 0)
        fputs("No input was found. If the manifest has moved, give its former folder as --root.\n",
              stderr);
}

static cJSON *add_entry(verification *check, const recorded_job *recorded, bool passes)
{
    cJSON *entry = cJSON_CreateObject();
    cJSON_AddStringToObject(entry, "manifest", recorded->path);
    cJSON_AddBoolToObject(entry, "pass", passes);
    cJSON_AddItemToArray(check->manifests, entry);
    return entry;
}

static void note_finding(verification *check, const recorded_job *recorded, roccv_finding finding,
                         cJSON *findings)
{
    char kind[32];
    snprintf(kind, sizeof kind, "%s %s", finding_words[finding.kind].state,
             finding_words[finding.kind].thing);
    junit_add(&check->junit, recorded->path, finding.text,
              check->update ? CASE_SKIPPED : CASE_FAILED, kind);
    if (!check->json) {
        print_owner(stdout, check, recorded);
        printf("%s: %s\n", kind, finding.text);
        return;
    }
    cJSON *entry = cJSON_CreateObject();
    cJSON_AddStringToObject(entry, "kind", kind);
    cJSON_AddStringToObject(entry, "text", finding.text);
    cJSON_AddItemToArray(findings, entry);
}

void note_verdict(verification *check, const recorded_job *recorded, const roccv_report *report)
{
    const roccv_verdict *verdict = &recorded->verdict;
    cJSON *entry = add_entry(check, recorded, verdict->finding_count == 0);
    cJSON_AddStringToObject(entry, "device", report->on_gpu ? "gpu" : "cpu");
    cJSON_AddNumberToObject(entry, "same_results", (double)verdict->matches);
    cJSON_AddNumberToObject(entry, "same_failures", (double)verdict->same_failures);
    cJSON_AddNumberToObject(entry, "same_outputs", (double)verdict->same_outputs);
    cJSON *findings = cJSON_AddArrayToObject(entry, "findings");
    for (size_t i = 0; i < verdict->finding_count; i++)
        note_finding(check, recorded, verdict->findings[i], findings);
    fflush(stdout);
    if (verdict->matches + verdict->same_failures > 0 || verdict->finding_count == 0)
        junit_add(&check->junit, recorded->path,
                  verdict->finding_count == 0 ? "as recorded" : "the rest", CASE_PASSED, NULL);
    if (verdict->lossy_outputs)
        complain(ROCCV_OK,
                 "warning: %zu lossy output%s could only be decoded, since a manifest of 0.1.0 "
                 "has no hash of the bytes written; run the job again to record them",
                 verdict->lossy_outputs, plural(verdict->lossy_outputs));
    if (!check->quiet)
        print_verdict(check, recorded, report);
}

void note_broken(verification *check, const recorded_job *recorded)
{
    cJSON_AddStringToObject(add_entry(check, recorded, false), "error", last_complaint());
    junit_add(&check->junit, recorded->path, "as recorded", CASE_BROKEN, last_complaint());
}

void note_unlisted(void *context, const char *path)
{
    verification *check = context;
    cJSON_AddItemToArray(check->unlisted, cJSON_CreateString(path));
    junit_add(&check->junit, "unlisted outputs", path, CASE_SKIPPED, "no manifest lists it");
    complain(ROCCV_OK, "warning: no manifest lists %s", path);
}

void note_removed(void *context, const char *path)
{
    verification *check = context;
    cJSON_AddItemToArray(check->removed, cJSON_CreateString(path));
    if (!check->json)
        printf("removed: %s\n", path);
}

int finish_findings(verification *check, int status)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "roccv_verify", 1);
    cJSON_AddBoolToObject(json, "pass", status == ROCCV_OK);
    cJSON_AddItemToObject(json, "manifests", check->manifests);
    cJSON_AddItemToObject(json, "unlisted_outputs", check->unlisted);
    cJSON_AddItemToObject(json, "removed", check->removed);
    if (check->json)
        status = imax(status, json_write("-", json));
    else
        cJSON_Delete(json);
    return junit_finish(&check->junit, "verify", status);
}
