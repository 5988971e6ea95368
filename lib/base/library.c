#include "lib/base/library.h"

#include <dlfcn.h>
#include <pthread.h>

#include "lib/base/error.h"

/* The wheel has the libraries whose licences allow it in one file; see scripts/wheel/libraries. */
#define BUNDLE "$ORIGIN/libroccv-bundled.so"

static bool load_from(const char *file, const lazy_library *library)
{
    void *handle = dlopen(file, RTLD_NOW | RTLD_LOCAL);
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
            library->state = load_from(BUNDLE, library) || load_from(library->file, library)
                                 ? LIBRARY_LOADED
                                 : LIBRARY_MISSING;
        pthread_mutex_unlock(&lock);
    }
    return library->state == LIBRARY_LOADED ||
           FAIL(error, ROCCV_BAD_INPUT,
                "%s %s, which is missing or too old; Debian and Ubuntu have it in the package %s",
                library->need, library->file, library->package);
}
