/* roccv stats: what a data set holds. The findings are gathered as JSON, and shown from that. */
#include <stdio.h>
#include <stdlib.h>

#include "cli/job_options.h"
#include "cli/json.h"
#include "cli/progress.h"

enum { COMMONEST_SIZES = 5 };

typedef struct {
    int width, height;
    size_t count;
} image_size;

/* The images that are decoded to one number of channels. Only arrays and --color keep make several.
 */
typedef struct {
    size_t images;
    roccv_moments moments[MAX_CHANNELS];
} channel_group;

typedef struct {
    roccv_job job;
    bool json, quiet;

    size_t images;
    image_size *sizes;
    channel_group groups[MAX_CHANNELS + 1];
    cJSON *formats, *channels, *types, *unreadable;
} survey;

static void count_in(cJSON *counts, const char *key)
{
    cJSON *count = cJSON_GetObjectItemCaseSensitive(counts, key);
    if (count)
        cJSON_SetNumberHelper(count, count->valuedouble + 1);
    else
        cJSON_AddNumberToObject(counts, key, 1);
}

static bool take_result(void *context, const roccv_result *result)
{
    survey *s = context;
    if (result->error) {
        cJSON *entry = cJSON_CreateObject();
        json_add_text(entry, "path", result->path);
        json_add_text(entry, "error", result->error);
        cJSON_AddItemToArray(s->unreadable, entry);
        return true;
    }
    if (!s->sizes && !(s->sizes = calloc(result->input_count, sizeof *s->sizes)))
        return false;
    image_shape shape = result->pixels.shape;
    s->sizes[s->images++] = (image_size){shape.width, shape.height, 1};
    count_in(s->formats, result->format);
    count_in(s->channels, (char[]){(char)('0' + result->stored.channels), '\0'});
    count_in(s->types, roccv_type_names[result->stored.type]);

    channel_group *group = &s->groups[shape.channels];
    group->images++;
    for (int c = 0; c < shape.channels; c++)
        group->moments[c] = roccv_moments_merge(group->moments[c], result->moments[c]);
    return true;
}

static int by_height(const void *a, const void *b)
{
    return ((const image_size *)a)->height - ((const image_size *)b)->height;
}

static int by_width(const void *a, const void *b)
{
    int order = ((const image_size *)a)->width - ((const image_size *)b)->width;
    return order ? order : by_height(a, b);
}

static int by_count(const void *a, const void *b)
{
    size_t left = ((const image_size *)a)->count, right = ((const image_size *)b)->count;
    return left == right ? by_width(a, b) : left > right ? -1 : 1;
}

static void add_spread(cJSON *json, const char *key, const survey *s, bool of_width)
{
    qsort(s->sizes, s->images, sizeof *s->sizes, of_width ? by_width : by_height);
    static const char *const names[] = {"min", "median", "max"};
    cJSON *spread = cJSON_AddObjectToObject(json, key);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        image_size size = s->sizes[i * (s->images - 1) / 2];
        cJSON_AddNumberToObject(spread, names[i], of_width ? size.width : size.height);
    }
}

static void add_sizes(cJSON *json, const survey *s)
{
    add_spread(json, "height", s, false);
    add_spread(json, "width", s, true);
    size_t distinct = 1;
    for (size_t i = 1; i < s->images; i++)
        if (by_width(&s->sizes[distinct - 1], &s->sizes[i]) == 0)
            s->sizes[distinct - 1].count++;
        else
            s->sizes[distinct++] = s->sizes[i];
    qsort(s->sizes, distinct, sizeof *s->sizes, by_count);

    cJSON *sizes = cJSON_AddObjectToObject(json, "sizes");
    for (size_t i = 0; i < distinct; i++) {
        char name[32];
        snprintf(name, sizeof name, "%dx%d", s->sizes[i].width, s->sizes[i].height);
        cJSON_AddNumberToObject(sizes, name, (double)s->sizes[i].count);
    }
}

