#include "lib/codec/encode.h"

#include "lib/codec/color/space.h"
#include "lib/codec/convert.h"
#include "lib/codec/exif.h"
#include "lib/codec/palette.h"
#include "lib/sample/mask_classes.h"

enum { MAX_DPI = 65535, ASPECT_STEPS = 1000 };

static bool check_is_picture(const image_view *pixels, roccv_error *error)
{
    float outlier = 0;
    if (pixels->shape.type >= TYPE_U32)
        return FAIL(error, ROCCV_BAD_INPUT, "%s cannot be written as an image; write .npy",
                    pixels->shape.type == TYPE_U32 ? "counts" : "labels");
    return !type_is_float(pixels->shape.type) || floats_are_picture(pixels, &outlier) ||
           FAIL(error, ROCCV_BAD_INPUT,
                "it holds %g, but floats must be in 0..1 to be written as an image; write .npy, or "
                "scale them with convert=u8",
                outlier);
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
    return codec->is_array || (!codec->is_lossy && stored.type == shape.type && !shape.planar &&
                               shape.channels != 2 && stored.channels >= shape.channels);
}

bool encodes_colors(const image_codec *codec, const image_metadata *metadata, image_shape shape)
{
    color_model model = storable_shape(codec, shape).channels == 1 ? MODEL_GRAY : MODEL_RGB;
    const color_tag *tag = &metadata->colors;
    return model == color_model_for_profile(metadata->model) &&
           (tag->icc ? codec->encodes_icc && icc_is_for(tag, model) : codec->encodes_primaries);
}

static image_metadata fitting_metadata(const image_codec *codec, image_metadata metadata,
                                       image_shape shape)
{
    if (!encodes_colors(codec, &metadata, shape))
        metadata.colors = (color_tag){0};
    if (metadata.is_only_aspect) { /* formats hold it as whole numbers */
        double scale = ASPECT_STEPS / fmax(metadata.dpi_x, metadata.dpi_y);
        metadata.dpi_x *= scale;
        metadata.dpi_y *= scale;
    }
    if (!(metadata.dpi_x >= 1 && metadata.dpi_x <= MAX_DPI && metadata.dpi_y >= 1 &&
          metadata.dpi_y <= MAX_DPI))
        metadata.dpi_x = metadata.dpi_y = 0;
    return metadata;
}

static bool is_black_and_white(const image_view *pixels)
{
    uint8_t greys = pixels->shape.channels != 1 || pixels->shape.type != TYPE_U8;
    for (size_t i = 0, count = greys ? 0 : shape_bytes(pixels->shape); i < count; i++)
        greys |= (uint8_t)(pixels->data[i] + 1) & 0xfe;
    return !greys;
}

/* In as few bits as give the very pixels back, where the source or the pipeline suggests it. */
static bool encode_compactly(const image_codec *codec, encode_request request, byte_buffer *file,
                             roccv_error *error)
{
    int bits = encoding_value(&request.choice, OPTION_BITS, 0);
    bool may_have_one =
        bits == 1 || (!bits && request.is_thresholded && !request.metadata.holds_classes &&
                      codec->options >> OPTION_BITS & 1);
    request.has_one_bit = may_have_one && is_black_and_white(&request.pixels);
    if (bits == 1 && !request.has_one_bit)
        return FAIL(error, ROCCV_BAD_INPUT,
                    "bits=1 holds only black and white; end the pipeline with gray|threshold=otsu");
    /* A mask has indices already, and readers of formats other than PNG expect them as greys. */
    bool has_indices = request.pixels.shape.channels == 1;
    if (!codec->encodes_palette || request.has_one_bit || (has_indices && codec != &png_codec))
        request.palette = (image_palette){0};
    if (request.palette.size == 0 || has_indices)
        return codec->encode(&request, file, error);

    byte_buffer indices = {0};
    image_shape shape = request.pixels.shape;
    bool is_paletted =
        !bits && (shape.channels == 3 || (shape.channels == 4 && codec == &png_codec));
    if (!buffer_allocate(&indices, (size_t)shape.width * shape.height, error))
        return false;
    if (is_paletted && palette_find_indices(request.palette, &request.pixels, indices.data)) {
        shape.channels = 1;
        request.pixels = view_packed(indices.data, shape);
    } else {
        request.palette = (image_palette){0};
    }
    bool encoded = codec->encode(&request, file, error);
    buffer_free(&indices);
    return encoded;
}

