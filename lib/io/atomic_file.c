#include "lib/io/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/io/path.h"

/* A name that cannot be used fails one result; anything else would fail all that follow. */
static bool fail_from_errno(const atomic_file *file, roccv_error *error)
{
    bool bad_name = errno == ENAMETOOLONG || errno == EISDIR || errno == ENOTDIR || errno == EILSEQ;
    return FAIL(error, bad_name ? ROCCV_BAD_INPUT : ROCCV_MACHINE_FAILED, "cannot write %s: %s",
                file->path, strerror(errno));
}

static bool make_folders_above(char *path)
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

/* The temporary is hidden, so that no run takes it for an input. Machines that share a file system
 * can share a process number, hence the retry. */
static int open_temporary(atomic_file *file)
{
    static atomic_uint serial;
    int folder_length = (int)(path_base(file->path) - file->path), descriptor;
    do {
        if (snprintf(file->temporary, PATH_MAX, "%.*s.roccv-%d-%u.tmp", folder_length, file->path,
                     (int)getpid(), atomic_fetch_add(&serial, 1)) >= PATH_MAX) {
            errno = ENAMETOOLONG;
            return -1;
        }
        descriptor = open(file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (descriptor < 0 && errno == EEXIST);
    return descriptor;
}

static int open_target(atomic_file *file)
{
    struct stat status;
    if (strcmp(file->path, "-") == 0)
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (stat(file->path, &status) == 0 && !S_ISREG(status.st_mode))
        return open(file->path, O_WRONLY | O_CLOEXEC);

    int descriptor = open_temporary(file);
    if (descriptor < 0 && errno == ENOENT && make_folders_above(file->temporary))
        descriptor = open_temporary(file);
    return descriptor;
}

bool atomic_open(atomic_file *file, const char *path, roccv_error *error)
{
    file->is_open = false;
    file->temporary[0] = '\0';
    if (!path_print(file->path, error, "%s", path))
        return false;
    file->descriptor = open_target(file);
    file->is_open = file->descriptor >= 0;
    return file->is_open || fail_from_errno(file, error);
}

bool atomic_write(atomic_file *file, const void *bytes, size_t size, roccv_error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(file->descriptor, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return fail_from_errno(file, error);
        done += written < 0 ? 0 : (size_t)written;
    }
    return true;
}

bool atomic_patch(atomic_file *file, const void *bytes, size_t size, roccv_error *error)
{
    return pwrite(file->descriptor, bytes, size, 0) == (ssize_t)size ||
           fail_from_errno(file, error);
}

bool atomic_publish(atomic_file *file, roccv_error *error)
{
    file->is_open = false;
    /* A network file system may report a full disk only on closing. */
    if (close(file->descriptor) == 0 &&
        (!file->temporary[0] || rename(file->temporary, file->path) == 0))
        return true;
    fail_from_errno(file, error);
    if (file->temporary[0])
        unlink(file->temporary);
    return false;
}

void atomic_discard(atomic_file *file)
{
    if (!file->is_open)
        return;
    file->is_open = false;
    close(file->descriptor);
    if (file->temporary[0])
        unlink(file->temporary);
}

bool atomic_save(const char *path, const void *bytes, size_t size, roccv_error *error)
{
    atomic_file file;
    bool saved = atomic_open(&file, path, error) && atomic_write(&file, bytes, size, error) &&
                 atomic_publish(&file, error);
    atomic_discard(&file);
    return saved;
}

bool roccv_write_file(const char *path, const void *bytes, size_t size, roccv_error *error)
{
    char resolved[PATH_MAX];
    return path_resolve(path, resolved, error) && atomic_save(resolved, bytes, size, error);
}