/* `normalize` cannot divide by 0, so it leaves the scale of a flat channel alone. */
static void add_moments(cJSON *json, const channel_group *group, int channels)
{
    double values[2][MAX_CHANNELS];
    char stage[160];
    int length = snprintf(stage, sizeof stage, "normalize");
    for (int is_std = 0; is_std < 2; is_std++)
        for (int c = 0; c < channels; c++) {
            roccv_moments moments = group->moments[c];
            double value = is_std ? sqrt(moments.scatter / moments.count) : moments.mean;
            values[is_std][c] = value;
            length += snprintf(stage + length, sizeof stage - (size_t)length, "%c%.6g",
                               c ? ':' : "=,"[is_std], is_std && !(value > 0) ? 1 : value);
        }
    cJSON_AddItemToObject(json, "mean", cJSON_CreateDoubleArray(values[0], channels));
    cJSON_AddItemToObject(json, "std", cJSON_CreateDoubleArray(values[1], channels));
    cJSON_AddStringToObject(json, "normalize", stage);
}

static void add_groups(cJSON *json, const survey *s)
{
    int largest = 1;
    cJSON *groups = cJSON_CreateArray();
    for (int channels = 1; channels <= MAX_CHANNELS; channels++) {
        if (s->groups[channels].images == 0)
            continue;
        cJSON *group = cJSON_CreateObject();
        cJSON_AddNumberToObject(group, "channels", channels);
        cJSON_AddNumberToObject(group, "images", (double)s->groups[channels].images);
        add_moments(group, &s->groups[channels], channels);
        cJSON_AddItemToArray(groups, group);
        largest = s->groups[channels].images > s->groups[largest].images ? channels : largest;
    }
    add_moments(json, &s->groups[largest], largest);
    cJSON_AddItemToObject(json, "groups", groups);
}

static cJSON *findings_of(const survey *s, const roccv_report *report)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "roccv_stats", 1);
    cJSON_AddNumberToObject(json, "images", (double)s->images);
    cJSON_AddNumberToObject(json, "failed", (double)report->failed);
    json_add_skipped(json, &report->skipped);
    cJSON_AddItemReferenceToObject(json, "formats", s->formats);
    cJSON_AddItemReferenceToObject(json, "channels", s->channels);
    cJSON_AddItemReferenceToObject(json, "dtypes", s->types);
    if (s->images) {
        add_sizes(json, s);
        add_groups(json, s);
    }
    cJSON_AddItemReferenceToObject(json, "unreadable", s->unreadable);
    return json;
}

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

static void print_findings(const survey *s, const cJSON *json, const roccv_report *report)
{
    printf("%-11s %zu\n", "images", s->images);
    if (report->skipped.count)
        printf("%-11s %zu (%s)\n", "other files", report->skipped.count,
               roccv_describe_skipped(&report->skipped).text);
    if (s->images) {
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
    for (const cJSON *entry = s->unreadable->child; entry; entry = entry->next)
        printf("  %s: %s\n", cJSON_GetObjectItem(entry, "path")->valuestring,
               cJSON_GetObjectItem(entry, "error")->valuestring);
}

static int run_survey(survey *s)
{
    s->job.observer = (roccv_observer){take_result, s, .wants_moments = true};
    roccv_report report;
    bool completed;
    int status = run_with_progress(s->job, s->quiet, &report, &completed);
    if (completed && s->json) {
        status = imax(status, json_write("-", findings_of(s, &report)));
    } else if (completed) {
        cJSON *json = findings_of(s, &report);
        print_findings(s, json, &report);
        cJSON_Delete(json);
    }
    roccv_report_free(&report);
    return status;
}

static int stats(int argc, char **argv)
{
    static const option_def options[] = {
        {"json", NULL, "print the findings as JSON", offsetof(survey, json)},
        {"quiet", NULL, "show no progress bar", offsetof(survey, quiet), .letter = 'q'},
        {0}};
    survey s = {0};
    const option_group groups[] = {
        {"Options", options, &s},
        {"Pixels, read by default as normalize would see them", seed_options, &s.job},
        {NULL, decode_options, &s.job},
        {"Inputs", input_options, &s.job},
        {"Speed", engine_options, &s.job},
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
    cJSON *all = cJSON_CreateObject();
    s.formats = cJSON_AddObjectToObject(all, "formats");
    s.channels = cJSON_AddObjectToObject(all, "channels");
    s.types = cJSON_AddObjectToObject(all, "dtypes");
    s.unreadable = cJSON_AddArrayToObject(all, "unreadable");
    status = run_survey(&s);
    cJSON_Delete(all);
    free(s.sizes);
    roccv_pipeline_free(copy);
    return status;
}

const command command_stats = {
    "stats", "INPUT...", "count a data set's formats and sizes, and find its mean and std", stats};
