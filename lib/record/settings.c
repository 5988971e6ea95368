#include "lib/record/settings.h"

#include <cJSON.h>
#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

#include "lib/record/shards.h"
#include "lib/resume/record_file.h"

static bool add_number(cJSON *settings, const char *key, int number)
{
    char digits[16];
    snprintf(digits, sizeof digits, "%d", number);
    return cJSON_AddStringToObject(settings, key, digits);
}

typedef struct {
    bool by_place, takes_foreign;
    size_t count;
    uint64_t sum;
} name_digest;

static bool digest_name(void *context, input_sample *sample, roccv_error *error)
{
    (void)error;
    name_digest *digest = context;
    input_entry input = sample->input;
    if (input.kind != INPUT_FAULT && (!input.is_foreign || digest->takes_foreign)) {
        digest->count++;
        digest->sum += XXH3_64bits_withSeed(input.name, strlen(input.name),
                                            digest->by_place ? input.place : 0);
    }
    return true;
}

/* Which tar holds a result depends on every name before it, and a stage's padding may depend on
 * every image. With a gap in the list, or a stream, they are not known. */
static bool add_inputs(cJSON *settings, const destination *plan)
{
    const input_list *inputs = plan->inputs;
    bool depends_on_all = inputs->needs.opens_every_tar && !inputs->needs.is_surveyed;
    name_digest digest = {plan->kind == TO_TARS, depends_on_all || inputs->options.shard.block};
    if ((!digest.by_place && !depends_on_all) || inputs->has_streams || inputs->has_gaps)
        return true;
    if (!inputs_walk(inputs, digest_name, &digest, &(roccv_error){0}))
        return false;
    char text[64];
    snprintf(text, sizeof text, "%zu names with the hash %016" PRIx64, digest.count, digest.sum);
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
        add_number(settings, "quality", codec_quality(plan->codec, &plan->encoding)) &&
        (!plan->encoding.given ||
         cJSON_AddStringToObject(settings, "encoder", run->request->output.format)) &&
        (!plan->encoding.keeps ||
         cJSON_AddStringToObject(settings, "keep", run->request->output.keep)) &&
        (!plan->splits.count ||
         cJSON_AddStringToObject(settings, "split", run->request->output.split)) &&
        (plan->tar_size == 0 || add_number(settings, "shard_size", plan->tar_size)) &&
        (!plan->writes_cls || cJSON_AddStringToObject(settings, "labels", "cls")) &&
        add_inputs(settings, plan))
        return settings;
    cJSON_Delete(settings);
    return NULL;
}

static const char *value_in(const cJSON *settings, const char *key)
{
    const char *value = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(settings, key));
    return value ? value : "unset";
}

static bool has_changed(const cJSON *stored, const cJSON *settings, const char *key)
{
    return strcmp(value_in(stored, key), value_in(settings, key)) != 0;
}

static void note_difference(const cJSON *stored, const cJSON *settings, const char *key,
                            roccv_error *error)
{
    size_t used = strlen(error->message);
    if (has_changed(stored, settings, key))
        snprintf(error->message + used, sizeof error->message - used,
                 "\n  %s: was %.300s, is now %.300s", key, value_in(stored, key),
                 value_in(settings, key));
}

/* One that lacks the digest of the inputs goes with any. Those of a release with no ledger were
 * made in another way, and its outputs are all computed again anyway. */
static bool are_same(const cJSON *record, const cJSON *settings, bool minds_inputs)
{
    cJSON *stored = cJSON_Duplicate(cJSON_GetObjectItemCaseSensitive(record, "settings"), true),
          *own = cJSON_Duplicate(settings, true);
    if (!minds_inputs || !cJSON_HasObjectItem(record, RECORD_LEDGER_KEY) ||
        !cJSON_HasObjectItem(stored, "inputs") || !cJSON_HasObjectItem(own, "inputs")) {
        cJSON_DeleteItemFromObjectCaseSensitive(stored, "inputs");
        cJSON_DeleteItemFromObjectCaseSensitive(own, "inputs");
    }
    bool is_same = cJSON_Compare(stored, own, true);
    cJSON_Delete(stored);
    cJSON_Delete(own);
    return is_same;
}

