#include "lib/resume/ledger.h"

#include <dirent.h>
#include <errno.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/array.h"
#include "lib/base/atomic_file.h"
#include "lib/base/error.h"

#define ANY_SIZE UINT64_MAX /* of a claim */
#define FLUSH_SECONDS 0.2

static const char heading[sizeof(ledger_entry)] = "roccv ledger 1\n";

/* Entries of one name form a chain, by one past their offsets in the spool. */
typedef struct {
    ledger_entry entry;
    uint64_t previous;
} linked_entry;

typedef bool entry_visitor(void *context, const ledger_entry *entry, roccv_error *error);

/* A file that cannot be read, or is of another version, has no entries. */
static bool visit_file(const char *path, entry_visitor *visit, void *context, roccv_error *error)
{
    FILE *file = fopen(path, "rbe");
    ledger_entry entry;
    bool goes_on = true;
    if (file && fread(&entry, sizeof entry, 1, file) && memcmp(&entry, heading, sizeof entry) == 0)
        while (goes_on && fread(&entry, sizeof entry, 1, file))
            goes_on = visit(context, &entry, error);
    if (file)
        fclose(file);
    return goes_on;
}

static bool remember(void *context, const ledger_entry *entry, roccv_error *error)
{
    output_ledger *ledger = context;
    linked_entry linked = {*entry};
    return table_swap(&ledger->by_name, entry->name, spool_size(&ledger->earlier) + 1,
                      &linked.previous, error) &&
           spool_append(&ledger->earlier, &linked, sizeof linked, error);
}

static bool name_log(const output_ledger *ledger, int number, char *path)
{
    return path_print(path, &(roccv_error){0}, "%s.%d", ledger->own, number);
}

static bool is_held(const char *path)
{
    FILE *file = fopen(path, "rbe");
    bool is = file && file_is_held(fileno(file));
    if (file)
        fclose(file);
    return is;
}

bool ledger_open(output_ledger *ledger, const char *prefix, roccv_shard shard, roccv_error *error)
{
    char path[PATH_MAX];
    *ledger = (output_ledger){.lock = PTHREAD_MUTEX_INITIALIZER};
    if (!path_print(ledger->prefix, error, "%s", prefix) ||
        !path_print(ledger->own, error,
                    shard.count > 1 ? "%s" LEDGER_SUFFIX "-%d-of-%d" : "%s" LEDGER_SUFFIX, prefix,
                    shard.index, shard.count) ||
        !visit_file(ledger->own, remember, ledger, error))
        return false;
    ledger->claims_all = record_claims_all(prefix, NULL);
    for (int number = 0; name_log(ledger, number, path) && access(path, F_OK) == 0; number++)
        if (!visit_file(path, remember, ledger, error))
            return false;
    return true;
}

void ledger_close(output_ledger *ledger)
{
    if (ledger->log)
        fclose(ledger->log);
    spool_free(&ledger->earlier);
    spool_free(&ledger->pending);
    table_free(&ledger->by_name);
    ledger->log = NULL;
    ledger->prefix[0] = '\0';
}

typedef bool file_visitor(void *context, const char *path);

/* Visits the files of every shard and run, while the visitor returns true. */
static bool visit_files(const output_ledger *ledger, file_visitor *visit, void *context)
{
    char path[PATH_MAX], beginning[PATH_MAX];
    const char *base = path_base(ledger->prefix);
    int length = (int)(base - ledger->prefix);
    DIR *folder = path_print(beginning, &(roccv_error){0}, "%s" LEDGER_SUFFIX, base) &&
                          path_print(path, &(roccv_error){0}, "%.*s.", length, ledger->prefix)
                      ? opendir(path)
                      : NULL;
    bool goes_on = true;
    for (const struct dirent *entry; goes_on && folder && (entry = readdir(folder));)
        if (strncmp(entry->d_name, beginning, strlen(beginning)) == 0 &&
            path_print(path, &(roccv_error){0}, "%.*s%s", length, ledger->prefix, entry->d_name))
            goes_on = visit(context, path);
    if (folder)
        closedir(folder);
    return goes_on;
}

