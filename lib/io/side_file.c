#include "lib/io/side_file.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "lib/base/error.h"
#include "lib/inspect/apply.h"
#include "lib/io/bytes.h"
#include "lib/io/codecs/synth.h"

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

/* A `synth:` image is the first that the same description gives as an input, under seed 0. */
static bool open_image(image_reader *reader, const char *path, image_info *info, roccv_error *error)
{
    if (!HAS_SIGNATURE(path, strlen(path), 0, SYNTH_PREFIX))
        return reader_open_entry(reader, (input_entry){INPUT_FILE, path, path}, info, error);
    synth_matrix matrix;
    if (!synth_parse(path, &matrix, error))
        return false;
    synth_variant variant = synth_variant_at(&matrix, 0);
    return reader_open_entry(reader, (input_entry){INPUT_SYNTH, variant.description, variant.stem},
                             info, error);
}

static bool decode_upright(image_reader *reader, const image_info *info, side_image *image,
                           roccv_error *error)
{
    byte_buffer turned = {0}, *decoded = info->orientation == 1 ? &image->memory : &turned;
    bool ok = buffer_allocate(decoded, shape_bytes(info->shape), error);
    image->pixels = view_packed(decoded->data, info->shape);
    ok = ok && reader_decode(reader, shape_rect(info->shape), &image->pixels, error) &&
         (info->orientation == 1 ||
          apply_pipeline("copy", info->orientation, &image->pixels, &image->memory, error));
    buffer_free(&turned);
    return ok;
}

side_image *side_image_read(const char *path, roccv_color color, roccv_error *error)
{
    static atomic_uint_fast64_t serials;
    side_image *image = calloc(1, sizeof *image);
    if (image)
        *image = (side_image){strdup(path), color, ++serials};
    /* What is transparent in a mask lets nothing through. */
    roccv_decode_options options = {color, ROCCV_DEPTH_KEEP, {ROCCV_BACKGROUND_RGB}};
    image_reader *reader = reader_create(&options, 0, error);
    image_info info;
    bool ok = ((image && image->path && reader) || FAIL_NO_MEMORY(error)) &&
              open_image(reader, path, &info, error) && reader_hash(reader, &image->hash) &&
              decode_upright(reader, &info, image, error);
    reader_destroy(reader);
    if (ok)
        return image;
    if (error->status == ROCCV_BAD_INPUT)
        error_prefix(error, "%s", path);
    side_image_free(image);
    return NULL;
}

void side_image_free(side_image *image)
{
    if (!image)
        return;
    buffer_free(&image->memory);
    free(image->path);
    free(image);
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
}
