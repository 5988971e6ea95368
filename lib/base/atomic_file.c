#include "lib/base/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <xxhash.h>

#include "lib/base/error.h"
#include "lib/base/load.h"
#include "lib/base/path.h"
#include "lib/base/spool.h"

#define ACCESS_LIST "system.posix_acl_access"

enum { WRITEBACK_BYTES = 16 << 20 };

/* Those that have a temporary. */
static atomic_file *open_files;
static pthread_mutex_t open_files_lock = PTHREAD_MUTEX_INITIALIZER;

static void enlist(atomic_file *file)
{
    pthread_mutex_lock(&open_files_lock);
    file->next = open_files;
    open_files = file;
    pthread_mutex_unlock(&open_files_lock);
}

static void delist(atomic_file *file)
{
    pthread_mutex_lock(&open_files_lock);
    atomic_file **link = &open_files;
    while (*link && *link != file)
        link = &(*link)->next;
    if (*link)
        *link = file->next;
    pthread_mutex_unlock(&open_files_lock);
}

/* The lock is kept, so that no other file is begun. */
void atomic_abandon_all(void)
{
    pthread_mutex_lock(&open_files_lock);
    for (const atomic_file *file = open_files; file; file = file->next)
        if (!file->outlives_run)
            unlink(file->temporary);
}

/* A name that cannot be used fails one result; anything else would fail all that follow. */
static bool fail_from_errno(const atomic_file *file, roccv_error *error)
{
    bool bad_name = errno == ENAMETOOLONG || errno == EISDIR || errno == ENOTDIR || errno == EILSEQ;
    return FAIL(error, bad_name ? ROCCV_BAD_INPUT : ROCCV_MACHINE_FAILED, "cannot write %s: %s",
                file->path, strerror(errno));
}

bool atomic_make_folders_above(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        bool exists = access(path, F_OK) == 0 || mkdir(path, 0777) == 0 || errno == EEXIST;
        *slash = '/';
        if (!exists)
            return false;
    }
    return true;
}

/* It is hidden, so that no run takes it for an input; and follows from the file's name, so that a
 * later run can find it without disturbing other shards that write to the same folder. */
bool atomic_temporary(const char *path, int number, char *temporary)
{
    const char *base = path_base(path);
    uint64_t hash = XXH3_64bits(base, strlen(base));
    return snprintf(temporary, PATH_MAX, "%.*s.roccv-%016" PRIx64 "-%d.tmp", (int)(base - path),
                    path, hash, number) < PATH_MAX;
}