static bool remember_other(void *context, const char *path)
{
    output_ledger *ledger = context;
    return strcmp(path, ledger->own) == 0 || strcmp(path, ledger->log_path) == 0 ||
           visit_file(path, remember, ledger, &(roccv_error){0});
}

static bool is_idle(void *ledger, const char *path)
{
    return strcmp(path, ((const output_ledger *)ledger)->log_path) == 0 || !is_held(path);
}

bool ledger_is_in_use(const output_ledger *ledger)
{
    return !visit_files(ledger, is_idle, (void *)ledger);
}

table_key ledger_name(const output_ledger *ledger, const char *path, const char *inner)
{
    size_t folder = (size_t)(path_base(ledger->prefix) - ledger->prefix);
    return table_key_of_text(*path ? path + folder : path, inner ? hash_name(inner) : 0);
}

/* With the lock. */
static bool next_entry(const output_ledger *ledger, table_key name, uint64_t *cursor,
                       ledger_entry *entry)
{
    roccv_error ignored;
    linked_entry linked;
    if ((*cursor == 0 && !table_get(&ledger->by_name, name, cursor, &ignored)) || *cursor == 0 ||
        *cursor == UINT64_MAX ||
        !spool_read(&ledger->earlier, *cursor - 1, &linked, sizeof linked, &ignored))
        return false;
    *entry = linked.entry;
    *cursor = linked.previous ? linked.previous : UINT64_MAX;
    return true;
}

static bool has_size(const output_ledger *ledger, table_key name, uint64_t size)
{
    ledger_entry entry;
    for (uint64_t cursor = 0; next_entry(ledger, name, &cursor, &entry);)
        if (size == 0 || entry.size == size || entry.size == ANY_SIZE)
            return true;
    return false;
}

bool ledger_has_file(output_ledger *ledger, const char *path, uint64_t size)
{
    table_key name = ledger_name(ledger, path, NULL);
    pthread_mutex_lock(&ledger->lock);
    bool has = ledger->claims_all || has_size(ledger, name, size);
    if (!has && !ledger->has_others) {
        ledger->has_others = true;
        visit_files(ledger, remember_other, ledger);
        has = has_size(ledger, name, size);
    }
    pthread_mutex_unlock(&ledger->lock);
    return has;
}

bool ledger_recall(output_ledger *ledger, table_key name, uint64_t identity, uint64_t *cursor,
                   ledger_entry *entry)
{
    bool is_found = false;
    pthread_mutex_lock(&ledger->lock);
    while (!is_found && next_entry(ledger, name, cursor, entry))
        is_found = entry->identity == (identity ^ ledger->settings) && entry->size != ANY_SIZE;
    pthread_mutex_unlock(&ledger->lock);
    return is_found;
}

static bool fail_to_write(const output_ledger *ledger, roccv_error *error)
{
    return FAIL(error, ROCCV_MACHINE_FAILED, "cannot write %s: %s", ledger->log_path,
                strerror(errno));
}

static bool write_log(void *context, const void *bytes, size_t size, roccv_error *error)
{
    const output_ledger *ledger = context;
    return fwrite(bytes, size, 1, ledger->log) == 1 || fail_to_write(ledger, error);
}

static bool flush_log(const output_ledger *ledger, roccv_error *error)
{
    return fflush(ledger->log) == 0 || fail_to_write(ledger, error);
}

bool ledger_claim(output_ledger *ledger, const char *path, roccv_error *error)
{
    ledger_entry claim = {ledger_name(ledger, path, NULL), .size = ANY_SIZE};
    return ledger->log ? write_log(ledger, &claim, sizeof claim, error) && flush_log(ledger, error)
                       : spool_append(&ledger->pending, &claim, sizeof claim, error);
}

/* The claims of a long job are worth a wait for the disk. */
bool ledger_begin(output_ledger *ledger, roccv_error *error)
{
    bool has_folder = atomic_make_folders_above(ledger->own);
    for (int number = 0; has_folder && !ledger->log && name_log(ledger, number, ledger->log_path);
         number++)
        if (!(ledger->log = fopen(ledger->log_path, "wbxe")) && errno != EEXIST)
            break;
    if (!ledger->log)
        return FAIL(error, ROCCV_MACHINE_FAILED, "cannot write %s: %s", ledger->own,
                    strerror(errno));
    flock(fileno(ledger->log), LOCK_EX);
    bool is_begun = write_log(ledger, heading, sizeof heading, error) &&
                    spool_pour(&ledger->pending, 1, write_log, ledger, error) &&
                    flush_log(ledger, error);
    if (ledger->pending.has_file)
        fdatasync(fileno(ledger->log));
    spool_free(&ledger->pending);
    return is_begun;
}

