#include "lib/record/settings.h"

#include <cJSON.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <xxhash.h>

static bool add_number(cJSON *settings, const char *key, int number)
{
    char digits[16];
    snprintf(digits, sizeof digits, "%d", number);
    return cJSON_AddStringToObject(settings, key, digits);
}

/* Which tar holds a result depends on every name before it, and a stage's padding may depend on
 * every image. A sum, since shards keep the list in different orders. */
static bool add_inputs(cJSON *settings, const destination *plan, const manifest_header *run)
{
    const input_list *inputs = plan->inputs;
    bool in_tars = plan->kind == TO_TARS;
    if (!in_tars && !inputs->opens_every_tar)
        return true;
    size_t count =
        inputs->opens_every_tar || run->request->inputs.shard.block ? inputs->total : inputs->count;
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        input_entry input = inputs_at(inputs, i);
        sum += XXH3_64bits_withSeed(input.name, strlen(input.name), in_tars ? input.place : 0) +
               (plan->writes_cls ? (uint64_t)input.label * (input.place + 1) : 0);
    }
    char text[64];
    snprintf(text, sizeof text, "%zu names with the hash %016" PRIx64, count, sum);
    return cJSON_AddStringToObject(settings, "inputs", text);
}

/* Text keeps a seed exact. A limit changes no pixel, and may be raised for the inputs that failed.
 */
static cJSON *as_texts(cJSON *values)
{
    cJSON *texts = values ? cJSON_CreateObject() : NULL;
    cJSON_DeleteItemFromObjectCaseSensitive(values, "max_pixels");
    for (const cJSON *item = texts ? values->child : NULL; item && texts; item = item->next) {
        char *printed = cJSON_IsString(item) ? NULL : cJSON_PrintUnformatted(item);
        if (!cJSON_AddStringToObject(texts, item->string, printed ? printed : item->valuestring)) {
            cJSON_Delete(texts);
            texts = NULL;
        }
        cJSON_free(printed);
    }
    cJSON_Delete(values);
    return texts;
}

static cJSON *describe(const destination *plan, const manifest_header *run)
{
    cJSON *settings = as_texts(manifest_settings(run));
    if (cJSON_AddStringToObject(settings, "format", plan->codec ? plan->extension + 1 : "auto") &&
        add_number(settings, "quality", plan->quality ? plan->quality : DEFAULT_QUALITY) &&
        (plan->tar_size == 0 || add_number(settings, "shard_size", plan->tar_size)) &&
        (!plan->writes_cls || cJSON_AddStringToObject(settings, "labels", "cls")) &&
        add_inputs(settings, plan, run))
        return settings;
    cJSON_Delete(settings);
    return NULL;
}

static const char *value_in(const cJSON *settings, const char *key)
{
    const char *value = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(settings, key));
    return value ? value : "unset";
}

static void note_difference(const cJSON *stored, const cJSON *settings, const char *key,
                            roccv_error *error)
{
    const char *was = value_in(stored, key), *is = value_in(settings, key);
    size_t used = strlen(error->message);
    if (strcmp(was, is) != 0)
        snprintf(error->message + used, sizeof error->message - used,
                 "\n  %s: was %.300s, is now %.300s", key, was, is);
}

static bool check_same(const cJSON *stored, const cJSON *settings, roccv_error *error)
{
    if (cJSON_Compare(stored, settings, true))
        return true;

    error_set(error, ROCCV_BAD_USAGE,
              "the outputs were made with other settings; run without --resume to replace them");
    for (const cJSON *item = settings->child; item; item = item->next)
        note_difference(stored, settings, item->string, error);
    for (const cJSON *item = stored->child; item; item = item->next)
        if (!cJSON_HasObjectItem(settings, item->string))
            note_difference(stored, settings, item->string, error);
    return false;
}

/* Fails if the record is of other settings, or can't be read. */
static bool compare_with_record(settings_record *record, roccv_error *error)
{
    cJSON *file;
    if (!record_read(record->path, &file, error))
        return false;
    const cJSON *stored = cJSON_GetObjectItemCaseSensitive(file, "settings");
    const cJSON *since = cJSON_GetObjectItemCaseSensitive(file, "since");
    bool agrees = !stored || check_same(stored, record->settings, error);
    record->is_stored = stored && agrees;
    if (record->is_stored && cJSON_IsNumber(since))
        record->since = since->valuedouble;
    cJSON_Delete(file);
    return agrees;
}

bool settings_open(settings_record *record, const destination *plan, const manifest_header *run,
                   roccv_error *error)
{
    if (!record_locate(plan, record->path, error))
        return blame_the_command(error);
    record->settings = describe(plan, run);
    if (!record->settings)
        return FAIL_NO_MEMORY(error);

    bool agrees = compare_with_record(record, error);
    if (!agrees && run->request->output.resume) {
        error_prefix(error, "cannot resume: %s", record->path);
        return blame_the_command(error);
    }
    /* If this run is cut short, the files that it has yet to replace must not pass for its own. */
    record->is_stored &= !plan->replaces_foreign_files;
    struct timespec now;
    if (!record->is_stored && (!agrees || plan->replaces_files) && timespec_get(&now, TIME_UTC))
        record->since = modified_at(&(struct stat){.st_mtim = now});
    return true;
}

static bool put_settings(cJSON *file, const void *context)
{
    const settings_record *record = context;
    /* Another shard may have got there first, and has seen files that this one has not. */
    if (record->since == 0 &&
        cJSON_Compare(cJSON_GetObjectItemCaseSensitive(file, "settings"), record->settings, true))
        return true;
    cJSON_DeleteItemFromObjectCaseSensitive(file, "since");
    cJSON_DeleteItemFromObjectCaseSensitive(file, "settings");
    return (record->since == 0 || cJSON_AddNumberToObject(file, "since", record->since)) &&
           cJSON_AddItemReferenceToObject(file, "settings", record->settings);
}

bool settings_store(const settings_record *record, roccv_error *error)
{
    if (record->is_stored)
        return true;
    /* Files are stamped by a coarse clock, which must have passed `since` before the first. */
    struct timespec tick;
    if (record->since > 0 && clock_getres(CLOCK_REALTIME_COARSE, &tick) == 0)
        nanosleep(&(struct timespec){.tv_nsec = 2 * tick.tv_nsec}, NULL);
    return record_update(record->path, put_settings, record, error);
}

void settings_close(settings_record *record)
{
    cJSON_Delete(record->settings);
}
