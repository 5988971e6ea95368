#include "lib/io/reader.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "lib/io/codec.h"
#include "lib/io/codecs/npy.h"
#include "lib/io/convert.h"
#include "lib/io/load.h"

enum { VAST_FILE_BYTES = 256 << 20 };

struct image_reader {
    roccv_decode_options options;
    uint64_t seed;
    byte_buffer file, codec_state, codec_scratch;
    byte_buffer unconverted; /* the codec's pixels, where they aren't yet the ones asked for */
    bool is_loaded;
    const image_codec *codec; /* while an input is open */
    encoded_image image;
};

image_reader *reader_create(const roccv_decode_options *options, uint64_t seed, roccv_error *error)
{
    image_reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    reader->options = *options;
    if (options->max_pixels == 0)
        reader->options.max_pixels = ROCCV_DEFAULT_MAX_PIXELS;
    reader->seed = seed;
    return reader;
}

static void close_input(image_reader *reader)
{
    if (reader->codec && reader->codec->close)
        reader->codec->close(&reader->image);
    reader->codec = NULL;
}

void reader_release(image_reader *reader)
{
    close_input(reader);
    buffer_release(&reader->file);
    buffer_release(&reader->codec_state);
    buffer_release(&reader->codec_scratch);
    buffer_release(&reader->unconverted);
    reader->is_loaded = false;
}

void reader_destroy(image_reader *reader)
{
    if (reader)
        reader_release(reader);
    free(reader);
}

static bool fail_unrecognised(const byte_buffer *file, roccv_error *error)
{
    const char *cause = "not an image in any known format";
    if (file->size == 0)
        cause = "the file is empty";
    else if (file->data[0] == '<')
        cause = "not an image: it looks like HTML or XML";
    else if (HAS_SIGNATURE(file->data, file->size, 0, "version https://git-lfs"))
        cause = "not an image but a Git LFS pointer; run `git lfs pull`";
    return FAIL(error, ROCCV_BAD_INPUT, "%s", cause);
}

static bool open_codec(image_reader *reader, const image_codec *codec, roccv_error *error)
{
    if (!codec)
        return fail_unrecognised(&reader->file, error);
    if (!codec->open)
        return FAIL(error, ROCCV_BAD_INPUT, "%s", codec->refusal);
    if (!buffer_allocate(&reader->codec_state, codec->state_size, error))
        return false;
    reader->codec = codec;
    reader->image = (encoded_image){
        .bytes = reader->file.data,
        .size = reader->file.size,
        .options = &reader->options,
        .state = memset(reader->codec_state.data, 0, codec->state_size),
        .scratch = &reader->codec_scratch,
    };
    return codec->open(&reader->image, error);
}

/* A vast file may be past the limits, or no image. Mapped, its header is judged without reading
 * gigabytes into memory first. */
static bool load_image_file(image_reader *reader, const char *path, roccv_error *error)
{
    byte_buffer mapping = {0};
    bool loaded = load_or_map_file(path, VAST_FILE_BYTES, &reader->file, &mapping, error);
    if (!mapping.data)
        return loaded;
    byte_buffer own = reader->file;
    reader->file = mapping;
    bool is_sound = open_codec(reader, codec_for_bytes(mapping.data, mapping.size), error);
    close_input(reader);
    munmap(mapping.data, mapping.size);
    reader->file = own;
    return is_sound && load_file(path, &reader->file, error);
}

