/* What an earlier run left, as its settings, its ledger or its manifest, is used or passed over. */
#include "lib/record/earlier_manifest.h"
#include "lib/record/settings.h"
#include "lib/record/shards.h"
#include "lib/resume/record_file.h"
#include "tests/fuzz/fuzz.h"

static void read_as_settings(const char *path, const char *prefix)
{
    destination plan = {.kind = TO_FOLDER,
                        .encoding.quality = 90,
                        .resumes = true,
                        .inputs = &(input_list){.count = 0}};
    roccv_job job = {.inputs.shard = {1, 2}};
    manifest_header run = {&job, "copy", 1, &(roccv_decode_options){.color = ROCCV_COLOR_KEEP}};
    settings_record record = {0};
    roccv_error error = {0};
    path_print(plan.ledgers[0].prefix, &error, "%s", prefix);
    insist(settings_open(&record, &plan, &run, &error) || error.status == ROCCV_BAD_USAGE,
           error.message);
    settings_close(&record);

    cJSON *file;
    if (record_read(path, &file, &error) && file)
        insist((shards_begin(file, &job, plan.inputs, &error) &&
                shards_finish(file, &job, plan.inputs, &error)) ||
                   error.status == ROCCV_BAD_USAGE,
               error.message);
    cJSON_Delete(file);
}

static void read_as_ledger(const char *path, const char *prefix)
{
    char own[PATH_MAX];
    output_ledger ledger;
    roccv_error error = {0};
    insist(path_print(own, &error, "%s" LEDGER_SUFFIX, prefix), error.message);
    insist(symlink(path_base(path), own) == 0 || access(own, F_OK) == 0, "a link can be made");
    insist(ledger_open(&ledger, prefix, (roccv_shard){0}, &error), error.message);
    ledger_has_file(&ledger, path, 1);
    ledger_close(&ledger);
}

static void read_as_manifest(const char *path, const uint8_t *data, size_t size)
{
    earlier_manifest earlier = {0};
    roccv_error error = {0};
    insist(earlier_open(&earlier, path, "", &error), error.message);
    const uint8_t *last = size > 1 ? memrchr(data, '\n', size - 1) : NULL;
    if (last) {
        size_t length = (size_t)(data + size - ++last);
        char *line = malloc(length);
        insist(line && earlier_find(&earlier, earlier_hash(last, length), line, length) &&
                   memcmp(line, last, length) == 0,
               "a line is found again");
        free(line);
    }
    earlier_close(&earlier);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char prefix[PATH_MAX];
    const char *path = as_named_file(data, size, SETTINGS_FILE);
    snprintf(prefix, sizeof prefix, "%.*s", (int)(path_base(path) - path), path);
    read_as_settings(path, prefix);
    read_as_ledger(path, prefix);
    read_as_manifest(path, data, size);
    return 0;
}
