#include "lib/sink/record_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/atomic_file.h"
#include "lib/base/load.h"

bool record_locate(const destination *plan, char *path, roccv_error *error)
{
    const char *base = path_base(plan->path);
    return plan->kind == TO_FOLDER ? path_print(path, error, "%s/" SETTINGS_FILE, plan->path)
                                   : path_print(path, error, "%.*s.%s" SETTINGS_FILE,
                                                (int)(base - plan->path), plan->path, base);
}

static bool check_record(const cJSON *record, roccv_error *error)
{
    double version =
        cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(record, RECORD_VERSION_KEY));
    const cJSON *settings = cJSON_GetObjectItemCaseSensitive(record, "settings");
    const cJSON *claims = cJSON_GetObjectItemCaseSensitive(record, RECORD_CLAIMS_KEY);
    if (version > SETTINGS_VERSION)
        return FAIL(error, ROCCV_BAD_USAGE, "it is of version %.0f, and needs a newer roccv",
                    version);
    bool is_sound = version == SETTINGS_VERSION && (settings || claims) &&
                    (!settings || cJSON_IsObject(settings)) && (!claims || cJSON_IsString(claims));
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

/* The claims are long, so they go last. */
static bool write_record(const char *path, cJSON *record, roccv_error *error)
{
    cJSON *claims = cJSON_GetObjectItemCaseSensitive(record, RECORD_CLAIMS_KEY);
    if (claims)
        cJSON_AddItemToArray(record, cJSON_DetachItemViaPointer(record, claims));
    char *text = cJSON_Print(record);
    if (!text)
        return FAIL_NO_MEMORY(error);
    size_t length = strlen(text);
    text[length] = '\n';
    bool written = atomic_save(path, text, length + 1, error);
    cJSON_free(text);
    return written;
}

bool record_update(const char *path, record_edit *edit, const void *context, roccv_error *error)
{
    int lock = lock_record(path);
    cJSON *record;
    roccv_error fault = {0};
    record_read(path, &record, &fault);
    if (!record && fault.status != ROCCV_MACHINE_FAILED) {
        record = cJSON_CreateObject();
        cJSON_AddNumberToObject(record, RECORD_VERSION_KEY, SETTINGS_VERSION);
    }
    if (lock >= 0)
        atomic_clear(path);
    bool updated = record && record->child && edit(record, context)
                       ? write_record(path, record, error)
                       : FAIL_NO_MEMORY(error);
    cJSON_Delete(record);
    if (lock >= 0)
        close(lock);
    return updated || blame_the_command(error);
}
