#include "lib/io/encode.h"

#include "kernels/element.h"
#include "lib/io/convert.h"
#include "lib/io/path.h"

enum { ICC_COLOR_SPACE_OFFSET = 16, MAX_DPI = 65535 };

/* Sharp filters overshoot 0..1 a little, and that is clipped. Values far outside it are in other
 * units, and clipping would destroy the picture. */
static bool check_unit_range(const image_view *pixels, roccv_error *error)
{
    size_t count = shape_bytes(pixels->shape) / type_size(pixels->shape.type);
    for (size_t i = 0; i < count; i++) {
        float value = element_load(pixels->data, (ptrdiff_t)i, pixels->shape.type);
        if (isfinite(value) && (value < -1 || value > 2))
            return FAIL(
                error, ROCCV_BAD_INPUT,
                "it holds %g, but floats must be in 0..1 to be written as an image; write .npy",
                value);
    }
    return true;
}

static bool check_is_picture(const image_view *pixels, roccv_error *error)
{
    if (pixels->shape.type == TYPE_U32)
        return FAIL(error, ROCCV_BAD_INPUT, "counts cannot be written as an image; write .npy");
    return !type_is_float(pixels->shape.type) || check_unit_range(pixels, error);
}

static image_shape storable_shape(const image_codec *codec, image_shape shape)
{
    bool keeps_alpha = shape.channels % 2 == 0 && codec->encodes_alpha;
    shape.channels = keeps_alpha ? 4 : shape.channels == 1 && codec->encodes_gray ? 1 : 3;
    shape.type = shape.type == TYPE_U16 && codec->encodes_u16 ? TYPE_U16 : TYPE_U8;
    shape.planar = false;
    return shape;
}

bool encodes_exactly(const image_codec *codec, image_shape shape)
{
    image_shape stored = storable_shape(codec, shape);
    bool is_lossy = codec == &jpeg_codec || codec == &webp_codec;
    return codec->is_array || (!is_lossy && stored.type == shape.type && !shape.planar &&
                               shape.channels != 2 && stored.channels >= shape.channels);
}

static image_metadata fitting_metadata(image_metadata metadata, int channels)
{
    if (metadata.icc_size < ICC_COLOR_SPACE_OFFSET + 4 ||
        memcmp(metadata.icc + ICC_COLOR_SPACE_OFFSET, channels == 1 ? "GRAY" : "RGB ", 4) != 0)
        metadata.icc = NULL;
    if (!(metadata.dpi_x >= 1 && metadata.dpi_x <= MAX_DPI && metadata.dpi_y >= 1 &&
          metadata.dpi_y <= MAX_DPI))
        metadata.dpi_x = metadata.dpi_y = 0;
    return metadata;
}

bool encode_image(const image_codec *codec, encode_request request, roccv_background background,
                  byte_buffer *file, roccv_error *error)
{
    file->size = 0;
    if (codec->is_array)
        return codec->encode(&request, file, error);

    image_view given = request.pixels;
    image_shape shape = storable_shape(codec, given.shape);
    request.metadata = fitting_metadata(request.metadata, shape.channels);
    if (shape.channels == given.shape.channels && shape.type == given.shape.type &&
        !given.shape.planar)
        return codec->encode(&request, file, error);

    byte_buffer converted = {0};
    if (!check_is_picture(&given, error) || !buffer_allocate(&converted, shape_bytes(shape), error))
        return false;
    request.pixels = view_packed(converted.data, shape);
    convert_image(
        &(image_conversion){.from = given, .to = request.pixels, .background = background});
    bool encoded = codec->encode(&request, file, error);
    buffer_free(&converted);
    return encoded;
}

bool roccv_names_image(const char *path)
{
    const image_codec *codec = codec_for_extension(path_extension(path));
    return codec && codec->encode;
}

bool roccv_write_image(const char *path, image_view pixels, roccv_error *error)
{
    if (!roccv_names_image(path))
        return FAIL(error, ROCCV_BAD_USAGE, "cannot write %s: it names no image format", path);
    const image_codec *codec = codec_for_extension(path_extension(path));
    byte_buffer file = {0};
    encode_request request = {pixels, .quality = DEFAULT_QUALITY};
    bool written = encode_image(codec, request, (roccv_background){0}, &file, error) &&
                   roccv_write_file(path, file.data, file.size, error);
    buffer_free(&file);
    return written;
}
