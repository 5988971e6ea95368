/* What a data set holds: a sink that counts and measures a job's results. */
#include <cJSON.h>
#include <stdio.h>

#include "lib/api/run.h"
#include "lib/base/error.h"
#include "lib/base/utf8.h"
#include "lib/roccv/check.h"
#include "lib/sample/moments.h"
#include "lib/source/inputs.h"

typedef struct {
    int width, height;
    size_t count;
} image_size;

/* The images that are decoded to one number of channels. Only arrays and --color keep make several.
 */
typedef struct {
    size_t images;
    channel_moments moments[MAX_CHANNELS];
} channel_group;

typedef struct {
    ARRAY(image_size) sizes;
    channel_group groups[MAX_CHANNELS + 1];
    cJSON *formats, *channels, *types, *unreadable;
    byte_buffer escaped;
} survey;

static void count_in(cJSON *counts, const char *key)
{
    cJSON *count = cJSON_GetObjectItemCaseSensitive(counts, key);
    if (count)
        cJSON_SetNumberHelper(count, count->valuedouble + 1);
    else
        cJSON_AddNumberToObject(counts, key, 1);
}

static bool measure(void *state, sample_result *result, sink_worker *worker, roccv_error *error)
{
    (void)state, (void)worker;
    result->ticket = sample_allocate(result->sample, sizeof(channel_moments[MAX_CHANNELS]), error);
    if (result->ticket)
        measure_moments(&result->parts->pixels, result->ticket);
    return result->ticket != NULL;
}

static bool add_text(survey *s, cJSON *object, const char *key, const char *text,
                     roccv_error *error)
{
    const char *valid = utf8_escape(text, &s->escaped, error);
    return valid && (cJSON_AddStringToObject(object, key, valid) || FAIL_NO_MEMORY(error));
}

static bool count(void *state, sample_result *result, roccv_error *error)
{
    survey *s = state;
    if (result->left_out)
        return true;
    if (result->state == RESULT_FAILED) {
        char title[PATH_MAX];
        cJSON *entry = cJSON_CreateObject();
        cJSON_AddItemToArray(s->unreadable, entry);
        return add_text(s, entry, "path", input_title(result->sample->input, title), error) &&
               add_text(s, entry, "error", result->failure, error);
    }
    const image_info *info = &result->sample->picture.info;
    count_in(s->formats, info->format);
    count_in(s->channels, (char[]){(char)('0' + info->stored.channels), '\0'});
    count_in(s->types, roccv_type_names[info->stored.type]);

    image_shape shape = result->parts->pixels.shape;
    const channel_moments *moments = result->ticket;
    channel_group *group = &s->groups[shape.channels];
    group->images++;
    for (int c = 0; c < shape.channels; c++)
        group->moments[c] = moments_merge(group->moments[c], moments[c]);
    return array_append(&s->sizes, error, (image_size){shape.width, shape.height, 1});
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
    array_sort(&s->sizes, of_width ? by_width : by_height);
    static const char *const names[] = {"min", "median", "max"};
    cJSON *spread = cJSON_AddObjectToObject(json, key);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        image_size size = s->sizes.items[i * (s->sizes.count - 1) / 2];
        cJSON_AddNumberToObject(spread, names[i], of_width ? size.width : size.height);
    }
}

static void add_sizes(cJSON *json, const survey *s)
{
    add_spread(json, "height", s, false);
    add_spread(json, "width", s, true);
    size_t distinct = 1;
    for (size_t i = 1; i < s->sizes.count; i++)
        if (by_width(&s->sizes.items[distinct - 1], &s->sizes.items[i]) == 0)
            s->sizes.items[distinct - 1].count++;
        else
            s->sizes.items[distinct++] = s->sizes.items[i];
    qsort(s->sizes.items, distinct, sizeof(image_size), by_count);

    cJSON *sizes = cJSON_AddObjectToObject(json, "sizes");
    for (size_t i = 0; i < distinct; i++) {
        char name[32];
        snprintf(name, sizeof name, "%dx%d", s->sizes.items[i].width, s->sizes.items[i].height);
        cJSON_AddNumberToObject(sizes, name, (double)s->sizes.items[i].count);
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
            channel_moments moments = group->moments[c];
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
    cJSON_AddNumberToObject(json, "images", (double)s->sizes.count);
    cJSON_AddNumberToObject(json, "failed", (double)report->failed);
    cJSON_AddItemReferenceToObject(json, "formats", s->formats);
    cJSON_AddItemReferenceToObject(json, "channels", s->channels);
    cJSON_AddItemReferenceToObject(json, "dtypes", s->types);
    if (s->sizes.count) {
        add_sizes(json, s);
        add_groups(json, s);
    }
    cJSON_AddItemReferenceToObject(json, "unreadable", s->unreadable);
    return json;
}

char *roccv_stats(const roccv_job *job, roccv_report *report, roccv_error *error)
{
    static const sink_type type = {NEEDS_PIXELS, .store = measure, .commit = count};
    cJSON *all = cJSON_CreateObject(), *findings = NULL;
    survey s = {.formats = cJSON_AddObjectToObject(all, "formats"),
                .channels = cJSON_AddObjectToObject(all, "channels"),
                .types = cJSON_AddObjectToObject(all, "dtypes"),
                .unreadable = cJSON_AddArrayToObject(all, "unreadable")};
    roccv_job each_picture = *job;
    each_picture.inputs.splits_samples = true;
    char *text = NULL;
    if (run_job(&each_picture, (result_sink){&type, &s}, report, error) &&
        !(text = cJSON_Print(findings = findings_of(&s, report))))
        error_set_no_memory(error);
    cJSON_Delete(findings);
    cJSON_Delete(all);
    array_free(&s.sizes);
    buffer_free(&s.escaped);
    return text;
}
