#include "lib/resume/record_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/atomic_file.h"
#include "lib/base/error.h"
#include "lib/base/load.h"
#include "lib/base/path.h"

bool is_own_record(const char *name)
{
    return *name == '.' && (strstr(name, SETTINGS_FILE) || strstr(name, LEDGER_SUFFIX));
}

static bool check_record(const cJSON *record, roccv_error *error)
{
    double version =
        cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(record, RECORD_VERSION_KEY));
    const cJSON *settings = cJSON_GetObjectItemCaseSensitive(record, "settings");
    if (version > SETTINGS_VERSION)
        return FAIL(error, ROCCV_BAD_USAGE, "it is of version %.0f, and needs a newer roccv",
                    version);
    bool is_sound = version == SETTINGS_VERSION && cJSON_IsObject(settings);
    return is_sound || FAIL(error, ROCCV_BAD_USAGE,
                            "it is damaged; give --overwrite in place of --resume to start again");
}

/* An empty file is the lock of a record that has yet to be written. */
bool record_read(const char *path, cJSON **record, roccv_error *error)
{
    struct stat status;
    *record = NULL;
    if (stat(path, &status) != 0 || status.st_size == 0)
        return true;
    byte_buffer text = {0};
    bool is_loaded = load_file(path, &text, error);
    cJSON *parsed = is_loaded ? cJSON_ParseWithLength((const char *)text.data, text.size) : NULL;
    buffer_free(&text);
    if (is_loaded && check_record(parsed, error))
        *record = parsed;
    else
        cJSON_Delete(parsed);
    return *record != NULL;
}

bool record_claims_all(const char *prefix, const char *setting)
{
    char path[PATH_MAX];
    cJSON *record = NULL;
    bool claims_all =
        path_print(path, &(roccv_error){0}, "%s" SETTINGS_FILE, prefix) &&
        record_read(path, &record, &(roccv_error){0}) && record &&
        !cJSON_HasObjectItem(record, RECORD_LEDGER_KEY) &&
        (!setting || cJSON_HasObjectItem(cJSON_GetObjectItem(record, "settings"), setting));
    cJSON_Delete(record);
    return claims_all;
}

static bool is_still_named(int descriptor, const char *path)
{
    struct stat held, named;
    return fstat(descriptor, &held) == 0 && stat(path, &named) == 0 && held.st_ino == named.st_ino;
}

/* The lock is on the file, since NFS keeps one on a folder to the machine that took it. Each update
 * puts a new file in its place. Returns -1 if it can't be had, which writing will then explain. */
static int lock_record(const char *path)
{
    char folders[PATH_MAX];
    if (!path_print(folders, &(roccv_error){0}, "%s", path) || !atomic_make_folders_above(folders))
        return -1;
    for (int descriptor; (descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666)) >= 0;) {
        bool has_no_locks = flock(descriptor, LOCK_EX) != 0 && errno != EINTR;
        if (has_no_locks || is_still_named(descriptor, path))
            return descriptor;
        close(descriptor);
    }
    return -1;
}

bool with_file_locked(const char *path, bool (*work)(void *context, roccv_error *error),
                      void *context, roccv_error *error)
{
    int lock = lock_record(path);
    bool is_done = work(context, error);
    if (lock >= 0)
        close(lock);
    return is_done;
}

static bool write_record(const char *path, const cJSON *record, roccv_error *error)
{
    char *text = cJSON_Print(record);
    if (!text)
        return FAIL_NO_MEMORY(error);
    size_t length = strlen(text);
    text[length] = '\n';
    bool written = atomic_save(path, text, length + 1, error);
    cJSON_free(text);
    return written;
}

typedef struct {
    const char *path;
    record_edit *edit;
    void *context;
} record_change;

static bool change_record(void *context, roccv_error *error)
{
    const record_change *change = context;
    cJSON *record;
    roccv_error fault = {0};
    record_read(change->path, &record, &fault);
    if (!record && fault.status != ROCCV_MACHINE_FAILED) {
        record = cJSON_CreateObject();
        cJSON_AddNumberToObject(record, RECORD_VERSION_KEY, SETTINGS_VERSION);
        cJSON_AddTrueToObject(record, RECORD_LEDGER_KEY);
    }
    cJSON *before = cJSON_Duplicate(record, true);
    bool is_changed =
        (cJSON_GetArraySize(before) > 1 || FAIL_NO_MEMORY(error)) &&
        change->edit(record, change->context, error) &&
        (cJSON_Compare(record, before, true) || write_record(change->path, record, error));
    cJSON_Delete(before);
    cJSON_Delete(record);
    return is_changed;
}

bool record_update(const char *path, record_edit *edit, void *context, roccv_error *error)
{
    return with_file_locked(path, change_record, &(record_change){path, edit, context}, error) ||
           blame_the_command(error);
}