static bool check_holds(const image_codec *codec, bool holds, byte_span kept, const char *what,
                        roccv_error *error)
{
    return holds || kept.size == 0 ||
           FAIL(error, ROCCV_BAD_INPUT, "its %s cannot be kept in %s; give --format png or jpg",
                what, codec->name);
}

static bool encode_with_metadata(const image_codec *codec, encode_request request,
                                 byte_buffer *file, roccv_error *error)
{
    image_metadata *metadata = &request.metadata;
    metadata_edit edit = {request.choice.keeps, codec->encodes_exif ? metadata->orientation : 0,
                          request.pixels.shape.width, request.pixels.shape.height};
    byte_buffer exif = {0}, xmp = {0};
    bool encoded = exif_rewrite(metadata->exif, edit, &exif, error) &&
                   xmp_rewrite(metadata->xmp, edit, &xmp, error);
    metadata->exif = (byte_span){exif.data, exif.size};
    metadata->xmp = (byte_span){xmp.data, xmp.size};
    encoded = encoded && check_holds(codec, codec->encodes_exif, metadata->exif, "EXIF", error) &&
              check_holds(codec, codec->encodes_xmp, metadata->xmp, "XMP", error) &&
              encode_compactly(codec, request, file, error);
    buffer_free(&exif);
    buffer_free(&xmp);
    return encoded;
}

static bool encode_picture(const image_codec *codec, encode_request request,
                           roccv_background background, byte_buffer *file, roccv_error *error)
{
    image_view given = request.pixels;
    image_shape shape = storable_shape(codec, given.shape);
    request.metadata = fitting_metadata(codec, request.metadata, shape);
    bool has_fourth_band = request.metadata.model == MODEL_BANDS && given.shape.channels == 4;
    if (has_fourth_band && !codec->encodes_measurements)
        return FAIL(error, ROCCV_BAD_INPUT,
                    "%s cannot hold its fourth band; write tiff or npy, or give --color rgb",
                    codec->name);
    if (request.metadata.holds_floats && given.shape.type == TYPE_F32 &&
        codec->encodes_measurements)
        shape.type = TYPE_F32;
    if (shape.channels == given.shape.channels && shape.type == given.shape.type &&
        !given.shape.planar)
        return encode_with_metadata(codec, request, file, error);

    byte_buffer converted = {0};
    if ((shape.type != TYPE_F32 && !check_is_picture(&given, error)) ||
        !buffer_allocate(&converted, shape_bytes(shape), error))
        return false;
    request.pixels = view_packed(converted.data, shape);
    convert_image(
        &(image_conversion){.from = given, .to = request.pixels, .background = background});
    bool encoded = encode_with_metadata(codec, request, file, error);
    buffer_free(&converted);
    return encoded;
}

/* Class numbers get a type that the format holds, and keep their values. */
static bool encode_classes(const image_codec *codec, encode_request request, byte_buffer *file,
                           roccv_error *error)
{
    byte_buffer wide = {0}, narrow = {0};
    bool encoded = classes_extract(&request.pixels, &wide, error) &&
                   (request.pixels.shape.type == TYPE_U8 || codec->encodes_u16 ||
                    classes_narrow(&request.pixels, &narrow, error)) &&
                   encode_picture(codec, request, (roccv_background){0}, file, error);
    buffer_free(&wide);
    buffer_free(&narrow);
    return encoded;
}

bool encode_image(const image_codec *codec, encode_request request, roccv_background background,
                  byte_buffer *file, roccv_error *error)
{
    file->size = 0;
    if (codec->is_array)
        return codec->encode(&request, file, error);
    const image_metadata *source = &request.metadata;
    image_shape shape = request.pixels.shape;
    bool keeps_floats = source->holds_floats && codec->encodes_measurements;
    if (source->holds_classes && shape.type == source->class_type && shape.channels == 1 &&
        !keeps_floats)
        return encode_classes(codec, request, file, error);
    return encode_picture(codec, request, background, file, error);
}

int encode_gpu_quality(const image_codec *codec, const encode_request *request)
{
    bool is_as_it_is =
        !request->metadata.holds_classes && jpeg_can_be_written(request->pixels.shape);
    return codec == &jpeg_codec && is_as_it_is && !request->choice.given
               ? codec_quality(codec, &request->choice)
               : 0;
}
