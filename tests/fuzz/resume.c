/* What an earlier run left, as its record of settings or its manifest, is used or passed over. */
#include "lib/base/path.h"
#include "lib/record/earlier_manifest.h"
#include "lib/record/settings.h"
#include "lib/sink/claims.h"
#include "tests/fuzz/fuzz.h"

static void read_as_settings(const char *path)
{
    destination plan = {.kind = TO_FOLDER, .quality = 90, .inputs = &(input_list){0}};
    manifest_header run = {&(roccv_job){.output.resume = true}, "copy", 1,
                           &(roccv_decode_options){.color = ROCCV_COLOR_KEEP}};
    settings_record record = {0};
    roccv_error error = {0};
    path_print(plan.path, &error, "%.*s.", (int)(path_base(path) - path), path);
    insist(settings_open(&record, &plan, &run, &error) || error.status == ROCCV_BAD_USAGE,
           error.message);
    settings_close(&record);

    claim_search claims;
    insist(claims_open(&claims, &plan, ROLE_PICTURE, &error), error.message);
    insist(!claims_hold(&claims, "/elsewhere/a.png", 1) || !claims.own.hashes,
           "a list claims nothing outside its folder");
    claims_hold(&claims, claims.own.path, 1);
    claims_close(&claims);
}

static void read_as_manifest(const char *path)
{
    earlier_manifest earlier = {0};
    byte_buffer text = {0};
    roccv_error error = {0};
    bool is_kept;
    insist(earlier_open(&earlier, path, "{", &error) &&
               earlier_keep(&earlier, "photo-7x5-c1-u8-00000", 1, 0, &is_kept, &error),
           error.message);
    if (earlier_is_due(&earlier, 0))
        insist(earlier_copy(&earlier, &text, &error) && text.data[text.size - 1] == '\n',
               "a kept line is whole");
    buffer_free(&text);
    earlier_close(&earlier);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = as_named_file(data, size, SETTINGS_FILE);
    read_as_settings(path);
    read_as_manifest(path);
    return 0;
}