static bool check_same(const cJSON *record, const cJSON *settings, roccv_error *error)
{
    const cJSON *stored = cJSON_GetObjectItemCaseSensitive(record, "settings");
    if (!stored || are_same(record, settings, true))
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

/* An input that went to another split would leave its earlier result behind, and so be in two. */
static bool check_same_split(const cJSON *file, const settings_record *record, roccv_error *error)
{
    const cJSON *stored = cJSON_GetObjectItemCaseSensitive(file, "settings");
    const cJSON *own = record->settings;
    if (!record->plan->splits.count || !cJSON_HasObjectItem(stored, "split") ||
        !(has_changed(stored, own, "split") || has_changed(stored, own, "seed")))
        return true;

    error_set(error, ROCCV_BAD_USAGE,
              "this folder was split differently before, so images would be in two splits; "
              "write elsewhere, or remove the earlier splits and %s",
              record->path);
    note_difference(stored, own, "split", error);
    note_difference(stored, own, "seed", error);
    return false;
}

/* A record that cannot be read stops only a run that resumes. Any other replaces it. */
static bool check_stored(const settings_record *record, roccv_error *error)
{
    bool resumes = record->plan->resumes;
    if (!resumes && !record->plan->splits.count)
        return true;
    cJSON *file = NULL;
    bool is_read = record_read(record->path, &file, resumes ? error : &(roccv_error){0});
    bool agrees = check_same_split(file, record, error);
    if (agrees && resumes && !(is_read && check_same(file, record->settings, error))) {
        error_prefix(error, "cannot resume: %s", record->path);
        agrees = false;
    }
    cJSON_Delete(file);
    return agrees;
}

/* Under other settings, the same input has another identity. */
static uint64_t hash_settings(const cJSON *settings)
{
    uint64_t hash = MANIFEST_REVISION;
    for (const cJSON *item = settings->child; item; item = item->next)
        if (strcmp(item->string, "inputs") != 0)
            hash = XXH3_64bits_withSeed(item->valuestring, strlen(item->valuestring),
                                        hash ^ hash_name(item->string));
    return hash;
}

bool settings_open(settings_record *record, destination *plan, const manifest_header *run,
                   roccv_error *error)
{
    record->plan = plan;
    record->request = run->request;
    if (!path_print(record->path, error, "%s" SETTINGS_FILE, plan->ledgers[0].prefix))
        return blame_the_command(error);
    record->settings = describe(plan, run);
    if (!record->settings)
        return FAIL_NO_MEMORY(error);
    plan->ledgers[0].settings = plan->ledgers[1].settings = hash_settings(record->settings);
    return check_stored(record, error) || blame_the_command(error);
}

static bool put_settings(cJSON *file, void *context, roccv_error *error)
{
    const settings_record *record = context;
    output_ledger *ledger = &record->plan->ledgers[0];
    const cJSON *stored = cJSON_GetObjectItemCaseSensitive(file, "settings");
    if (stored && !are_same(file, record->settings, true) && ledger_is_in_use(ledger))
        return FAIL(
            error, ROCCV_BAD_USAGE,
            "another run is writing to %s, with other settings or inputs; wait for it to end, "
            "or write elsewhere",
            record->plan->typed);
    if (!are_same(file, record->settings, false))
        cJSON_DeleteItemFromObjectCaseSensitive(file, SHARDS_KEY);
    cJSON_DeleteItemFromObjectCaseSensitive(file, "since");
    cJSON_DeleteItemFromObjectCaseSensitive(file, "settings");
    return (cJSON_AddItemReferenceToObject(file, "settings", record->settings) ||
            FAIL_NO_MEMORY(error)) &&
           shards_begin(file, record->request, record->plan->inputs, error) &&
           ledger_begin(ledger, error);
}

bool settings_store(settings_record *record, roccv_error *error)
{
    return record_update(record->path, put_settings, record, error);
}

static bool finish_shard(cJSON *file, void *context, roccv_error *error)
{
    const settings_record *record = context;
    return !cJSON_HasObjectItem(file, "settings") ||
           shards_finish(file, record->request, record->plan->inputs, error);
}

bool settings_finish(settings_record *record, roccv_error *error)
{
    return !record->settings || record->request->inputs.shard.count < 2 ||
           record_update(record->path, finish_shard, record, error);
}

void settings_close(settings_record *record)
{
    cJSON_Delete(record->settings);
}
