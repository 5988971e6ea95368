#include "lib/device/gpu_architecture.h"

#include <stdlib.h>

#include "lib/base/error.h"

/* Add one when scripts/check-gpu has passed on it. */
static const char *const tried[] = {"sm_90"};

/* AMD's runtime reports L2, behind which these have an Infinity Cache of at most this size. */
static const struct {
    const char *family;
    size_t mib;
} third_levels[] = {{"gfx94", 256}, {"gfx95", 256}, {"gfx103", 128},
                    {"gfx110", 96}, {"gfx115", 32}, {"gfx120", 64}};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The number in "sm_86", or 0 if the name has another prefix. */
static long number_after(const char *prefix, const char *name)
{
    return starts_with(name, prefix) ? strtol(name + strlen(prefix), NULL, 10) : 0;
}

/* A target ends at a comma, or where AMD's features begin. */
static bool is_made_for(const char *target, const char *architecture)
{
    return starts_with(target, architecture) && strcspn(target, ",:") == strlen(architecture);
}

/* NVIDIA's machine code also runs on later minor versions, and its PTX on all that is later. */
static bool runs_on(const char *target, const char *architecture)
{
    long gpu = number_after("sm_", architecture);
    long code = number_after("sm_", target), ptx = number_after("compute_", target);
    return is_made_for(target, architecture) || (code && code / 10 == gpu / 10 && code <= gpu) ||
           (ptx && ptx <= gpu);
}

static bool any_target(const gpu_backend *backend, bool (*fits)(const char *, const char *),
                       const gpu_properties *gpu)
{
    for (const char *target = backend->targets; target; target = strchr(target, ',')) {
        target += *target == ',';
        if (fits(target, gpu->architecture))
            return true;
    }
    return false;
}

bool architecture_check_code(const gpu_backend *backend, const gpu_properties *gpu,
                             roccv_error *error)
{
    enum { OLDEST_NVIDIA = 75 };
    if (any_target(backend, runs_on, gpu))
        return true;
    long nvidia = number_after("sm_", gpu->architecture);
    if (nvidia && nvidia < OLDEST_NVIDIA)
        return FAIL(error, ROCCV_MACHINE_FAILED, "%s is %s, and roccv needs sm_%d or later",
                    gpu->name, gpu->architecture, OLDEST_NVIDIA);
    return FAIL(
        error, ROCCV_MACHINE_FAILED,
        "%s is %s, for which this build has no code; build with -DROCCV_%s_ARCHITECTURES=%s",
        gpu->name, gpu->architecture, nvidia ? "CUDA" : "HIP",
        gpu->architecture + (nvidia ? strlen("sm_") : 0));
}

bool architecture_is_tried(const gpu_backend *backend, const gpu_properties *gpu)
{
    for (size_t i = 0; i < COUNT_OF(tried); i++)
        if (strcmp(gpu->architecture, tried[i]) == 0)
            return any_target(backend, is_made_for, gpu);
    return false;
}

size_t architecture_cache_bytes(const gpu_properties *gpu)
{
    for (size_t i = 0; i < COUNT_OF(third_levels); i++)
        if (starts_with(gpu->architecture, third_levels[i].family))
            return third_levels[i].mib << 20;
    return gpu->cache_bytes;
}
