#include "lib/io/path.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/error.h"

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

bool path_resolve(const char *path, char *resolved, roccv_error *error)
{
    if (strcmp(path, "-") == 0)
        return path_print(resolved, error, "-");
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
           path_resolve(typed, folder, error) &&
           path_print(resolved, error, "%s/%s", folder[1] ? folder : "", base);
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
