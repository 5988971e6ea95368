/* Reads PNG through libpng. */
#include <png.h>

#include "lib/io/codec.h"
#include "lib/io/codecs/png_encode.h"
#include "lib/io/exif.h"

enum { SIGNATURE_BYTES = 8, CHUNK_OVERHEAD = 12 };

typedef struct {
    png_structp png;
    png_infop info;
    size_t position;
} png_state;

static void on_error(png_structp png, png_const_charp cause)
{
    error_set(png_get_error_ptr(png), ROCCV_BAD_INPUT, "damaged PNG: %s", cause);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp cause)
{
    (void)png;
    (void)cause;
}

static void read_bytes(png_structp png, png_bytep bytes, size_t size)
{
    encoded_image *image = png_get_io_ptr(png);
    png_state *state = image->state;
    if (size > image->size - state->position) {
        (void)FAIL_TRUNCATED(png_get_error_ptr(png));
        png_longjmp(png, 1);
    }
    memcpy(bytes, image->bytes + state->position, size);
    state->position += size;
}

/* The rest of the signature is left to libpng, which can say how it was mangled. */
static bool recognise(const uint8_t *bytes, size_t size)
{
    return HAS_SIGNATURE(bytes, size, 0, "\x89PNG");
}

/* libpng knows no animation, and would find EXIF that follows the pixels only after them. */
static void read_other_chunks(encoded_image *image)
{
    for (size_t at = SIGNATURE_BYTES; at + CHUNK_OVERHEAD <= image->size;) {
        const uint8_t *type = image->bytes + at + 4, *data = type + 4;
        size_t size = load_be32(image->bytes + at);
        at += size + CHUNK_OVERHEAD;
        if (at > image->size || memcmp(type, "IEND", 4) == 0)
            break;
        if (memcmp(type, "eXIf", 4) == 0)
            exif_read(image, data, size);
        if (memcmp(type, "acTL", 4) == 0 && size >= 4 && load_be32(data) > 1)
            image->warning = WARNING_FIRST_FRAME;
    }
}

static void read_metadata(encoded_image *image, png_structp png, png_infop info)
{
    png_charp name;
    png_bytep icc;
    png_uint_32 icc_size;
    int compression;
    if (png_get_iCCP(png, info, &name, &compression, &icc, &icc_size)) {
        image->metadata.icc = icc;
        image->metadata.icc_size = icc_size;
    }
    image->metadata.dpi_x = png_get_x_pixels_per_meter(png, info) * METRES_PER_INCH;
    image->metadata.dpi_y = png_get_y_pixels_per_meter(png, info) * METRES_PER_INCH;
    read_other_chunks(image);
}

static void read_palette(encoded_image *image, png_structp png, png_infop info)
{
    png_colorp colors = NULL;
    png_bytep alphas = NULL;
    int color_count = 0, alpha_count = 0;
    png_get_PLTE(png, info, &colors, &color_count);
    png_get_tRNS(png, info, &alphas, &alpha_count, NULL);
    for (int i = 0; i < 256; i++) {
        png_color color = i < color_count ? colors[i] : (png_color){0};
        uint8_t rgba[] = {color.red, color.green, color.blue, i < alpha_count ? alphas[i] : 255};
        memcpy(image->palette[i], rgba, sizeof rgba);
    }
    image->palette_channels = alpha_count > 0 ? 4 : 3;
    image->palette_size = color_count;
}

/* Grey of fewer than 8 bits keeps its numbers, and a palette keeps its look. */
static void make_gray_palette(encoded_image *image, int bits)
{
    image->palette_channels = 3;
    image->palette_size = 1 << bits;
    for (int i = 0; i < image->palette_size; i++)
        memset(image->palette[i], i * UINT8_MAX / (image->palette_size - 1), 3);
}

/* Not inlined, so that its variables stay out of the reach of setjmp. */
__attribute__((noinline)) static bool read_header(encoded_image *image, png_structp png,
                                                  png_infop info, roccv_error *error)
{
    png_set_read_fn(png, image, read_bytes);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_option(png, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
    png_read_info(png, info);
    read_metadata(image, png, info);

    int channels = png_get_channels(png, info);
    if (png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE) {
        read_palette(image, png, info);
        png_set_packing(png);
    } else if (channels == 1 && image->options->color == ROCCV_COLOR_INDEX) {
        if (png_get_bit_depth(png, info) < 8)
            make_gray_palette(image, png_get_bit_depth(png, info));
        png_set_packing(png);
        png_set_swap(png);
    } else {
        channels += png_get_valid(png, info, PNG_INFO_tRNS) != 0;
        png_set_expand(png);
        png_set_swap(png);
    }
    return codec_set_shape(image, png_get_image_width(png, info), png_get_image_height(png, info),
                           channels, png_get_bit_depth(png, info) == 16 ? TYPE_U16 : TYPE_U8,
                           error);
}

static bool open_png(encoded_image *image, roccv_error *error)
{
    png_state *state = image->state;
    state->png = png_create_read_struct(PNG_LIBPNG_VER_STRING, error, on_error, on_warning);
    state->info = png_create_info_struct(state->png);
    if (!state->info)
        return FAIL_NO_MEMORY(error);
    if (setjmp(png_jmpbuf(state->png)))
        return false;
    return read_header(image, state->png, state->info, error);
}

static void read_rows(png_structp png, png_infop info, const image_view *view)
{
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    if (png_get_rowbytes(png, info) != shape_row_bytes(view->shape))
        png_error(png, "its chunks contradict each other");
    for (int pass = 0; pass < passes; pass++)
        for (int y = 0; y < view->shape.height; y++)
            png_read_row(png, view_row(view, y), NULL);
}

static bool decode(encoded_image *image, image_rect cover, const image_view *view,
                   roccv_error *error)
{
    (void)cover;
    png_state *state = image->state;
    png_set_error_fn(state->png, error, on_error, on_warning);
    if (setjmp(png_jmpbuf(state->png)))
        return false;
    read_rows(state->png, state->info, view);
    return true;
}

static void close_png(encoded_image *image)
{
    png_state *state = image->state;
    png_destroy_read_struct(&state->png, &state->info, NULL);
}

const image_codec png_codec = {
    .name = "png",
    .extensions = EXTENSIONS(".png", ".apng"),
    .recognise = recognise,
    .state_size = sizeof(png_state),
    .open = open_png,
    .decode = decode,
    .close = close_png,
    .encode = png_encode,
    .encodes_gray = true,
    .encodes_alpha = true,
    .encodes_u16 = true,
};
