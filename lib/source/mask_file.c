#include "lib/source/mask_file.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/shape.h"
#include "lib/sample/mask_classes.h"
#include "lib/source/label_orientation.h"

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

static bool locate(const mask_place *place, input_entry input, char *path, roccv_error *error)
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

static bool find_orientation(mask_file *mask, const image_info *own, const image_info *image,
                             roccv_label_orientation said, roccv_error *error)
{
    image_shape wanted = shape_upright(image->shape, image->orientation);
    mask->orientation = own->orientation;
    if (own->orientation == 1 &&
        !label_orientation((label_frame){own->shape, said, "--mask-orientation"}, image,
                           &mask->orientation, error))
        return false;
    image_shape is = shape_upright(own->shape, mask->orientation);
    return shape_same_size(is, wanted) ||
           FAIL(error, ROCCV_BAD_INPUT, "it is %dx%d, but the image is %dx%d", is.width, is.height,
                wanted.width, wanted.height);
}

static bool decode(mask_file *mask, const image_info *image, roccv_label_orientation said,
                   roccv_error *error)
{
    image_info own;
    if (!reader_open_entry(mask->reader, (input_entry){INPUT_FILE, mask->path, mask->path}, &own,
                           error) ||
        !find_orientation(mask, &own, image, said, error) ||
        !buffer_allocate(&mask->memory, shape_bytes(own.shape), error))
        return false;
    mask->pixels = view_packed(mask->memory.data, own.shape);
    mask->palette = own.palette;
    mask->is_unscaled = own.is_unscaled;
    return decoder_decode(&mask->reader->decoder, shape_rect(own.shape), &mask->pixels, error) &&
           classes_extract(&mask->pixels, &mask->classes, error);
}

bool mask_file_read(mask_file *mask, const mask_place *place, input_entry input,
                    const image_info *image, const roccv_decode_options *options,
                    roccv_error *error)
{
    if (!mask->reader)
        mask->reader = reader_create(&(roccv_decode_options){.color = ROCCV_COLOR_INDEX,
                                                             .no_orient = options->no_orient,
                                                             .max_pixels = options->max_pixels},
                                     0, error);
    if (!mask->reader || !locate(place, input, mask->path, error))
        return false;
    if (decode(mask, image, place->orientation, error))
        return true;
    error_prefix(error, "its mask %s", mask->path);
    return false;
}

void mask_file_free(mask_file *mask)
{
    reader_destroy(mask->reader);
    buffer_free(&mask->memory);
    buffer_free(&mask->classes);
}
