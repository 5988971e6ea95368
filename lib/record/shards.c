#include "lib/record/shards.h"

#include <inttypes.h>
#include <stdio.h>

#include "lib/base/error.h"

typedef struct {
    char key[20], list[40];
} job_texts;

/* Jobs over different folders may share an output, as the splits of a data set do. */
static job_texts describe(const roccv_job *request, const input_list *inputs)
{
    const roccv_input_options *options = &request->inputs;
    const char *first = options->path_count  ? options->paths[0]
                        : options->list.path ? options->list.path
                                             : "";
    char resolved[PATH_MAX] = "", folder[PATH_MAX];
    bool is_folder =
        path_print(folder, &(roccv_error){0}, "%s/", first) && realpath(folder, resolved);
    if (!is_folder && !(options->are_commands && options->path_count && *options->are_commands) &&
        path_resolve_folder(first, resolved, &(roccv_error){0}) && options->path_count)
        resolved[path_base(resolved) - resolved] = '\0';
    job_texts texts;
    snprintf(texts.key, sizeof texts.key, "%016" PRIx64, table_key_of_text(resolved, 0).low);
    snprintf(texts.list, sizeof texts.list, "%d/%016" PRIx64, options->shard.count, inputs->dealt);
    return texts;
}

static const cJSON *job_in(const cJSON *record, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(cJSON_GetObjectItemCaseSensitive(record, SHARDS_KEY),
                                            key);
}

static const char *list_of(const cJSON *job)
{
    const char *list = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(job, "list"));
    return list ? list : "";
}

static bool has_ended(const cJSON *job, int index)
{
    const cJSON *item, *ended = cJSON_GetObjectItemCaseSensitive(job, "ended");
    cJSON_ArrayForEach (item, ended)
        if (item->valueint == index)
            return true;
    return false;
}

static bool refuse(roccv_error *error)
{
    return FAIL(
        error, ROCCV_BAD_USAGE,
        "the inputs have changed, or their classes, since another shard of this job listed them, "
        "so some would "
        "be done twice and some not at all; run every shard again, the first with --overwrite");
}

static void forget(cJSON *record, const char *key)
{
    cJSON *jobs = cJSON_GetObjectItemCaseSensitive(record, SHARDS_KEY);
    cJSON_DeleteItemFromObjectCaseSensitive(jobs, key);
    if (jobs && (!jobs->child || !cJSON_IsObject(jobs)))
        cJSON_DeleteItemFromObjectCaseSensitive(record, SHARDS_KEY);
}

/* A shard that has ended once, and is run again, begins the job anew. */
bool shards_begin(cJSON *record, const roccv_job *request, const input_list *inputs,
                  roccv_error *error)
{
    roccv_shard shard = request->inputs.shard;
    job_texts texts = describe(request, inputs);
    const cJSON *job = job_in(record, texts.key);
    if (strcmp(list_of(job), texts.list) == 0)
        return true;
    if (strtol(list_of(job), NULL, 10) == shard.count && !request->output.overwrite &&
        cJSON_GetArraySize(cJSON_GetObjectItemCaseSensitive(job, "ended")) > 0 &&
        !has_ended(job, shard.index))
        return refuse(error);
    forget(record, texts.key);
    if (shard.count < 2)
        return true;
    cJSON *jobs = cJSON_GetObjectItemCaseSensitive(record, SHARDS_KEY);
    cJSON *own = cJSON_AddObjectToObject(jobs ? jobs : cJSON_AddObjectToObject(record, SHARDS_KEY),
                                         texts.key);
    return (cJSON_AddStringToObject(own, "list", texts.list) &&
            cJSON_AddArrayToObject(own, "ended")) ||
           FAIL_NO_MEMORY(error);
}

bool shards_finish(cJSON *record, const roccv_job *request, const input_list *inputs,
                   roccv_error *error)
{
    roccv_shard shard = request->inputs.shard;
    job_texts texts = describe(request, inputs);
    const cJSON *job = job_in(record, texts.key);
    cJSON *ended = cJSON_GetObjectItemCaseSensitive(job, "ended");
    if (!cJSON_IsArray(ended) || has_ended(job, shard.index))
        return true;
    if (strcmp(list_of(job), texts.list) != 0)
        return refuse(error);
    if (!cJSON_AddItemToArray(ended, cJSON_CreateNumber(shard.index)))
        return FAIL_NO_MEMORY(error);
    if (cJSON_GetArraySize(ended) >= shard.count)
        forget(record, texts.key);
    return true;
}
