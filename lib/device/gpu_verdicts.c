#include "lib/device/gpu_verdicts.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/path.h"

/* Returns the length of the part that is not ours to make, or 0 if there is no place. */
static size_t path_of(const gpu_device *gpu, kernel_use use, gpu_verdict verdict, char *path)
{
    const char *cache = getenv("XDG_CACHE_HOME");
    bool has_cache = cache && *cache == '/';
    const char *root = has_cache ? cache : getenv("HOME");
    bool is_right = verdict == VERDICT_RIGHT;
    if (!root || *root != '/' || !*gpu->identity.hex ||
        !path_print(path, &(roccv_error){0}, "%s%s/roccv/gpus/%s/%016" PRIx64 "-%" PRIx64 ".%s",
                    root, has_cache ? "" : "/.cache", gpu->identity.hex, use.kernels,
                    is_right ? use.variant : 0, is_right ? "right" : "wrong"))
        return 0;
    return has_cache ? 1 : strlen(root) + 1;
}

static bool is_stored(const gpu_device *gpu, kernel_use use, gpu_verdict verdict)
{
    char path[PATH_MAX];
    return path_of(gpu, use, verdict, path) && access(path, F_OK) == 0;
}

static void store(const gpu_device *gpu, kernel_use use, gpu_verdict verdict)
{
    char path[PATH_MAX];
    size_t given = path_of(gpu, use, verdict, path);
    if (!given)
        return;
    for (char *slash = strchr(path + given, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor >= 0)
        close(descriptor);
}

static gpu_verdict remember(gpu_verdicts *verdicts, kernel_use use, gpu_verdict verdict)
{
    (void)array_append(&verdicts->known, &(roccv_error){0}, (known_use){use, verdict});
    return verdict;
}

/* Images mostly have the same steps, so the search begins after the last find. */
gpu_verdict verdict_of(gpu_verdicts *verdicts, const gpu_device *gpu, kernel_use use)
{
    const known_use *known = verdicts->known.items;
    size_t count = verdicts->known.count;
    for (size_t tried = 0; tried < count; tried++) {
        verdicts->recent = verdicts->recent + 1 < count ? verdicts->recent + 1 : 0;
        const known_use *one = &known[verdicts->recent];
        if (one->use.kernels == use.kernels &&
            (one->use.variant == use.variant || one->verdict == VERDICT_WRONG))
            return one->verdict;
    }
    if (is_stored(gpu, use, VERDICT_WRONG))
        return remember(verdicts, use, VERDICT_WRONG);
    return is_stored(gpu, use, VERDICT_RIGHT) ? remember(verdicts, use, VERDICT_RIGHT)
                                              : VERDICT_NONE;
}

void verdict_record(gpu_verdicts *verdicts, const gpu_device *gpu, kernel_use use, bool is_right)
{
    if (is_right && verdict_of(verdicts, gpu, use) != VERDICT_NONE)
        return;
    FOR_EACH (known, &verdicts->known)
        if (!is_right && known->use.kernels == use.kernels)
            known->verdict = VERDICT_WRONG;
    store(gpu, use, remember(verdicts, use, is_right ? VERDICT_RIGHT : VERDICT_WRONG));
}
