/* roccv stats: what a data set holds. The findings come as JSON, and are shown from that. */
#include <stdio.h>
#include <stdlib.h>

#include "cli/job_options.h"
#include "cli/json.h"
#include "cli/progress.h"
#include "lib/roccv/check.h"

enum { COMMONEST_SIZES = 5 };

typedef struct {
    roccv_job job;
    bool json, quiet;
    char *findings;
} survey;

/* One line for a member that is an object of whole numbers. */
static void print_counts(const cJSON *json, const char *key, const char *joint, int most)
{
    const cJSON *counts = cJSON_GetObjectItem(json, key);
    printf("%-11s", key);
    int shown = 0;
    for (const cJSON *item = counts->child; item && shown < most; item = item->next)
        printf("%s%s%s%.0f", shown++ ? ", " : " ", item->string, joint, item->valuedouble);
    if (shown < cJSON_GetArraySize(counts))
        printf(", and %d more", cJSON_GetArraySize(counts) - shown);
    putchar('\n');
}

static void print_group(const cJSON *group, bool is_only)
{
    if (!is_only)
        printf("\n%-11s %d with %d channel(s)\n", "images",
               cJSON_GetObjectItem(group, "images")->valueint,
               cJSON_GetObjectItem(group, "channels")->valueint);
    for (const cJSON *list = group->child; list; list = list->next) {
        if (!cJSON_IsArray(list))
            continue;
        printf("%-11s", list->string);
        for (const cJSON *value = list->child; value; value = value->next)
            printf(" %.6f", value->valuedouble);
        putchar('\n');
    }
    printf("%-11s %s\n", "stage", cJSON_GetObjectItem(group, "normalize")->valuestring);
}

static void print_findings(const cJSON *json, const roccv_report *report)
{
    printf("%-11s %zu\n", "images", report->images);
    if (report->skipped.count)
        printf("%-11s %zu (%s)\n", "other files", report->skipped.count,
               roccv_describe_skipped(&report->skipped).text);
    if (report->images) {
        print_counts(json, "formats", ": ", INT16_MAX);
        print_counts(json, "channels", ": ", INT16_MAX);
        print_counts(json, "dtypes", ": ", INT16_MAX);
        print_counts(json, "sizes", ": ", COMMONEST_SIZES);
        print_counts(json, "width", " ", INT16_MAX);
        print_counts(json, "height", " ", INT16_MAX);
        const cJSON *groups = cJSON_GetObjectItem(json, "groups");
        for (const cJSON *group = groups->child; group; group = group->next)
            print_group(group, !groups->child->next);
    }
    printf("%-11s %zu\n", "unreadable", report->failed);
    for (const cJSON *entry = cJSON_GetObjectItem(json, "unreadable")->child; entry;
         entry = entry->next)
        printf("  %s: %s\n", cJSON_GetObjectItem(entry, "path")->valuestring,
               cJSON_GetObjectItem(entry, "error")->valuestring);
}

static bool gather(const roccv_job *job, void *context, roccv_report *report, roccv_error *error)
{
    survey *s = context;
    return (s->findings = roccv_stats(job, report, error));
}

static int run_survey(survey *s)
{
    roccv_report report;
    bool completed;
    int status = run_with_progress(s->job, (job_runner){gather, s}, s->quiet, &report, &completed);
    cJSON *json = completed ? cJSON_Parse(s->findings) : NULL;
    if (json && !s->json) {
        print_findings(json, &report);
        cJSON_Delete(json);
    } else if (completed) {
        json_add_skipped(json, &report.skipped);
        status = imax(status, json_write("-", json));
    }
    free(s->findings);
    roccv_report_free(&report);
    return status;
}

static int stats(int argc, char **argv)
{
    static const roccv_option options[] = {
        {"json", NULL, "print the findings as JSON", offsetof(survey, json)},
        {"quiet", NULL, "show no progress bar", offsetof(survey, quiet), .letter = 'q'},
        {0}};
    survey s = {0};
    const option_group groups[] = {
        {"Options", options, &s},
        {"Pixels, read by default as normalize would see them", roccv_seed_table, &s.job},
        {NULL, roccv_decode_table, &s.job},
        {"Inputs", input_options, &s.job},
        {"Speed", roccv_engine_table, &s.job},
        {0}};
    operand_list operands;
    int status = options_parse(&command_stats, groups, argc, argv, &operands);
    if (status != KEEP_GOING)
        return status;
    if (operands.count == 0 && !s.job.inputs.list.path)
        return usage_error(&command_stats,
                           "no inputs: give files, folders or a synth: description");

    roccv_error error;
    roccv_pipeline *copy = roccv_pipeline_parse("copy", &error);
    if (!copy)
        return complain_of(&error);
    s.job.pipeline = copy;
    roccv_default_to_rgb(&s.job.decode);
    s.job.inputs.paths = operands.words;
    s.job.inputs.path_count = (size_t)operands.count;
    status = run_survey(&s);
    roccv_pipeline_free(copy);
    return status;
}

const command command_stats = {
    "stats", "INPUT...", "count a data set's formats and sizes, and find its mean and std", stats};
