#include "lib/device/gpu_module.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/load.h"
#include "lib/base/path.h"
#include "lib/device/gpu_architecture.h"

typedef struct {
    const gpu_backend *found;
    int device_count;
    roccv_error reasons;      /* a line for each module, or GPU, that is of no use */
    roccv_error without_code; /* only those for GPUs */
} module_search;

static void add_reason(roccv_error *lines, const char *path, const char *reason)
{
    size_t used = strlen(lines->message);
    snprintf(lines->message + used, sizeof lines->message - used, "\n  %.200s: %.400s",
             path_base(path), reason);
}

/* GPUs of one kind have one line. */
static bool has_code_for_any(module_search *search, const gpu_backend *backend, const char *path)
{
    module_search unusable = *search;
    for (int index = 0; index < search->device_count; index++) {
        gpu_properties properties;
        roccv_error why_not;
        gpu_failure failure = backend->describe(index, &properties);
        if (!failure && architecture_check_code(backend, &properties, &why_not))
            return true;
        failure = failure ? failure : why_not.message;
        if (!strstr(unusable.without_code.message, failure)) {
            add_reason(&unusable.reasons, path, failure);
            add_reason(&unusable.without_code, path, failure);
        }
    }
    *search = unusable;
    return false;
}

/* A module stays loaded even if it is of no use: GPU runtimes do not survive being unloaded. */
static void try_module(module_search *search, const char *path)
{
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const gpu_backend *backend = module ? dlsym(module, GPU_BACKEND_SYMBOL) : NULL;
    const char *failure = !backend ? dlerror()
                          : backend->version != GPU_BACKEND_VERSION
                              ? "it belongs to another version of roccv"
                              : backend->count_devices(&search->device_count);
    if (!backend || failure || search->device_count == 0)
        add_reason(&search->reasons, path, failure ? failure : "it finds no device");
    else if (has_code_for_any(search, backend, path))
        search->found = backend;
}

static void try_listed(module_search *search, const char *paths)
{
    while (!search->found && *paths) {
        char path[PATH_MAX];
        size_t length = strcspn(paths, ":");
        snprintf(path, sizeof path, "%.*s", (int)length, paths);
        try_module(search, path);
        paths += length + (paths[length] == ':');
    }
}

/* The shared object that holds this code, such as the Python module, or else the program. */
static const char *own_file(void)
{
    static const char inside = 0;
    struct link_map *object;
    bool found = dladdr1(&inside, &(Dl_info){0}, (void **)&object, RTLD_DL_LINKMAP);
    return found && *object->l_name ? object->l_name : "/proc/self/exe";
}

static void try_installed(module_search *search)
{
    static const char *const places[] = {"libroccv-hip.so", "../lib/roccv/libroccv-hip.so",
                                         "libroccv-cuda.so", "../lib/roccv/libroccv-cuda.so"};
    char program[PATH_MAX];
    const char *folder = realpath(own_file(), program) ? dirname(program) : ".";
    for (size_t i = 0; i < COUNT_OF(places) && !search->found; i++) {
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, places[i]);
        if (access(path, F_OK) == 0)
            try_module(search, path);
    }
}

static const gpu_backend *conclude(const module_search *search, int *device_count,
                                   roccv_error *error)
{
    const char *reasons = search->reasons.message, *without_code = search->without_code.message;
    *device_count = search->found ? search->device_count : 0;
    if (search->found)
        error_set(error, ROCCV_OK, "%s%s", *without_code ? "passed over:" : "", without_code);
    else
        error_set(error, ROCCV_MACHINE_FAILED, "no usable GPU:%s",
                  *reasons ? reasons : " roccv was built without a GPU toolchain (ROCm or CUDA)");
    return search->found;
}

/* Describing a GPU takes long, and Python asks at every call; so a search that succeeds is kept. */
const gpu_backend *gpu_module_load(int *device_count, roccv_error *error)
{
    static _Thread_local module_search search;
    if (!search.found) {
        search = (module_search){0};
        const char *chosen = getenv("ROCCV_GPU_MODULE");
        if (chosen && *chosen)
            try_listed(&search, chosen);
        else
            try_installed(&search);
    }
    return conclude(&search, device_count, error);
}

bool gpu_module_hash(const gpu_backend *backend, content_hash *hash)
{
    Dl_info module;
    byte_buffer read = {0}, mapped = {0};
    bool loaded = dladdr(backend, &module) &&
                  load_or_map_file(module.dli_fname, 0, &read, &mapped, &(roccv_error){0});
    if (loaded)
        *hash =
            mapped.data ? hash_bytes(mapped.data, mapped.size) : hash_bytes(read.data, read.size);
    if (mapped.data)
        munmap(mapped.data, mapped.size);
    buffer_free(&read);
    return loaded;
}
