/* Reading whole images one at a time, for checking rather than processing. */
#include <stdlib.h>

#include "lib/base/error.h"
#include "lib/inspect/apply.h"
#include "lib/io/reader.h"

struct roccv_images {
    input_list inputs;
    size_t root_length;
    image_reader *readers[2]; /* of interleaved arrays, and of planar ones */
    byte_buffer decoded, upright;
};

roccv_images *roccv_images_open(const char *path, const roccv_decode_options *options,
                                roccv_error *error)
{
    roccv_images *images = calloc(1, sizeof *images);
    if (!images) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    images->root_length = strlen(path);
    roccv_input_options inputs = {.paths = &path, .path_count = 1, .may_be_missing = true};
    bool opened = inputs_gather(&images->inputs, &inputs, NULL, error);
    for (int planar = 0; planar < 2 && opened; planar++) {
        roccv_decode_options decode = *options;
        decode.planar_arrays = planar;
        images->readers[planar] = reader_create(&decode, 0, error);
        opened = images->readers[planar] != NULL;
    }
    if (opened)
        return images;
    roccv_images_close(images);
    return NULL;
}

size_t roccv_images_count(const roccv_images *images)
{
    return images->inputs.count;
}

roccv_image_place roccv_images_place(const roccv_images *images, size_t index)
{
    input_entry entry = inputs_at(&images->inputs, index);
    const char *file = entry.path + strnlen(entry.path, images->root_length);
    return (roccv_image_place){entry.path, file + (*file == '/'),
                               entry.kind == INPUT_ROW ? (int64_t)entry.row : -1,
                               entry.kind == INPUT_MEMBER ? strchr(entry.name, '/') + 1 : NULL};
}

bool roccv_images_read(roccv_images *images, size_t index, roccv_image *image, roccv_error *error)
{
    image_info info;
    image_reader *reader = images->readers[0];
    if (!reader_open(reader, &images->inputs, index, &info, error)) {
        reader = images->readers[1];
        if (!reader_open(reader, &images->inputs, index, &info, &(roccv_error){0}))
            return false;
    }
    /* An array's only warning is that it is rounded, which could hide a difference. */
    if (info.is_array && info.warning)
        return FAIL(error, ROCCV_BAD_INPUT, "float64 is not compared; save it as float32");
    if (!buffer_allocate(&images->decoded, shape_bytes(info.shape), error))
        return false;
    *image = (roccv_image){view_packed(images->decoded.data, info.shape), info.warning};
    return reader_decode(reader, shape_rect(info.shape), &image->pixels, error) &&
           (info.orientation == 1 ||
            apply_pipeline("copy", info.orientation, &image->pixels, &images->upright, error));
}

void roccv_images_close(roccv_images *images)
{
    if (!images)
        return;
    inputs_free(&images->inputs);
    reader_destroy(images->readers[0]);
    reader_destroy(images->readers[1]);
    buffer_free(&images->decoded);
    buffer_free(&images->upright);
    free(images);
}
