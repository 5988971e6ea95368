#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/error.h"

#define DESCRIPTORS "/dev/fd/"

enum { MOST_LINKS = 40 }; /* as in Linux */

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_extension(const char *path)
{
    const char *base = path_base(path), *dot = strrchr(base, '.');
    return dot ? dot : base + strlen(base);
}

const char *path_suffixes(const char *path)
{
    return strchrnul(path_base(path), '.');
}

bool path_same_key(const char *a, const char *b)
{
    ptrdiff_t length = path_suffixes(a) - a;
    return length == path_suffixes(b) - b && memcmp(a, b, (size_t)length) == 0;
}

const char *path_confined(const char *path)
{
    const char *tail = path;
    for (const char *at = path; *at;) {
        size_t length = strcspn(at, "/"), dots = strspn(at, ".");
        const char *next = at + length + (at[length] == '/');
        if (dots == length && (length == 2 || (length < 2 && at == tail)))
            tail = next;
        at = next;
    }
    return tail;
}

bool path_print(char *path, roccv_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
    return length < PATH_MAX || FAIL(error, ROCCV_BAD_INPUT, "path too long: %.80s...", path);
}

/* Moves `resolved` on by the `length` bytes of one component. */
static bool descend(char *resolved, const char *component, int length, roccv_error *error)
{
    char next[PATH_MAX];
    if (!path_print(next, error, "%s/%.*s", resolved[1] ? resolved : "", length, component))
        return false;
    if (realpath(next, resolved))
        return true;

    /* What doesn't exist holds no links, so its text alone tells where it leads. */
    const char *base = path_base(next);
    int steps_up = strcmp(base, "..") == 0 ? 2 : strcmp(base, ".") == 0 ? 1 : 0;
    for (int i = 0; i < steps_up; i++)
        next[imax((int)(path_base(next) - next) - 1, 1)] = '\0';
    return path_print(resolved, error, "%s", next);
}

static bool resolve_existing(const char *path, char *resolved, roccv_error *error)
{
    if (!realpath(path[0] == '/' ? "/" : ".", resolved))
        return FAIL(error, ROCCV_BAD_USAGE, "the working folder: %s", strerror(errno));
    for (path += strspn(path, "/"); *path; path += strspn(path, "/")) {
        size_t length = strcspn(path, "/");
        if (!descend(resolved, path, (int)length, error))
            return false;
        path += length;
    }
    return true;
}

bool path_resolve_folder(const char *path, char *resolved, roccv_error *error)
{
    char typed[PATH_MAX], folder[PATH_MAX];
    const char *base = path_base(path);
    return path_print(typed, error, "%.*s.", (int)(base - path), path) &&
           resolve_existing(typed, folder, error) &&
           path_print(resolved, error, "%s/%s", folder[1] ? folder : "", base);
}

static int as_descriptor(const char *name)
{
    size_t digits = strspn(name, "0123456789");
    return digits > 0 && digits < 10 && !name[digits] ? (int)strtol(name, NULL, 10) : -1;
}

/* The descriptor that an entry of /proc stands for, if it is this process's and no input; or -1. */
static int descriptor_in_proc(const char *entry)
{
    char own[PATH_MAX];
    const char *base = path_base(entry);
    int descriptor = as_descriptor(base);
    if (descriptor < 0 || !realpath("/proc/self", own) || strncmp(entry, own, strlen(own)) != 0 ||
        entry[strlen(own)] != '/' || strncmp(base - strlen("/fd/"), "/fd/", strlen("/fd/")) != 0)
        return -1;
    bool is_input = descriptor != STDOUT_FILENO && descriptor != STDERR_FILENO &&
                    fcntl(descriptor, F_GETFD) == 0 &&
                    (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY;
    return is_input ? -1 : descriptor;
}

/* Standard output or error, if that appends to the file; or -1. */
static int descriptor_appending_to(const char *path)
{
    struct stat named, opened;
    if (stat(path, &named) != 0 || !S_ISREG(named.st_mode))
        return -1;
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fstat(descriptor, &opened) == 0 && opened.st_dev == named.st_dev &&
            opened.st_ino == named.st_ino && (fcntl(descriptor, F_GETFL) & O_APPEND))
            return descriptor;
    return -1;
}

static bool name_descriptor(int descriptor, char *resolved, roccv_error *error)
{
    return descriptor == STDOUT_FILENO ? path_print(resolved, error, "-")
                                       : path_print(resolved, error, DESCRIPTORS "%d", descriptor);
}

/* The last name's links are followed one at a time, since realpath() would pass through a
 * descriptor, and stops short of a file that is yet to be made. */
bool path_resolve(const char *path, char *resolved, roccv_error *error)
{
    if (strcmp(path, "-") == 0)
        return name_descriptor(STDOUT_FILENO, resolved, error);
    char entry[PATH_MAX], target[PATH_MAX], next[PATH_MAX];
    const char *at = path;
    for (int links = 0; links < MOST_LINKS; links++, at = next) {
        if (!path_resolve_folder(at, entry, error))
            return false;
        int descriptor = descriptor_in_proc(entry);
        if (descriptor >= 0)
            return name_descriptor(descriptor, resolved, error);
        ssize_t length = readlink(entry, target, sizeof target - 1);
        /* A link in /proc may lead where no path does. */
        if (length < 0 || strncmp(entry, "/proc/", strlen("/proc/")) == 0) {
            descriptor = descriptor_appending_to(entry);
            return descriptor >= 0 ? name_descriptor(descriptor, resolved, error)
                                   : resolve_existing(entry, resolved, error);
        }
        int folder = target[0] == '/' ? 0 : (int)(path_base(entry) - entry);
        if (!path_print(next, error, "%.*s%.*s", folder, entry, (int)length, target))
            return false;
    }
    return FAIL(error, ROCCV_BAD_USAGE, "%s: %s", path, strerror(ELOOP));
}

int path_descriptor(const char *resolved)
{
    if (strcmp(resolved, "-") == 0)
        return STDOUT_FILENO;
    bool is_listed = strncmp(resolved, DESCRIPTORS, strlen(DESCRIPTORS)) == 0;
    return is_listed ? as_descriptor(resolved + strlen(DESCRIPTORS)) : -1;
}

int path_leads_to_descriptor(const char *path)
{
    char resolved[PATH_MAX];
    return path_resolve(path, resolved, &(roccv_error){0}) ? path_descriptor(resolved) : -1;
}

bool path_relative(const char *folder, const char *path, char *relative, roccv_error *error)
{
    for (;;) {
        folder += *folder == '/';
        path += *path == '/';
        size_t length = strcspn(folder, "/");
        if (length == 0 || length != strcspn(path, "/") || memcmp(folder, path, length) != 0)
            break;
        folder += length;
        path += length;
    }

    char up[PATH_MAX] = "";
    for (size_t size = 0; *folder && size + 3 < sizeof up; size += 3) {
        memcpy(up + size, "../", sizeof "../");
        folder += strcspn(folder, "/");
        folder += *folder == '/';
    }
    return path_print(relative, error, "%s%s", up, *path ? path : ".");
}

bool roccv_is_standard_output(const char *path)
{
    return path && path_leads_to_descriptor(path) == STDOUT_FILENO;
}

bool roccv_is_same_file(const char *path, const char *other)
{
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}
