#include "lib/codec/decoder.h"

#include <ctype.h>

#include "kernels/cpu/cpu.h"
#include "lib/codec/bands.h"
#include "lib/codec/convert.h"

void decoder_close(image_decoder *decoder)
{
    if (decoder->codec && decoder->codec->close)
        decoder->codec->close(&decoder->image);
    decoder->codec = NULL;
}

void decoder_release(image_decoder *decoder)
{
    decoder_close(decoder);
    buffer_release(&decoder->codec_state);
    buffer_release(&decoder->codec_scratch);
    buffer_release(&decoder->unconverted);
}

static bool fail_unrecognised(const uint8_t *bytes, size_t size, roccv_error *error)
{
    const char *cause = "not an image in any known format";
    if (size == 0)
        cause = "the file is empty";
    else if (bytes[0] == '<')
        cause = "not an image: it looks like HTML or XML";
    else if (HAS_SIGNATURE(bytes, size, 0, "version https://git-lfs"))
        cause = "not an image but a Git LFS pointer; run `git lfs pull`";
    return FAIL(error, ROCCV_BAD_INPUT, "%s", cause);
}

static bool open_codec(image_decoder *decoder, const image_codec *codec, const uint8_t *bytes,
                       size_t size, roccv_error *error)
{
    decoder_close(decoder);
    if (decoder->options.max_pixels == 0)
        decoder->options.max_pixels = ROCCV_DEFAULT_MAX_PIXELS;
    if (!codec)
        return fail_unrecognised(bytes, size, error);
    if (!codec->open)
        return FAIL(error, ROCCV_BAD_INPUT, "%s", codec->refusal);
    if (!buffer_allocate(&decoder->codec_state, codec->state_size, error))
        return false;
    decoder->codec = codec;
    decoder->image = (encoded_image){
        .bytes = bytes,
        .size = size,
        .options = &decoder->options,
        .state = memset(decoder->codec_state.data, 0, codec->state_size),
        .scratch = &decoder->codec_scratch,
        .page = decoder->page,
    };
    return codec->open(&decoder->image, error) &&
           (decoder->page <= imax(decoder->image.pages, 1) ||
            FAIL(error, ROCCV_BAD_INPUT, "it has no page %d", decoder->page));
}

bool decoder_accepts(void *decoder, const uint8_t *bytes, size_t size, roccv_error *error)
{
    bool is_sound = open_codec(decoder, codec_for_bytes(bytes, size), bytes, size, error);
    decoder_close(decoder);
    return is_sound;
}

static int stored_channels(const encoded_image *image)
{
    return image->palette_channels ? image->palette_channels : image->shape.channels;
}

/* No stage takes grey and alpha. */
static int kept_channels(const encoded_image *image)
{
    return stored_channels(image) == 2 ? 4 : stored_channels(image);
}

/* The shape that --color and --dtype ask of an image file. */
static image_shape requested_shape(const encoded_image *image, const roccv_decode_options *options)
{
    image_shape shape = image->shape;
    switch (options->color) {
    case ROCCV_COLOR_GRAY: shape.channels = 1; break;
    case ROCCV_COLOR_RGB: shape.channels = 3; break;
    case ROCCV_COLOR_RGBA: shape.channels = 4; break;
    default: shape.channels = (uint8_t)kept_channels(image); break;
    }
    if (shape.channels == 4 && options->drops_alpha)
        shape.channels = 3;
    shape.alpha = shape.channels == 4;
    if (image->metadata.model == MODEL_BANDS) {
        shape.channels = image->shape.channels;
        shape.alpha = false;
    }
    /* Indices are labels, which scaling would destroy. */
    if (options->depth != ROCCV_DEPTH_KEEP && options->color != ROCCV_COLOR_INDEX)
        shape.type = options->depth == ROCCV_DEPTH_F32 ? TYPE_F32 : TYPE_U8;
    return shape;
}

/* A profile describes the samples as the file has them. It ends at black and white, so floats are
 * made whole numbers, which refuses those that are no picture. */
static image_shape shape_for_profile(const encoded_image *image)
{
    image_shape shape = image->shape;
    shape.type = shape.type == TYPE_F32 ? TYPE_U16 : shape.type;
    shape.alpha = kept_channels(image) == 4 && image->metadata.model != MODEL_BANDS;
    shape.channels = (uint8_t)(image->metadata.model == MODEL_CMYK ? 4 : kept_channels(image));
    return shape;
}

