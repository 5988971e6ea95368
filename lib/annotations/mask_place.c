#include "lib/annotations/mask_place.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/error.h"

/* In order of preference. JPEG is not among them: it does not keep numbers. */
static const char *const extensions[] = {".png", ".PNG", ".tif", ".tiff", ".bmp", ".gif",
                                         ".pgm", ".npy", ".TIF", ".pbm",  ".ppm"};

bool mask_place_open(mask_place *place, const char *typed, input_list *inputs, roccv_error *error)
{
    struct stat status = {0};
    if (!side_path_varies(typed) && stat(typed, &status) != 0)
        return FAIL(error, ROCCV_BAD_USAGE, "--masks %s: %s", typed, strerror(errno));
    place->lacks_extension = S_ISDIR(status.st_mode);
    const char *rest = !place->lacks_extension ? "" : *path_base(typed) ? "/{stem}" : "{stem}";
    if (!path_print(place->pattern, error, "%s%s", typed, rest))
        return blame_the_command(error);
    if (!place->lacks_extension)
        return inputs_protect(inputs, place->pattern, error);

    for (size_t i = 0; i < COUNT_OF(extensions); i++) {
        char pattern[PATH_MAX];
        if (!path_print(pattern, error, "%s%s", place->pattern, extensions[i]) ||
            !inputs_protect(inputs, pattern, error))
            return blame_the_command(error);
    }
    return true;
}

bool mask_locate(const mask_place *place, input_entry input, char *path, roccv_error *error)
{
    char stem[PATH_MAX];
    if (!side_path(place->pattern, input, place->lacks_extension ? stem : path, error))
        return false;
    for (size_t i = 0; place->lacks_extension && i < COUNT_OF(extensions); i++) {
        if (!path_print(path, error, "%s%s", stem, extensions[i]))
            return false;
        if (access(path, F_OK) == 0 || errno == EACCES)
            return true;
    }
    return !place->lacks_extension ||
           FAIL(error, ROCCV_BAD_INPUT,
                "its mask is missing: there is no %s.png, nor a .tif, .bmp, .gif, .pgm or .npy",
                stem);
}
