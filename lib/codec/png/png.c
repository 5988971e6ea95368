/* Reads PNG through libpng, which leaves the pixels of a plain file to plain.c. */
#include <png.h>

#include "lib/codec/png/chunks.h"

enum { ALL_BUT_THE_PIXELS = -1 }; /* of the chunks */
enum { LENGTH_AND_TYPE = 8 };     /* libpng has read those of the first IDAT with the header */

typedef struct {
    png_structp png;
    png_infop info;
    size_t position;
    png_chunks chunks;
} png_state;

static void on_error(png_structp png, png_const_charp cause)
{
    error_set(png_get_error_ptr(png), ROCCV_BAD_INPUT, "damaged PNG: %s", cause);
    png_longjmp(png, 1);
}

/* libpng only warns if the pixels' own checksum fails after the last row. Its other warnings are of
 * chunks that we read ourselves, or of data to spare. */
static void on_warning(png_structp png, png_const_charp cause)
{
    if (strstr(cause, "IDAT") == cause && !strstr(cause, "Too much") && !strstr(cause, "Extra"))
        on_error(png, cause);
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

static void read_palette(encoded_image *image, png_structp png, png_infop info)
{
    const png_chunks *chunks = &((const png_state *)image->state)->chunks;
    png_colorp colors = NULL;
    int color_count = 0;
    png_get_PLTE(png, info, &colors, &color_count);
    for (int i = 0; i < 256; i++) {
        png_color color = i < color_count ? colors[i] : (png_color){0};
        uint8_t alpha = (size_t)i < chunks->alpha_count ? chunks->alphas[i] : UINT8_MAX;
        memcpy(image->palette[i], (uint8_t[]){color.red, color.green, color.blue, alpha}, 4);
    }
    image->palette_channels = chunks->alpha_count > 0 ? 4 : 3;
    image->palette_size = color_count;
}

/* Not inlined, so that its variables stay out of the reach of setjmp. */
__attribute__((noinline)) static bool read_header(encoded_image *image, png_structp png,
                                                  png_infop info, roccv_error *error)
{
    png_set_read_fn(png, image, read_bytes);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, ALL_BUT_THE_PIXELS);
    png_read_info(png, info);
    if (!png_read_chunks(image, &((png_state *)image->state)->chunks, error))
        return false;

    int channels = png_get_channels(png, info);
    if (png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE) {
        read_palette(image, png, info);
        png_set_packing(png);
    } else if (channels == 1 && codec_wants_numbers(image)) {
        if (png_get_bit_depth(png, info) < 8)
            codec_set_gray_palette(image, 1 << png_get_bit_depth(png, info), false);
        png_set_packing(png);
        png_set_swap(png);
    } else {
        channels += png_get_valid(png, info, PNG_INFO_tRNS) != 0;
        png_set_expand(png);
        png_set_swap(png);
    }
    return codec_set_shape(image, png_get_image_width(png, info), png_get_image_height(png, info),
                           channels, png_get_bit_depth(png, info) == 16 ? TYPE_U16 : TYPE_U8,
                           error) &&
           codec_check_length(
               image, png_get_rowbytes(png, info) * image->shape.height / DEFLATE_BEST_RATIO,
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

static bool has_plain_rows(const encoded_image *image)
{
    const png_state *state = image->state;
    return png_get_interlace_type(state->png, state->info) == PNG_INTERLACE_NONE &&
           png_get_bit_depth(state->png, state->info) >= 8 &&
           png_get_channels(state->png, state->info) == image->shape.channels;
}

/* libpng needs only two rows, even for an interlaced file. */
static size_t working_bytes(const encoded_image *image)
{
    return has_plain_rows(image) ? png_plain_working_bytes(image) : 0;
}

static bool decode(encoded_image *image, image_rect cover, const image_view *view,
                   roccv_error *error)
{
    (void)cover;
    png_state *state = image->state;
    if (has_plain_rows(image) && png_read_plain(image, state->position - LENGTH_AND_TYPE, view))
        return true;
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
    buffer_free(&state->chunks.icc);
    buffer_free(&state->chunks.exif);
    buffer_free(&state->chunks.xmp);
}

const image_codec png_codec = {
    .name = "png",
    .extensions = EXTENSIONS(".png", ".apng"),
    .recognise = recognise,
    .concatenates = true,
    .state_size = sizeof(png_state),
    .open = open_png,
    .working_bytes = working_bytes,
    .decode = decode,
    .close = close_png,
    .encode = png_encode,
    .encodes_gray = true,
    .encodes_alpha = true,
    .encodes_u16 = true,
    .encodes_icc = true,
    .encodes_palette = true,
    .encodes_exif = true,
    .encodes_xmp = true,
    .options = 1 << OPTION_BITS,
    .encodes_primaries = true,
};