static image_metadata describe_metadata(const encoded_image *image, bool is_array)
{
    image_metadata metadata = image->metadata;
    if (metadata.model == MODEL_NONE && !is_array)
        metadata.model = stored_channels(image) <= 2 ? MODEL_GRAY : MODEL_RGB;
    if (codec_wants_numbers(image))
        metadata.colors = (color_tag){0};
    metadata.orientation = image->options->no_orient ? image->orientation : 0;
    metadata.holds_floats =
        !is_array && image->shape.type == TYPE_F32 && image->options->depth == ROCCV_DEPTH_KEEP;
    metadata.holds_classes = codec_wants_numbers(image);
    metadata.class_type = image->shape.type;
    metadata.is_lossless |= metadata.holds_classes;
    return metadata;
}

static bool is_decoded_as(const encoded_image *image, image_shape shape)
{
    bool wants_inks = image->metadata.model == MODEL_CMYK && shape.channels == 4 && !shape.alpha;
    return wants_inks || (!image->palette_channels && image->shape.channels == shape.channels &&
                          image->shape.type == shape.type);
}

static size_t working_bytes(const image_decoder *decoder, const image_info *info)
{
    const encoded_image *image = &decoder->image;
    bool converts = !is_decoded_as(image, info->shape) ||
                    (info->metadata.colors.icc && !is_decoded_as(image, info->for_profile));
    return (converts ? shape_bytes(image->shape) : 0) +
           (decoder->codec->working_bytes ? decoder->codec->working_bytes(image) : 0);
}

static image_info describe(const image_decoder *decoder)
{
    const encoded_image *image = &decoder->image;
    bool is_array = decoder->codec->is_array;
    image_info info = {
        .shape = is_array ? image->shape : requested_shape(image, &decoder->options),
        .for_profile = shape_for_profile(image),
        .orientation = decoder->options.no_orient ? 1 : imax(image->orientation, 1),
        .format = decoder->codec->name,
        .is_array = is_array,
        .is_scalable = decoder->options.fast_decode && decoder->codec->scale_down,
        .is_unscaled = image->is_unscaled,
        .warning = image->warning,
        .metadata = describe_metadata(image, is_array),
    };
    info.stored = image->shape;
    info.stored.channels =
        (uint8_t)(info.metadata.model == MODEL_GRAY && stored_channels(image) == 3
                      ? 1 /* the decoder repeats it */
                      : stored_channels(image));
    info.lost_depth = type_size(image->shape.type) > 1 && info.shape.type == TYPE_U8;
    info.working_bytes = working_bytes(decoder, &info);
    return info;
}

/* A palette of one channel is only a format's way to hold grey. */
static image_palette find_palette(encoded_image *image)
{
    int channels = image->palette_channels;
    for (int i = 0; channels == 3 && i < 256; i++)
        image->palette[i][3] = UINT8_MAX;
    if (channels < 3)
        return (image_palette){0};
    return (image_palette){(const uint8_t(*)[4])image->palette,
                           image->palette_size ? image->palette_size : 256};
}

/* A codec with no signature to be known by gives a length only where another image follows. */
bool decoder_has_next_image(const image_decoder *decoder)
{
    const encoded_image *image = &decoder->image;
    size_t at = image->length;
    if (decoder->codec->lacks_signature)
        return at > 0;
    while (at > 0 && at < image->size && (image->bytes[at] == 0 || isspace(image->bytes[at])))
        at++;
    const image_codec *next =
        at > 0 && at < image->size ? codec_for_bytes(image->bytes + at, image->size - at) : NULL;
    return next && !next->lacks_signature;
}

static bool open_file(image_decoder *decoder, const image_codec *codec, const uint8_t *bytes,
                      size_t size, image_info *info, roccv_error *error)
{
    if (!open_codec(decoder, codec, bytes, size, error))
        return false;
    if (decoder_has_next_image(decoder) || (decoder->image.pages > 1 && !decoder->page))
        decoder->image.warning = WARNING_FIRST_FRAME;
    roccv_color color = decoder->options.color;
    image_palette palette = color == ROCCV_COLOR_INDEX || color == ROCCV_COLOR_KEEP
                                ? find_palette(&decoder->image)
                                : (image_palette){0};
    if (color == ROCCV_COLOR_INDEX) /* which leaves the indices as the image */
        decoder->image.palette_channels = 0;
    *info = describe(decoder);
    info->palette = palette;
    return true;
}

