#include "lib/io/side_file.h"

#include "lib/base/error.h"
#include "lib/io/color/profile.h"

#define NAME "{name}"
#define STEM "{stem}"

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

bool side_path_protect(input_list *inputs, const char *pattern, roccv_error *error)
{
    return buffer_append(&inputs->side_patterns, pattern, strlen(pattern) + 1, error);
}

const side_image *side_files_get(side_files *files, const char *pattern, roccv_color color,
                                 roccv_error *error)
{
    char path[PATH_MAX];
    if (!side_path(pattern, files->input, path, error))
        return NULL;
    side_image **images = (side_image **)files->images.data;
    for (size_t i = 0; i < files->images.size / sizeof(side_image *); i++)
        if (images[i]->color == color && strcmp(images[i]->path, path) == 0)
            return images[i];

    side_image *image = side_image_read(path, color, error);
    if (!image || !buffer_append(&files->images, (void *)&image, sizeof(side_image *), error)) {
        side_image_free(image);
        return NULL;
    }
    files->bytes += image->memory.size;
    return image;
}

void side_files_free(side_files *files)
{
    for (size_t i = 0; i < files->images.size / sizeof(side_image *); i++)
        side_image_free(((side_image **)files->images.data)[i]);
    buffer_free(&files->images);
    files->bytes = 0;
    profile_release(files->profile);
    files->profile = NULL;
}
