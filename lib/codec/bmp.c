/* BMP. stb writes it, but cannot read runs, give indices, or step over a gap before the pixels. */
#include "lib/codec/stb.h"

enum { FILE_HEADER = 14, CORE_HEADER = 12, ALPHA_HEADER = 56, MAX_HEADER = 124 };
enum {
    AT_FILE_SIZE = 2,
    AT_PIXEL_OFFSET = 10,
    AT_RESOLUTION = 38,
    AT_COLOR_COUNT = 46,
    AT_MASKS = 54
};
enum { AT_COLOR_SPACE = 70, AT_PROFILE = 126 };
enum { PLAIN, RUNS_OF_8, RUNS_OF_4, BIT_FIELDS };
enum { END_OF_ROW, END_OF_IMAGE, MOVE };

typedef struct {
    size_t header_size, pixel_offset, row_bytes;
    int bits;
    uint32_t compression, masks[4];
    bool top_down;
} bmp_state;

static bool recognise(const uint8_t *bytes, size_t size)
{
    return HAS_SIGNATURE(bytes, size, 0, "BM") && size >= FILE_HEADER + 4 &&
           load_le32(bytes + FILE_HEADER) <= MAX_HEADER;
}

/* BMP has no grey but a palette that runs evenly from black to white. */
static void read_palette(encoded_image *image, const bmp_state *bmp, size_t count)
{
    size_t entry_bytes = bmp->header_size == CORE_HEADER ? 3 : 4,
           at = FILE_HEADER + bmp->header_size;
    size_t last = ((size_t)1 << bmp->bits) - 1;
    bool is_gray = true;
    size_t i = 0;
    for (; i < count && i <= last && at + entry_bytes <= bmp->pixel_offset; i++, at += entry_bytes)
        for (int c = 0; c < 3; c++) {
            image->palette[i][c] = image->bytes[at + 2 - c];
            is_gray &= image->palette[i][c] == i * 255 / last;
        }
    image->palette_channels = is_gray ? 1 : 3;
    image->palette_size = imax((int)i, 1);
}

static void read_metadata(encoded_image *image, const uint8_t *header)
{
    codec_set_resolution(image, load_le32(header + AT_RESOLUTION),
                         load_le32(header + AT_RESOLUTION + 4), METRES_PER_INCH);
    image->length = load_le32(header + AT_FILE_SIZE);
    size_t at = (size_t)FILE_HEADER + load_le32(header + AT_PROFILE);
    size_t size = load_le32(header + AT_PROFILE + 4);
    if (memcmp(header + AT_COLOR_SPACE, "DEBM", 4) == 0 && at + size <= image->size)
        image->metadata.colors = (color_tag){image->bytes + at, size};
}

/* The masks follow a header that is too short to hold them. */
static void read_masks(const encoded_image *image, bmp_state *bmp)
{
    static const uint32_t plain_16[4] = {0x7c00, 0x3e0, 0x1f},
                          plain_24[4] = {0xff0000, 0xff00, 0xff};
    memcpy(bmp->masks, bmp->bits == 16 ? plain_16 : plain_24, sizeof bmp->masks);
    size_t size = sizeof(uint32_t) * (bmp->header_size >= ALPHA_HEADER ? 4 : 3);
    if (bmp->compression == BIT_FIELDS && AT_MASKS + size <= image->size)
        memcpy(bmp->masks, image->bytes + AT_MASKS, size);
}

static bool has_runs(const bmp_state *bmp)
{
    return bmp->compression == RUNS_OF_8 || bmp->compression == RUNS_OF_4;
}

static bool check_variant(const bmp_state *bmp, roccv_error *error)
{
    int bits = bmp->bits;
    bool known = bmp->compression == PLAIN ? bits == 1 || bits == 2 || bits == 4 ||
                                                 (bits % 8 == 0 && bits >= 8 && bits <= 32)
                 : bmp->compression == BIT_FIELDS ? bits == 16 || bits == 32
                 : bmp->compression == RUNS_OF_8  ? bits == 8
                                                  : bmp->compression == RUNS_OF_4 && bits == 4;
    return known ||
           FAIL(error, ROCCV_BAD_INPUT, "a %d-bit BMP with compression %u is not supported", bits,
                bmp->compression);
}

