/* Makes the files below $SLOW_FOLDER behave as on network storage, when it is preloaded: each open,
 * read and stat of one takes $SLOW_MILLISECONDS longer. */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { MOST_DESCRIPTORS = 1 << 16 };

static atomic_bool is_slow[MOST_DESCRIPTORS];

/* Looked up once, since that takes longer than most of these calls. */
#define NEXT(function)                          \
    ({                                          \
        static _Atomic(void *) next;            \
        if (!next)                              \
            next = dlsym(RTLD_NEXT, #function); \
        (__typeof__(function) *)(void *)next;   \
    })

static bool wait_if(bool is_remote)
{
    if (is_remote)
        nanosleep(
            &(struct timespec){.tv_nsec = 1000000 * strtol(getenv("SLOW_MILLISECONDS"), NULL, 10)},
            NULL);
    return is_remote;
}

static bool wait_for_path(const char *path)
{
    const char *folder = getenv("SLOW_FOLDER");
    return wait_if(strncmp(path, folder, strlen(folder)) == 0);
}

static void wait_for_file(int descriptor)
{
    wait_if(descriptor >= 0 && descriptor < MOST_DESCRIPTORS && is_slow[descriptor]);
}

/* The functions that only wait, and then do what they would have done. */
#define DELAYED(type, function, parameters, arguments, wait) \
    type function parameters                                 \
    {                                                        \
        wait;                                                \
        return NEXT(function) arguments;                     \
    }

DELAYED(int, stat, (const char *path, struct stat *status), (path, status), wait_for_path(path))
DELAYED(int, lstat, (const char *path, struct stat *status), (path, status), wait_for_path(path))
DELAYED(int, stat64, (const char *path, struct stat64 *status), (path, status), wait_for_path(path))
DELAYED(int, lstat64, (const char *path, struct stat64 *status), (path, status),
        wait_for_path(path))
DELAYED(int, access, (const char *path, int mode), (path, mode), wait_for_path(path))
DELAYED(DIR *, opendir, (const char *path), (path), wait_for_path(path))
DELAYED(FILE *, fopen, (const char *path, const char *mode), (path, mode), wait_for_path(path))
DELAYED(int, fstat, (int file, struct stat *status), (file, status), wait_for_file(file))
DELAYED(int, fstat64, (int file, struct stat64 *status), (file, status), wait_for_file(file))
DELAYED(ssize_t, read, (int file, void *bytes, size_t size), (file, bytes, size),
        wait_for_file(file))
DELAYED(ssize_t, pread, (int file, void *bytes, size_t size, off_t at), (file, bytes, size, at),
        wait_for_file(file))

int open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    bool is_remote = wait_for_path(path);
    int descriptor = NEXT(open)(path, flags, mode);
    if (descriptor >= 0 && descriptor < MOST_DESCRIPTORS)
        is_slow[descriptor] = is_remote;
    return descriptor;
}

int open64(const char *path, int flags, ...) __attribute__((alias("open")));

int close(int descriptor)
{
    if (descriptor >= 0 && descriptor < MOST_DESCRIPTORS)
        is_slow[descriptor] = false;
    return NEXT(close)(descriptor);
}