/* Every kind of input becomes the bytes that define it. */
static bool load_input(image_reader *reader, const input_list *inputs, input_entry input,
                       roccv_error *error)
{
    reader->file.size = 0;
    switch (input.kind) {
    case INPUT_ROW: return npy_load_row(input.path, input.row, &reader->file, error);
    case INPUT_SYNTH:
        return buffer_print(&reader->file, error, "%s\n%" PRIu32 " %" PRIu64, input.path, input.row,
                            reader->seed);
    case INPUT_STDIN:
        return buffer_append(&reader->file, inputs->standard_input.data,
                             inputs->standard_input.size, error);
    case INPUT_MEMBER:
    case INPUT_FAULT: return inputs_load_member(inputs, input, &reader->file, error);
    default: return load_image_file(reader, input.path, error);
    }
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

static image_info describe(const image_reader *reader)
{
    const encoded_image *image = &reader->image;
    bool is_array = reader->codec->is_array;
    image_info info = {
        .shape = is_array ? image->shape : requested_shape(image, &reader->options),
        .for_profile = shape_for_profile(image),
        .orientation = reader->options.no_orient ? 1 : imax(image->orientation, 1),
        .format = reader->codec->name,
        .is_array = is_array,
        .is_reducible = reader->options.fast_decode && reader->codec->reduce,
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
    return info;
}

/* Leaves the indices as the image. A palette of one channel is only a format's way to hold grey. */
static image_palette set_palette_aside(encoded_image *image)
{
    int channels = image->palette_channels;
    image->palette_channels = 0;
    for (int i = 0; channels == 3 && i < 256; i++)
        image->palette[i][3] = UINT8_MAX;
    if (channels < 3)
        return (image_palette){0};
    return (image_palette){(const uint8_t(*)[4])image->palette,
                           image->palette_size ? image->palette_size : 256};
}

/* Video tools write one image after another. TGA has no signature to be known by, so its codec
 * gives a length only where another follows. */
static bool has_next_image(const image_reader *reader)
{
    const encoded_image *image = &reader->image;
    size_t at = image->length;
    if (reader->codec == &tga_codec)
        return at > 0;
    while (at > 0 && at < image->size && (image->bytes[at] == 0 || isspace(image->bytes[at])))
        at++;
    const image_codec *next =
        at > 0 && at < image->size ? codec_for_bytes(image->bytes + at, image->size - at) : NULL;
    return next && next != &tga_codec;
}

static bool open_entry(image_reader *reader, const input_list *inputs, input_entry input,
                       image_info *info, roccv_error *error)
{
    close_input(reader);
    reader->is_loaded = load_input(reader, inputs, input, error);
    if (!reader->is_loaded)
        return false;
    const image_codec *codec = input.kind == INPUT_SYNTH
                                   ? &synth_codec
                                   : codec_for_bytes(reader->file.data, reader->file.size);
    if (!open_codec(reader, codec, error))
        return false;

    if (has_next_image(reader))
        reader->image.warning = WARNING_FIRST_FRAME;
    image_palette palette = reader->options.color == ROCCV_COLOR_INDEX
                                ? set_palette_aside(&reader->image)
                                : (image_palette){0};
    if (input.kind == INPUT_ROW && input.row > 0) /* once is enough for a batch */
        reader->image.warning = NULL;
    *info = describe(reader);
    info->palette = palette;
    return true;
}

bool reader_open(image_reader *reader, const input_list *inputs, size_t index, image_info *info,
                 roccv_error *error)
{
    input_entry input = inputs_at(inputs, index);
    return open_entry(reader, inputs, input, info, error) &&
           (input.kind != INPUT_STDIN || !has_next_image(reader) ||
            FAIL(error, ROCCV_BAD_INPUT,
                 "standard input holds several images, and only one can be read from it; write "
                 "them to a folder or a tar"));
}

bool reader_open_entry(image_reader *reader, input_entry input, image_info *info,
                       roccv_error *error)
{
    return open_entry(reader, &(input_list){0}, input, info, error);
}

bool roccv_is_image_file(const void *bytes, size_t size)
{
    return size > 0 && codec_for_bytes(bytes, size);
}

bool reader_open_bytes(image_reader *reader, const void *bytes, size_t size, image_info *info,
                       roccv_error *error)
{
    input_list holder = {.standard_input = {(uint8_t *)bytes, size}};
    return open_entry(reader, &holder, (input_entry){INPUT_STDIN}, info, error);
}

bool reader_hash(const image_reader *reader, content_hash *hash)
{
    if (reader->is_loaded)
        *hash = hash_bytes(reader->file.data, reader->file.size);
    return reader->is_loaded;
}

byte_buffer reader_bytes(const image_reader *reader)
{
    return reader->file;
}

bool reader_find_scan(const image_reader *reader, image_shape shape, jpeg_scan *scan)
{
    const encoded_image *image = &reader->image;
    return reader->codec->find_scan && shape.channels == image->shape.channels &&
           shape.type == image->shape.type && reader->codec->find_scan(image, scan);
}

void reader_reduce(image_reader *reader, int factor)
{
    if (factor == 1)
        return;
    image_shape *shape = &reader->image.shape;
    *shape = shape_resized(*shape, ceil_div(shape->width, factor), ceil_div(shape->height, factor));
    reader->codec->reduce(&reader->image, factor);
}

image_rect reader_cover(const image_reader *reader, image_rect wanted)
{
    return reader->codec->cover ? reader->codec->cover(&reader->image, wanted)
                                : shape_rect(reader->image.shape);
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

bool reader_decode(image_reader *reader, image_rect wanted, const image_view *view,
                   roccv_error *error)
{
    encoded_image *image = &reader->image;
    image_rect cover = reader_cover(reader, wanted);
    image_shape stored = shape_resized(image->shape, cover.width, cover.height);
    bool wants_inks =
        image->metadata.model == MODEL_CMYK && view->shape.channels == 4 && !view->shape.alpha;
    if (wants_inks || (!image->palette_channels && stored.channels == view->shape.channels &&
                       stored.type == view->shape.type))
        return reader->codec->decode(image, cover, view, error);

    if (!buffer_allocate(&reader->unconverted, shape_bytes(stored), error))
        return false;
    image_view unconverted = view_packed(reader->unconverted.data, stored);
    if (!reader->codec->decode(image, cover, &unconverted, error) ||
        !check_convertible(image, &unconverted, view->shape.type, error))
        return false;
    image_rect part = {wanted.x - cover.x, wanted.y - cover.y, wanted.width, wanted.height};
    convert_image(&(image_conversion){
        .from = view_crop(unconverted, part),
        .to = view_crop(*view, part),
        .palette = image->palette_channels ? image->palette : NULL,
        .palette_channels = image->palette_channels,
        .background = reader->options.background,
    });
    return true;
}
