/* Putting values into a manifest's lines, and those into its file. */
#include <inttypes.h>

#include "lib/base/error.h"
#include "lib/base/utf8.h"
#include "lib/record/manifest_writer.h"

enum { FLUSH_BYTES = 1 << 16 };

cJSON *manifest_add(manifest_writer *manifest, cJSON *parent, const char *key, cJSON *item)
{
    if (key ? cJSON_AddItemToObjectCS(parent, key, item) : cJSON_AddItemToArray(parent, item))
        return item;
    cJSON_Delete(item);
    error_set_no_memory(&manifest->failure);
    return NULL;
}

void manifest_add_text(manifest_writer *manifest, cJSON *parent, const char *key, const char *text)
{
    const char *escaped = utf8_escape(text, &manifest->escaped, &manifest->failure);
    if (escaped)
        manifest_add(manifest, parent, key, cJSON_CreateString(escaped));
}

/* cJSON's own numbers are doubles, which cannot hold every seed. */
void manifest_add_integer(manifest_writer *manifest, cJSON *parent, const char *key, uint64_t value)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, value);
    manifest_add(manifest, parent, key, cJSON_CreateRaw(digits));
}

void manifest_add_path(manifest_writer *manifest, cJSON *parent, const char *key,
                       const char *resolved)
{
    char relative[PATH_MAX];
    if (resolved[0] != '/')
        manifest_add_text(manifest, parent, key, resolved);
    else if (path_relative(manifest->folder, resolved, relative, &manifest->failure))
        manifest_add_text(manifest, parent, key, relative);
}

bool manifest_flush(manifest_writer *manifest, roccv_error *error)
{
    size_t size = manifest->pending.size;
    manifest->pending.size = 0;
    return (!manifest->spools_lines ||
            spool_append(&manifest->body, manifest->pending.data, size, error)) &&
           ((manifest->spools_lines && !manifest->file.temporary[0]) ||
            atomic_write(&manifest->file, manifest->pending.data, size, error));
}

bool manifest_flush_if_full(manifest_writer *manifest, roccv_error *error)
{
    return manifest->pending.size < FLUSH_BYTES || manifest_flush(manifest, error);
}

bool manifest_print_item(manifest_writer *manifest, cJSON *item, const char *ending,
                         roccv_error *error)
{
    char *text = cJSON_PrintUnformatted(item);
    bool printed = text ? buffer_print(&manifest->pending, error, "%s%s", text, ending)
                        : FAIL_NO_MEMORY(error);
    cJSON_free(text);
    cJSON_Delete(item);
    if (manifest->failure.status != ROCCV_OK)
        return FAIL(error, ROCCV_MACHINE_FAILED, "the manifest: %s", manifest->failure.message);
    return printed;
}

bool manifest_print_text(manifest_writer *manifest, const char *text, const char *ending,
                         roccv_error *error)
{
    const char *escaped = utf8_escape(text, &manifest->escaped, error);
    return escaped && manifest_print_item(manifest, cJSON_CreateString(escaped), ending, error);
}
