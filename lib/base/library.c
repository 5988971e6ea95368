#include "lib/base/library.h"

#include <dlfcn.h>
#include <pthread.h>

#include "lib/base/error.h"

static bool load(const lazy_library *library)
{
    void *handle = NULL;
    for (const char *const *file = library->files; *file && !handle; file++)
        handle = dlopen(*file, RTLD_NOW | RTLD_LOCAL);
    for (size_t i = 0; handle && library->names[i]; i++) {
        void *function = dlsym(handle, library->names[i]);
        if (!function)
            return false;
        memcpy((void **)library->functions + i, (const void *)&function, sizeof function);
    }
    return handle != NULL;
}

bool library_load(lazy_library *library, roccv_error *error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (library->state == LIBRARY_UNTRIED) {
        pthread_mutex_lock(&lock);
        if (library->state == LIBRARY_UNTRIED)
            library->state = load(library) ? LIBRARY_LOADED : LIBRARY_MISSING;
        pthread_mutex_unlock(&lock);
    }
    return library->state == LIBRARY_LOADED ||
           FAIL(error, ROCCV_BAD_INPUT, "%s %s, which is missing or too old", library->need,
                library->files[0]);
}
