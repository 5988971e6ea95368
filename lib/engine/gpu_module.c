#include "lib/engine/gpu_module.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/error.h"

static void add_reason(roccv_error *error, const char *path, const char *reason)
{
    size_t used = strlen(error->message);
    const char *slash = strrchr(path, '/');
    snprintf(error->message + used, sizeof error->message - used, "\n  %.200s: %.300s",
             slash ? slash + 1 : path, reason);
}

/* A module stays loaded even if it is of no use: GPU runtimes do not survive being unloaded. */
static const gpu_backend *try_module(const char *path, int *device_count, roccv_error *error)
{
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const gpu_backend *backend = module ? dlsym(module, GPU_BACKEND_SYMBOL) : NULL;
    const char *failure = !backend ? dlerror()
                          : backend->version != GPU_BACKEND_VERSION
                              ? "it belongs to another version of roccv"
                              : backend->count_devices(device_count);
    if (!failure && *device_count > 0)
        return backend;
    add_reason(error, path, failure ? failure : "it finds no device");
    return NULL;
}

/* The shared object that holds this code, such as the Python module, or else the program. */
static const char *own_file(void)
{
    static const char inside = 0;
    struct link_map *object;
    bool found = dladdr1(&inside, &(Dl_info){0}, (void **)&object, RTLD_DL_LINKMAP);
    return found && *object->l_name ? object->l_name : "/proc/self/exe";
}

const gpu_backend *gpu_module_load(int *device_count, roccv_error *error)
{
    *device_count = 0;
    error_set(error, ROCCV_MACHINE_FAILED, "no usable GPU:");
    const char *chosen = getenv("ROCCV_GPU_MODULE");
    if (chosen && *chosen)
        return try_module(chosen, device_count, error);

    static const char *const places[] = {"libroccv-hip.so", "../lib/roccv/libroccv-hip.so",
                                         "libroccv-cuda.so", "../lib/roccv/libroccv-cuda.so"};
    char program[PATH_MAX];
    const char *folder = realpath(own_file(), program) ? dirname(program) : ".";
    bool any_built = false;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, places[i]);
        if (access(path, F_OK) != 0)
            continue;
        any_built = true;
        const gpu_backend *backend = try_module(path, device_count, error);
        if (backend)
            return backend;
    }
    if (!any_built)
        error_set(error, ROCCV_MACHINE_FAILED,
                  "no usable GPU: roccv was built without a GPU toolchain (ROCm or CUDA)");
    return NULL;
}
