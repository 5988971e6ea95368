#include "lib/io/settings.h"

#include <cJSON.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#include "lib/io/atomic_file.h"
#include "lib/io/load.h"

#define VERSION_KEY "roccv_settings"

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
        inputs->opens_every_tar || run->inputs->shard.block ? inputs->total : inputs->count;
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
        add_number(settings, "quality", plan->quality) &&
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

static bool check_same(const cJSON *file, const cJSON *settings, roccv_error *error)
{
    const cJSON *stored = cJSON_GetObjectItemCaseSensitive(file, "settings");
    double version = cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(file, VERSION_KEY));
    if (version > SETTINGS_VERSION)
        return FAIL(error, ROCCV_BAD_USAGE, "it is of version %.0f, and needs a newer roccv",
                    version);
    if (version != SETTINGS_VERSION || !cJSON_IsObject(stored))
        return FAIL(error, ROCCV_BAD_USAGE, "it is damaged; run without --resume to start again");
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

static bool read_record(settings_record *record, roccv_error *error)
{
    byte_buffer text = {0};
    cJSON *file = NULL;
    if (load_file(record->path, &text, error)) {
        file = cJSON_ParseWithLength((const char *)text.data, text.size);
        record->is_stored = check_same(file, record->settings, error);
    }
    const cJSON *since = cJSON_GetObjectItemCaseSensitive(file, "since");
    if (record->is_stored)
        record->since = cJSON_IsNumber(since) ? since->valuedouble : 0;
    cJSON_Delete(file);
    buffer_free(&text);
    return record->is_stored;
}

static bool locate(const destination *plan, char *path, roccv_error *error)
{
    const char *base = path_base(plan->path);
    return plan->kind == TO_FOLDER ? path_print(path, error, "%s/" SETTINGS_FILE, plan->path)
                                   : path_print(path, error, "%.*s.%s" SETTINGS_FILE,
                                                (int)(base - plan->path), plan->path, base);
}

bool settings_open(settings_record *record, const destination *plan, const manifest_header *run,
                   roccv_error *error)
{
    if (!locate(plan, record->path, error))
        return blame_the_command(error);
    record->settings = describe(plan, run);
    if (!record->settings)
        return FAIL_NO_MEMORY(error);

    bool exists = access(record->path, F_OK) == 0;
    if (exists && read_record(record, error))
        return true;
    if (exists && run->resumes) {
        error_prefix(error, "cannot resume: %s", record->path);
        return blame_the_command(error);
    }
    /* If this run is cut short, the outputs that it has yet to replace must not pass for its own.
     */
    struct timespec now;
    if ((exists || plan->replaces_files) && timespec_get(&now, TIME_UTC))
        record->since = modified_at(&(struct stat){.st_mtim = now});
    return true;
}

static bool write_record(const settings_record *record, roccv_error *error)
{
    cJSON *file = cJSON_CreateObject();
    bool is_built = cJSON_AddNumberToObject(file, VERSION_KEY, SETTINGS_VERSION) &&
                    (record->since == 0 || cJSON_AddNumberToObject(file, "since", record->since)) &&
                    cJSON_AddItemReferenceToObject(file, "settings", record->settings);
    char *json = is_built ? cJSON_Print(file) : NULL;
    byte_buffer text = {0};
    bool written = (json ? buffer_print(&text, error, "%s\n", json) : FAIL_NO_MEMORY(error)) &&
                   atomic_save(record->path, text.data, text.size, error);
    buffer_free(&text);
    cJSON_free(json);
    cJSON_Delete(file);
    return written;
}

bool settings_store(settings_record *record, bool resumes, roccv_error *error)
{
    /* Files are stamped by a coarse clock, which must have passed `since` before the first. */
    struct timespec tick;
    if (!record->is_stored && record->since > 0 && clock_getres(CLOCK_REALTIME_COARSE, &tick) == 0)
        nanosleep(&(struct timespec){.tv_nsec = 2 * tick.tv_nsec}, NULL);
    /* Another shard may have got there first, and cleared this one's temporary. */
    if (!record->is_stored && !write_record(record, error) &&
        !read_record(record, &(roccv_error){0}))
        return blame_the_command(error);
    if (resumes)
        atomic_clear(record->path);
    return true;
}

void settings_close(settings_record *record)
{
    cJSON_Delete(record->settings);
}
