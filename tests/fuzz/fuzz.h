/* What the fuzz targets share: libFuzzer's bytes, in the forms that roccv's parsers take. */
#pragma once

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/roccv.h"

/* Large enough for several rows and vectors; small enough for thousands of runs a second. */
enum { FUZZ_MAX_PIXELS = 1 << 14 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void insist(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "violated: %s\n", what);
        abort();
    }
}

/* For the caller to free. */
static inline char *as_text(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    insist(text, "there is memory");
    return text;
}

/* The path of a file that holds the bytes until the next call. */
static inline const char *as_file(const uint8_t *data, size_t size)
{
    static char path[32];
    static int file = -1;
    if (file < 0) {
        file = memfd_create("input", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    insist(ftruncate(file, 0) == 0 && pwrite(file, data, size, 0) == (ssize_t)size,
           "the input can be written");
    return path;
}

/* The same under one name, in a folder of its own beneath $TMPDIR. */
static inline const char *as_named_file(const uint8_t *data, size_t size, const char *name)
{
    static char path[PATH_MAX];
    const char *target = as_file(data, size);
    if (!path[0]) {
        char folder[PATH_MAX / 2];
        const char *parent = getenv("TMPDIR");
        snprintf(folder, sizeof folder, "%s/fuzz-XXXXXX", parent ? parent : P_tmpdir);
        insist(mkdtemp(folder), "a folder can be made");
        snprintf(path, sizeof path, "%s/%s", folder, name);
        insist(symlink(target, path) == 0, "a link can be made");
    }
    return path;
}

static inline void insist_confined(const char *name)
{
    insist(name[0] != '/' && strncmp(name, "../", 3) != 0 && !strstr(name, "/../"),
           "a name stays inside the output folder");
}