bool file_is_held(int descriptor)
{
    return flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

void atomic_clear(const char *path)
{
    char temporary[PATH_MAX];
    for (int number = 0, descriptor; atomic_temporary(path, number, temporary) &&
                                     (descriptor = open(temporary, O_RDONLY | O_CLOEXEC)) >= 0;
         number++) {
        if (!file_is_held(descriptor))
            unlink(temporary);
        close(descriptor);
    }
}

static int create_temporary(const atomic_file *file, mode_t mode)
{
    return open(file->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

/* Its lock tells it from one that a killed run has left. */
static int open_temporary(atomic_file *file, mode_t mode)
{
    for (int number = 0; atomic_temporary(file->path, number, file->temporary); number++) {
        int descriptor = create_temporary(file, mode);
        if (descriptor < 0 && errno == EEXIST && number == 0) {
            atomic_clear(file->path);
            descriptor = create_temporary(file, mode);
        }
        if (descriptor >= 0) {
            flock(descriptor, LOCK_EX);
            enlist(file);
        }
        if (descriptor >= 0 || errno != EEXIST)
            return descriptor;
    }
    errno = ENAMETOOLONG;
    return -1;
}

static bool copy_access_list(const char *path, int descriptor)
{
    char list[XATTR_SIZE_MAX];
    ssize_t size = getxattr(path, ACCESS_LIST, NULL, 0);
    if (size <= 0) /* then the one that the folder hands down must go */
        return fremovexattr(descriptor, ACCESS_LIST) == 0 || errno == ENODATA || errno == ENOTSUP;
    size = getxattr(path, ACCESS_LIST, list, sizeof list);
    return size > 0 && fsetxattr(descriptor, ACCESS_LIST, list, (size_t)size, 0) == 0;
}

/* Nobody may read the new file who could not read the old. So a group that can't be kept, or whose
 * rights can't be, gets no more than others; and where modes can't be set, the file stays its
 * owner's alone. */
static void inherit_access(const char *path, const struct stat *old, int descriptor)
{
    bool keeps_group = fchown(descriptor, old->st_uid, old->st_gid) == 0 ||
                       fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
    mode_t mode = old->st_mode & ACCESSPERMS;
    if (!keeps_group || !copy_access_list(path, descriptor))
        mode &= ~S_IRWXG | (mode & S_IRWXO) << 3;
    fchmod(descriptor, mode);
}

bool atomic_was_given(int descriptor)
{
    /* Those that this process opens for itself are closed on exec. */
    bool is_given =
        fcntl(descriptor, F_GETFD) == 0 && (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY;
    errno = EBADF;
    return is_given;
}

static int open_target(atomic_file *file)
{
    int given = path_descriptor(file->path);
    if (given >= 0)
        return atomic_was_given(given) ? fcntl(given, F_DUPFD_CLOEXEC, 0) : -1;
    struct stat old;
    bool replaces = stat(file->path, &old) == 0;
    if (replaces && !S_ISREG(old.st_mode))
        return open(file->path, O_WRONLY | O_CLOEXEC);

    mode_t mode = replaces ? 0600 : 0666;
    int descriptor = open_temporary(file, mode);
    if (descriptor < 0 && errno == ENOENT && atomic_make_folders_above(file->temporary))
        descriptor = open_temporary(file, mode);
    if (descriptor >= 0 && replaces)
        inherit_access(file->path, &old, descriptor);
    return descriptor;
}

bool atomic_open(atomic_file *file, const char *path, roccv_error *error)
{
    file->is_open = file->outlives_run = false;
    file->is_synced = true;
    file->bytes_written = 0;
    file->spool = NULL;
    file->temporary[0] = '\0';
    if (!path_print(file->path, error, "%s", path))
        return false;
    file->descriptor = open_target(file);
    file->is_open = file->descriptor >= 0;
    return file->is_open || fail_from_errno(file, error);
}

bool atomic_open_seekable(atomic_file *file, const char *path, roccv_error *error)
{
    struct stat status;
    if (!atomic_open(file, path, error))
        return false;
    if (file->temporary[0] || (fstat(file->descriptor, &status) == 0 && S_ISCHR(status.st_mode)))
        return true;
    int scratch = open_scratch_file();
    file->spool = scratch >= 0 ? fdopen(scratch, "rb") : NULL;
    return file->spool || FAIL(error, ROCCV_MACHINE_FAILED,
                               "cannot make a temporary file in $TMPDIR: %s", strerror(errno));
}

/* Left alone, Linux lets gigabytes gather in memory, and the disk is idle until the final sync. So
 * it is set to work as the file grows. A failure shows at that sync. */
static void start_writeback(atomic_file *file, size_t size)
{
    uint64_t before = atomic_fetch_add(&file->bytes_written, size);
    if (file->is_synced && file->temporary[0] && before % WRITEBACK_BYTES + size >= WRITEBACK_BYTES)
        sync_file_range(file->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
}

bool atomic_write(atomic_file *file, const void *bytes, size_t size, roccv_error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(file->descriptor, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return fail_from_errno(file, error);
        done += written < 0 ? 0 : (size_t)written;
    }
    start_writeback(file, size);
    return true;
}

bool atomic_take(void *file, const void *bytes, size_t size, roccv_error *error)
{
    return atomic_write(file, bytes, size, error);
}

bool atomic_write_at(atomic_file *file, uint64_t offset, const void *bytes, size_t size,
                     roccv_error *error)
{
    if (!write_all_at(file->spool ? fileno(file->spool) : file->descriptor, offset, bytes, size))
        return fail_from_errno(file, error);
    start_writeback(file, size);
    return true;
}

bool atomic_truncate(atomic_file *file, uint64_t size, roccv_error *error)
{
    return !file->temporary[0] ||
           (ftruncate(file->descriptor, (off_t)size) == 0 &&
            lseek(file->descriptor, (off_t)size, SEEK_SET) >= 0) ||
           fail_from_errno(file, error);
}

static bool send_spool(atomic_file *file, roccv_error *error)
{
    char bytes[1 << 16];
    for (size_t size; (size = fread(bytes, 1, sizeof bytes, file->spool)) > 0;)
        if (!atomic_write(file, bytes, size, error))
            return false;
    return !ferror(file->spool) || fail_from_errno(file, error);
}

/* Where locks do not reach from machine to machine, another run may have cleared the temporary. */
static bool owns_temporary(const atomic_file *file)
{
    struct stat ours, named;
    return file->temporary[0] && fstat(file->descriptor, &ours) == 0 &&
           stat(file->temporary, &named) == 0 && ours.st_ino == named.st_ino;
}

static bool atomic_close(atomic_file *file)
{
    file->is_open = false;
    if (file->temporary[0])
        delist(file);
    if (file->spool)
        fclose(file->spool);
    return close(file->descriptor) == 0;
}

bool atomic_publish(atomic_file *file, roccv_error *error)
{
    if (file->spool && !send_spool(file, error))
        return false;
    if (file->temporary[0] && !owns_temporary(file))
        return FAIL(error, ROCCV_MACHINE_FAILED,
                    "cannot write %s: its temporary was removed; is another run writing it?",
                    file->path);
    if (!file->temporary[0])
        return atomic_close(file) || fail_from_errno(file, error);
    /* A network file system may report a full disk only on closing. The lock outlasts a copy. */
    bool is_stored = file->is_synced ? fsync(file->descriptor) == 0 || errno == EINVAL
                                     : close(fcntl(file->descriptor, F_DUPFD_CLOEXEC, 0)) == 0;
    if (!is_stored || rename(file->temporary, file->path) != 0)
        return fail_from_errno(file, error);
    atomic_close(file);
    return true;
}

void atomic_discard(atomic_file *file)
{
    if (!file->is_open)
        return;
    if (!file->outlives_run && owns_temporary(file))
        unlink(file->temporary);
    atomic_close(file);
}

bool atomic_save(const char *path, const void *bytes, size_t size, roccv_error *error)
{
    atomic_file file;
    bool saved = atomic_open(&file, path, error);
    file.is_synced = false;
    saved = saved && atomic_write(&file, bytes, size, error) && atomic_publish(&file, error);
    atomic_discard(&file);
    return saved;
}
