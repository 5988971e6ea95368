/* TGA through stb. */
#include <stb_image.h>

#include "lib/codec/stb.h"

enum { HEADER_BYTES = 18, RIGHT_TO_LEFT = 0x10 };
enum { FOOTER_BYTES = 26, AT_SIGNATURE = 8, EXTENSION_BYTES = 495, ATTRIBUTES_NO_ALPHA = 0 };
enum { KIND_MAPPED = 1, KIND_COLOR = 2, KIND_GRAY = 3, KIND_RUN_LENGTH = 8 };

typedef struct {
    int kind, bits, map_bits;
    bool has_runs;
    size_t pixel_offset;
} tga_header;

static tga_header parse_header(const uint8_t *bytes)
{
    int map_bits = bytes[1] ? bytes[7] : 0;
    return (tga_header){
        .kind = bytes[2] & ~KIND_RUN_LENGTH,
        .bits = bytes[16],
        .map_bits = map_bits,
        .has_runs = bytes[2] & KIND_RUN_LENGTH,
        .pixel_offset = HEADER_BYTES + bytes[0] + load_le16(bytes + 5) * ceil_div(map_bits, 8),
    };
}

/* There is no signature, only a header that makes sense. */
static bool recognise(const uint8_t *bytes, size_t size)
{
    if (size < HEADER_BYTES)
        return false;
    tga_header header = parse_header(bytes);
    int bits = header.bits;
    return header.kind >= KIND_MAPPED && header.kind <= KIND_GRAY &&
           bytes[1] == (header.kind == KIND_MAPPED) &&
           (bits == 8 || bits == 15 || bits == 16 || bits == 24 || bits == 32);
}

/* Where the pixels end, which is beyond the file if it is cut short. stb would make up the rest. */
static size_t find_end(const encoded_image *image, tga_header header)
{
    size_t pixels = (size_t)image->shape.width * image->shape.height;
    size_t pixel_bytes = (size_t)ceil_div(header.bits, 8), at = header.pixel_offset, done = 0;
    if (!header.has_runs)
        return at + pixels * pixel_bytes;
    while (done < pixels && at < image->size) {
        size_t count = (image->bytes[at] & 0x7f) + 1;
        at += 1 + pixel_bytes * (image->bytes[at] & 0x80 ? 1 : count);
        done += count;
    }
    return done >= pixels ? at : SIZE_MAX;
}

static bool is_footer(const encoded_image *image, size_t at)
{
    return HAS_SIGNATURE(image->bytes, image->size, at + AT_SIGNATURE, "TRUEVISION-XFILE.\0");
}

/* The extension's last byte can say that a pixel's fourth is only filler, which is often zero. */
static bool disowns_alpha(const encoded_image *image)
{
    if (image->size < FOOTER_BYTES || !is_footer(image, image->size - FOOTER_BYTES))
        return false;
    size_t at = load_le32(image->bytes + image->size - FOOTER_BYTES);
    return at > 0 && at + EXTENSION_BYTES <= image->size &&
           image->bytes[at + EXTENSION_BYTES - 1] == ATTRIBUTES_NO_ALPHA;
}

static void find_next_image(encoded_image *image, size_t end)
{
    end += is_footer(image, end) ? FOOTER_BYTES : 0;
    if (recognise(image->bytes + end, image->size - end))
        image->length = end;
}

static bool wants_indices(const encoded_image *image, tga_header header)
{
    return codec_wants_numbers(image) && header.kind == KIND_MAPPED && header.bits == 8;
}

static bool open_tga(encoded_image *image, roccv_error *error)
{
    tga_header header = parse_header(image->bytes);
    if (image->bytes[17] & RIGHT_TO_LEFT)
        return FAIL(error, ROCCV_BAD_INPUT, "a TGA stored right to left is not supported");
    int color_bits = header.kind == KIND_MAPPED ? header.map_bits : header.bits;
    int channels = color_bits == 8 || wants_indices(image, header) ? 1
                   : header.kind == KIND_GRAY                      ? 2
                   : color_bits == 32                              ? 4
                                                                   : 3;
    if (channels == 4 && disowns_alpha(image)) {
        channels = 3;
        image->metadata.quirks |= QUIRK_UNUSED_ALPHA;
    }
    if (!codec_set_shape(image, load_le16(image->bytes + 12), load_le16(image->bytes + 14),
                         channels, TYPE_U8, error))
        return false;
    size_t end = find_end(image, header);
    if (end > image->size)
        return FAIL_TRUNCATED(error);
    find_next_image(image, end);
    return true;
}

/* stb makes an image of its own, and a second to drop a channel. */
static size_t working_bytes(const encoded_image *image)
{
    size_t whole = shape_bytes(image->shape);
    return whole + (image->metadata.quirks & QUIRK_UNUSED_ALPHA ? whole / 3 * 4 : 0) +
           (wants_indices(image, parse_header(image->bytes)) ? image->size : 0);
}

static bool load_pixels(const uint8_t *bytes, size_t size, const image_view *view,
                        roccv_error *error)
{
    if (size > STB_MAX_BYTES)
        return FAIL(error, ROCCV_BAD_INPUT, "too large: TGA is limited to 1 GiB");
    int width, height, channels;
    uint8_t *pixels =
        stbi_load_from_memory(bytes, (int)size, &width, &height, &channels, view->shape.channels);
    if (!pixels)
        return FAIL(error, ROCCV_BAD_INPUT, "damaged TGA: %s", stbi_failure_reason());
    bool as_promised = width == view->shape.width && height == view->shape.height;
    size_t row_bytes = shape_row_bytes(view->shape);
    for (int y = 0; as_promised && y < height; y++)
        memcpy(view_row(view, y), pixels + y * row_bytes, row_bytes);
    stbi_image_free(pixels);
    return as_promised || FAIL(error, ROCCV_BAD_INPUT, "damaged TGA: its header makes no sense");
}

static bool decode(encoded_image *image, image_rect cover, const image_view *view,
                   roccv_error *error)
{
    (void)cover;
    tga_header header = parse_header(image->bytes);
    if (!wants_indices(image, header))
        return load_pixels(image->bytes, image->size, view, error);

    /* stb gives no indices, but without its colour map the file is a grey image of them. */
    uint8_t gray[HEADER_BYTES] = {[2] = image->bytes[2] | KIND_GRAY};
    memcpy(gray + 8, image->bytes + 8, HEADER_BYTES - 8);
    byte_buffer *file = image->scratch;
    file->size = 0;
    return buffer_append(file, gray, sizeof gray, error) &&
           buffer_append(file, image->bytes + header.pixel_offset,
                         image->size - header.pixel_offset, error) &&
           load_pixels(file->data, file->size, view, error);
}

static bool encode(const encode_request *request, byte_buffer *file, roccv_error *error)
{
    return stb_encode(stbi_write_tga_to_func, &request->pixels, file, error);
}

const image_codec tga_codec = {
    .name = "tga",
    .extensions = EXTENSIONS(".tga"),
    .recognise = recognise,
    .lacks_signature = true,
    .open = open_tga,
    .working_bytes = working_bytes,
    .decode = decode,
    .encode = encode,
    .encodes_gray = true,
    .encodes_alpha = true,
};
