#include "lib/codec/codec.h"

#include <inttypes.h>
#include <strings.h>

static bool is_jpeg_2000(const uint8_t *bytes, size_t size)
{
    return HAS_SIGNATURE(bytes, size, 0, "\xff\x4f\xff\x51") ||
           HAS_SIGNATURE(bytes, size, 4, "jP  \r\n");
}

static bool is_openexr(const uint8_t *bytes, size_t size)
{
    return HAS_SIGNATURE(bytes, size, 0, "v/1\x01");
}

/* A folder's file in one of these formats must fail by name, not be passed over in silence. */
#define UNSUPPORTED(title, test, ...)                                                \
    &(const image_codec)                                                             \
    {                                                                                \
        .name = (title), .extensions = EXTENSIONS(__VA_ARGS__), .recognise = (test), \
        .refusal = title " is not supported; convert it to JPEG or PNG first"        \
    }

#define ROW(name) &name##_codec,
const image_codec *const codec_table[] = {
    CODECS(ROW) //
    UNSUPPORTED("JPEG 2000", is_jpeg_2000, ".jp2", ".j2k"),
    UNSUPPORTED("OpenEXR", is_openexr, ".exr"),
    NULL,
};

const image_codec *codec_for_bytes(const uint8_t *bytes, size_t size)
{
    for (int guesses = 0; guesses < 2; guesses++)
        for (const image_codec *const *codec = codec_table; *codec; codec++)
            if ((*codec)->lacks_signature == guesses && (*codec)->recognise(bytes, size))
                return *codec;
    return NULL;
}

const image_codec *codec_for_extension(const char *extension)
{
    for (const image_codec *const *codec = codec_table; *codec; codec++)
        for (const char *const *known = (*codec)->extensions; *known; known++)
            if (strcasecmp(*known, extension) == 0)
                return *codec;
    return NULL;
}

roccv_words roccv_format_names(void)
{
    const char *names[COUNT_OF(codec_table)] = {0}, **next = names;
    for (const image_codec *const *codec = codec_table; *codec; codec++)
        if (codec_is_writable(*codec))
            *next++ = *(*codec)->extensions + 1;
    *next = raw_codec.name;
    return roccv_list_words(names);
}

bool codec_set_shape(encoded_image *image, int64_t width, int64_t height, int channels, int type,
                     roccv_error *error)
{
    uint64_t limit = image->options->max_pixels;
    if (width <= 0 || height <= 0)
        return FAIL(error, ROCCV_BAD_INPUT, "an image of %" PRId64 "x%" PRId64 " has no pixels",
                    width, height);
    if (width > ROCCV_MAX_SIDE || height > ROCCV_MAX_SIDE)
        return FAIL(error, ROCCV_BAD_INPUT,
                    "%" PRId64 "x%" PRId64 " is too large: the limit is %d pixels a side", width,
                    height, ROCCV_MAX_SIDE);
    if ((uint64_t)(width * height) > limit)
        return FAIL(error, ROCCV_BAD_INPUT,
                    "%" PRId64 "x%" PRId64 " is too large: the limit is %" PRIu64
                    " pixels (--max-pixels)",
                    width, height, limit);
    image->shape = (image_shape){.width = (int)width,
                                 .height = (int)height,
                                 .channels = (uint8_t)channels,
                                 .type = (uint8_t)type};
    return true;
}

static uint64_t pixel_count(const encoded_image *image)
{
    return (uint64_t)image->shape.width * (uint64_t)image->shape.height;
}

bool codec_check_length(const encoded_image *image, uint64_t least_bytes, roccv_error *error)
{
    enum { SMALL_PIXELS = 1 << 20 };
    return pixel_count(image) <= SMALL_PIXELS || image->size >= least_bytes ||
           FAIL(error, ROCCV_BAD_INPUT,
                "the file is truncated: %zu bytes are too few for %dx%d pixels", image->size,
                image->shape.width, image->shape.height);
}

bool codec_check_canvas(const encoded_image *image, roccv_error *error)
{
    enum { VAST_PIXELS = 1 << 25 };
    return pixel_count(image) <= VAST_PIXELS ||
           codec_check_length(image, pixel_count(image) / LZW_BEST_RATIO, error);
}

void codec_set_resolution(encoded_image *image, double x, double y, double units_per_inch)
{
    image_metadata *metadata = &image->metadata;
    bool has_unit = units_per_inch > 0;
    if (metadata->dpi_x > 0 || !(x > 0 && y > 0) || (!has_unit && x == y))
        return;
    metadata->is_only_aspect = !has_unit;
    metadata->dpi_x = has_unit ? x * units_per_inch : x;
    metadata->dpi_y = has_unit ? y * units_per_inch : y;
}

void codec_set_gray_palette(encoded_image *image, int levels, bool zero_is_white)
{
    image->palette_channels = 3;
    image->palette_size = levels;
    for (int i = 0; i < levels; i++)
        memset(image->palette[zero_is_white ? levels - 1 - i : i], i * UINT8_MAX / (levels - 1), 3);
}

image_rect codec_cover_exactly(const encoded_image *image, image_rect wanted)
{
    (void)image;
    return wanted;
}

void codec_pack_bits(uint8_t *packed, const uint8_t *row, int width)
{
    for (int x = 0; x < width; x += 8) {
        uint64_t pixels = 0;
        memcpy(&pixels, row + x, width - x < 8 ? (size_t)(width - x) : 8);
        *packed++ = (uint8_t)((pixels & 0x0101010101010101) * 0x8040201008040201 >> 56);
    }
}