bool decoder_open(image_decoder *decoder, const void *bytes, size_t size, image_info *info,
                  roccv_error *error)
{
    return open_file(decoder, codec_for_bytes(bytes, size), bytes, size, info, error);
}

bool decoder_open_synth(image_decoder *decoder, const void *bytes, size_t size, image_info *info,
                        roccv_error *error)
{
    return open_file(decoder, &synth_codec, bytes, size, info, error);
}

bool roccv_is_image_file(const void *bytes, size_t size)
{
    return size > 0 && codec_for_bytes(bytes, size);
}

const jpeg_layout *decoder_plain_layout(const image_decoder *decoder, image_shape shape)
{
    const encoded_image *image = &decoder->image;
    bool is_as_decoded = shape.channels == image->shape.channels && shape.type == image->shape.type;
    return decoder->codec->plain_layout && is_as_decoded ? decoder->codec->plain_layout(image)
                                                         : NULL;
}

void decoder_scale_down(image_decoder *decoder, int factor)
{
    if (factor == 1)
        return;
    image_shape *shape = &decoder->image.shape;
    *shape = shape_resized(*shape, ceil_div(shape->width, factor), ceil_div(shape->height, factor));
    decoder->codec->scale_down(&decoder->image, factor);
}

image_rect decoder_cover(const image_decoder *decoder, image_rect wanted)
{
    return decoder->codec->cover ? decoder->codec->cover(&decoder->image, wanted)
                                 : shape_rect(decoder->image.shape);
}

static bool check_indices(const encoded_image *image, const image_view *indices, roccv_error *error)
{
    uint8_t last = 0;
    for (size_t i = 0, count = shape_bytes(indices->shape); i < count; i++)
        last = indices->data[i] > last ? indices->data[i] : last;
    return last < image->palette_size ||
           FAIL(error, ROCCV_BAD_INPUT,
                "it uses colour %d of a palette of %d; --color index reads the numbers", last,
                image->palette_size);
}

static bool check_convertible(const encoded_image *image, const image_view *stored, int type,
                              roccv_error *error)
{
    float outlier = 0;
    if (image->palette_channels && image->palette_size)
        return check_indices(image, stored, error);
    return stored->shape.type != TYPE_F32 || type == TYPE_F32 ||
           floats_are_picture(stored, &outlier) ||
           FAIL(error, ROCCV_BAD_INPUT, "it holds %g, but floats must be in 0..1 to be read as %s",
                outlier,
                type == TYPE_U8 ? "8 bits; give --dtype keep"
                                : "colours of its profile; give --profile keep and --dtype keep");
}

static void convert_band(void *whole, image_rect band)
{
    image_conversion part = *(const image_conversion *)whole;
    part.from = view_crop(part.from, band);
    part.to = view_crop(part.to, band);
    convert_image(&part);
}

bool decoder_decode(image_decoder *decoder, image_rect wanted, const image_view *view,
                    roccv_error *error)
{
    encoded_image *image = &decoder->image;
    image->threads = imax(decoder->threads, 1);
    image->kernels = decoder->kernels ? decoder->kernels : cpu_codec_kernels(cpu_best_level());
    image_rect cover = decoder_cover(decoder, wanted);
    image_shape stored = shape_resized(image->shape, cover.width, cover.height);
    if (is_decoded_as(image, view->shape))
        return decoder->codec->decode(image, cover, view, error);

    if (!buffer_allocate(&decoder->unconverted, shape_bytes(stored), error))
        return false;
    image_view unconverted = view_packed(decoder->unconverted.data, stored);
    if (!decoder->codec->decode(image, cover, &unconverted, error) ||
        !check_convertible(image, &unconverted, view->shape.type, error))
        return false;
    image_rect part = {wanted.x - cover.x, wanted.y - cover.y, wanted.width, wanted.height};
    image_conversion conversion = {
        .from = view_crop(unconverted, part),
        .to = view_crop(*view, part),
        .palette = image->palette_channels ? image->palette : NULL,
        .palette_channels = image->palette_channels,
        .background = decoder->options.background,
    };
    share_bands(conversion.to.shape, image->threads, convert_band, &conversion);
    return true;
}