bool ledger_add(output_ledger *ledger, ledger_entry entry, roccv_error *error)
{
    double now = roccv_clock();
    entry.identity ^= ledger->settings;
    pthread_mutex_lock(&ledger->lock);
    bool is_due = now - ledger->flushed > FLUSH_SECONDS;
    ledger->flushed = is_due ? now : ledger->flushed;
    pthread_mutex_unlock(&ledger->lock);
    return write_log(ledger, &entry, sizeof entry, error) && (!is_due || flush_log(ledger, error));
}

enum { NAME_CLAIMED = 1, NAME_WRITTEN };

typedef struct {
    atomic_file file;
    byte_buffer pending;
    bool has_earlier;
    hash_table renewed; /* what this run has done with each name */
} settlement;

static bool copy_entry(settlement *settled, const void *entry, roccv_error *error)
{
    enum { PIECE_BYTES = 64 << 10 };
    byte_buffer *pending = &settled->pending;
    if (pending->size > PIECE_BYTES) {
        if (!atomic_write(&settled->file, pending->data, pending->size, error))
            return false;
        pending->size = 0;
    }
    return buffer_append(pending, entry, sizeof(ledger_entry), error);
}

static bool settle_own(void *context, const ledger_entry *entry, roccv_error *error)
{
    settlement *settled = context;
    bool is_claim = entry->size == ANY_SIZE;
    return (is_claim || copy_entry(settled, entry, error)) &&
           (!settled->has_earlier ||
            table_swap(&settled->renewed, entry->name, is_claim ? NAME_CLAIMED : NAME_WRITTEN,
                       &(uint64_t){0}, error));
}

static bool settle_earlier(void *context, const ledger_entry *entry, roccv_error *error)
{
    settlement *settled = context;
    uint64_t done;
    return table_get(&settled->renewed, entry->name, &done, error) &&
           (done == NAME_WRITTEN || entry->offset == LEDGER_PASSING ||
            (done == NAME_CLAIMED && entry->size == ANY_SIZE) || copy_entry(settled, entry, error));
}

static bool settle_locked(void *context, roccv_error *error)
{
    output_ledger *ledger = context;
    char path[PATH_MAX];
    struct stat status;
    ARRAY(int) dead = {0};
    bool ok = flush_log(ledger, error);
    for (int number = 0; ok && name_log(ledger, number, path) && access(path, F_OK) == 0; number++)
        ok = strcmp(path, ledger->log_path) == 0 || is_held(path) ||
             array_append(&dead, error, number);

    settlement settled = {.has_earlier = dead.count > 0 ||
                                         (stat(ledger->own, &status) == 0 && status.st_size > 0)};
    ok = ok && atomic_open(&settled.file, ledger->own, error) &&
         copy_entry(&settled, heading, error) &&
         visit_file(ledger->log_path, settle_own, &settled, error) &&
         visit_file(ledger->own, settle_earlier, &settled, error);
    FOR_EACH (number, &dead)
        ok = ok && name_log(ledger, *number, path) &&
             visit_file(path, settle_earlier, &settled, error);
    settled.file.is_synced = false;
    ok = ok && atomic_write(&settled.file, settled.pending.data, settled.pending.size, error) &&
         atomic_publish(&settled.file, error);
    if (ok)
        unlink(ledger->log_path);
    FOR_EACH (number, &dead)
        if (ok && name_log(ledger, *number, path))
            unlink(path);
    atomic_discard(&settled.file);
    buffer_free(&settled.pending);
    table_free(&settled.renewed);
    array_free(&dead);
    return ok;
}

bool ledger_settle(output_ledger *ledger, roccv_error *error)
{
    return !ledger->log || with_file_locked(ledger->own, settle_locked, ledger, error);
}