static bool open_bmp(encoded_image *image, roccv_error *error)
{
    bmp_state *bmp = image->state;
    /* Zeroes stand in for the fields that an older header lacks. */
    uint8_t header[FILE_HEADER + MAX_HEADER] = {0};
    bmp->header_size = load_le32(image->bytes + FILE_HEADER);
    bmp->pixel_offset = load_le32(image->bytes + AT_PIXEL_OFFSET);
    if (FILE_HEADER + bmp->header_size > image->size || bmp->pixel_offset > image->size)
        return FAIL_TRUNCATED(error);
    memcpy(header, image->bytes, FILE_HEADER + bmp->header_size);

    bool is_core = bmp->header_size == CORE_HEADER;
    int64_t width = is_core ? (int32_t)load_le16(header + 18) : (int32_t)load_le32(header + 18);
    int64_t height = is_core ? (int32_t)load_le16(header + 20) : (int32_t)load_le32(header + 22);
    bmp->bits = (int)load_le16(header + (is_core ? 24 : 28));
    bmp->compression = load_le32(header + 30);
    bmp->top_down = height < 0;
    read_metadata(image, header);
    if (!check_variant(bmp, error))
        return false;

    read_masks(image, bmp);
    uint32_t color_count = load_le32(header + AT_COLOR_COUNT);
    if (bmp->bits <= 8)
        read_palette(image, bmp, color_count ? color_count : 256);
    if (!codec_set_shape(image, width, bmp->top_down ? -height : height,
                         bmp->bits <= 8  ? 1
                         : bmp->masks[3] ? 4
                                         : 3,
                         TYPE_U8, error))
        return false;

    if (has_runs(bmp))
        return codec_check_canvas(image, error);
    size_t used = (size_t)ceil_div(image->shape.width * bmp->bits, 8);
    bmp->row_bytes = align_up(used, 4);
    return bmp->pixel_offset + bmp->row_bytes * (image->shape.height - 1) + used <= image->size ||
           FAIL_TRUNCATED(error);
}

/* Pixels that the runs pass over have index 0, and those that overshoot a row are dropped. */
static bool decode_runs(const encoded_image *image, const image_view *rows, roccv_error *error)
{
    const bmp_state *bmp = image->state;
    int width = rows->shape.width, height = rows->shape.height, x = 0, y = 0;
    for (int row = 0; row < height; row++)
        memset(view_row(rows, row), 0, (size_t)width);

    for (size_t at = bmp->pixel_offset; y < height && !(y == height - 1 && x == width);) {
        if (at + 2 > image->size)
            return FAIL_TRUNCATED(error);
        const uint8_t *code = image->bytes + at;
        bool is_run = code[0] > 0, is_literal = !is_run && code[1] > MOVE;
        at += 2 + (is_literal                   ? align_up(ceil_div(code[1] * bmp->bits, 8), 2)
                   : !is_run && code[1] == MOVE ? 2
                                                : 0);
        if (at > image->size)
            return FAIL_TRUNCATED(error);

        if (is_run || is_literal) {
            for (int i = 0; i < code[is_literal] && x < width; i++)
                view_row(rows, y)[x++] = (uint8_t)load_packed(
                    code + 1 + is_literal, is_run ? i % (8 / bmp->bits) : i, bmp->bits);
        } else if (code[1] == MOVE) {
            x = imin(x + code[2], width);
            y += code[3];
        } else {
            x = 0;
            y = code[1] == END_OF_ROW ? y + 1 : height;
        }
    }
    return true;
}

static void unpack_fields(const bmp_state *bmp, const uint8_t *packed, uint8_t *row,
                          image_shape shape)
{
    for (int c = 0; c < shape.channels; c++) {
        uint32_t mask = bmp->masks[c];
        int shift = __builtin_ctz(mask | 1u << 31), pixel_bytes = bmp->bits / 8;
        uint64_t maximum = mask ? mask >> shift : 1;
        if (maximum == 255 && shift % 8 == 0 && shift < bmp->bits) {
            for (int x = 0; x < shape.width; x++)
                row[x * shape.channels + c] = packed[x * pixel_bytes + shift / 8];
            continue;
        }
        for (int x = 0; x < shape.width; x++) {
            uint32_t pixel =
                pixel_bytes == 2 ? load_le16(packed + 2 * x) : load_le32(packed + 4 * x);
            row[x * shape.channels + c] =
                (uint8_t)(((pixel & mask) >> shift) * UINT64_C(255) / maximum);
        }
    }
}

static bool decode(encoded_image *image, image_rect cover, const image_view *view,
                   roccv_error *error)
{
    const bmp_state *bmp = image->state;
    image_view rows = bmp->top_down ? *view : view_upside_down(*view);
    if (has_runs(bmp))
        return decode_runs(image, &rows, error);
    for (int y = 0; y < cover.height; y++) {
        const uint8_t *packed = image->bytes + bmp->pixel_offset + y * bmp->row_bytes;
        uint8_t *row = view_row(&rows, y);
        if (bmp->bits > 8)
            unpack_fields(bmp, packed, row, view->shape);
        else
            for (int x = 0; x < cover.width; x++)
                row[x] = (uint8_t)load_packed(packed, x, bmp->bits);
    }
    return true;
}

static bool encode(const encode_request *request, byte_buffer *file, roccv_error *error)
{
    if (!stb_encode(stbi_write_bmp_to_func, &request->pixels, file, error))
        return false;
    if (request->metadata.is_only_aspect)
        return true;
    uint32_t resolution[] = {(uint32_t)lround(request->metadata.dpi_x / METRES_PER_INCH),
                             (uint32_t)lround(request->metadata.dpi_y / METRES_PER_INCH)};
    memcpy(file->data + AT_RESOLUTION, resolution, sizeof resolution);
    return true;
}

const image_codec bmp_codec = {
    .name = "bmp",
    .extensions = EXTENSIONS(".bmp", ".dib"),
    .recognise = recognise,
    .state_size = sizeof(bmp_state),
    .open = open_bmp,
    .decode = decode,
    .encode = encode,
    .encodes_alpha = true,
};
