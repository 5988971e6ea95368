#include "lib/sample/input.h"

#include "lib/base/error.h"
#include "lib/base/path.h"

#define NAME "{name}"
#define STEM "{stem}"

const char *input_stem_end(input_entry input)
{
    return input_has_extension(input) ? path_extension(input.name) : strchr(input.name, '\0');
}

bool side_path_varies(const char *pattern)
{
    return strstr(pattern, NAME) || strstr(pattern, STEM);
}

bool side_path(const char *pattern, input_entry input, char *path, roccv_error *error)
{
    size_t size = 0;
    for (const char *at = pattern; *at;) {
        bool is_name = strncmp(at, NAME, strlen(NAME)) == 0;
        bool is_stem = strncmp(at, STEM, strlen(STEM)) == 0;
        size_t length = is_name   ? strlen(input.name)
                        : is_stem ? (size_t)(input_stem_end(input) - input.name)
                                  : 1;
        if (size + length >= PATH_MAX)
            return FAIL(error, ROCCV_BAD_INPUT, "path too long: %.80s...", pattern);
        memcpy(path + size, is_name || is_stem ? input.name : at, length);
        size += length;
        at += is_name ? strlen(NAME) : is_stem ? strlen(STEM) : 1;
    }
    path[size] = '\0';
    return true;
}
