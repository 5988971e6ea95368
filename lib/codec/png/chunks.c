#include "lib/codec/png/chunks.h"

#include <ctype.h>
#include <libdeflate.h>

#include "lib/codec/exif.h"

enum { MOST_INFLATED_BYTES = 32 << 20 };

const char png_color_chunk_names[PNG_COLOR_CHUNKS][5] = {"cICP", "sRGB", "cHRM", "gAMA"};

static byte_span after(byte_span span, size_t count)
{
    count = count < span.size ? count : span.size;
    return (byte_span){span.data + count, span.size - count};
}

static byte_span after_byte(byte_span span, uint8_t byte)
{
    const uint8_t *found = memchr(span.data, byte, span.size);
    return after(span, found ? (size_t)(found - span.data) + 1 : span.size);
}

/* Leaves `inflated` empty if the stream is damaged or absurdly long. */
static bool inflate(byte_span stream, byte_buffer *inflated, roccv_error *error)
{
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    enum libdeflate_result result = LIBDEFLATE_INSUFFICIENT_SPACE;
    bool has_room = decompressor || FAIL_NO_MEMORY(error);
    for (size_t room = 1 << 13;
         has_room && result == LIBDEFLATE_INSUFFICIENT_SPACE && room <= MOST_INFLATED_BYTES;
         room *= 4) {
        has_room = buffer_allocate(inflated, room, error);
        if (has_room)
            result = libdeflate_zlib_decompress(decompressor, stream.data, stream.size,
                                                inflated->data, room, &inflated->size);
    }
    libdeflate_free_decompressor(decompressor);
    inflated->size = result == LIBDEFLATE_SUCCESS ? inflated->size : 0;
    return has_room;
}

/* ImageMagick keeps EXIF and XMP as text: an empty line, a name, a length, and then hex digits. */
static void decode_raw_profile(byte_buffer *text)
{
    byte_span digits = {text->data, text->size};
    for (int line = 0; line < 3; line++)
        digits = after_byte(digits, '\n');
    size_t count = 0;
    for (const uint8_t *at = digits.data; at < digits.data + digits.size; at++) {
        if (!isxdigit(*at))
            continue;
        int digit = isdigit(*at) ? *at - '0' : tolower(*at) - 'a' + 10;
        text->data[count / 2] = (uint8_t)(count % 2 ? text->data[count / 2] | digit : digit << 4);
        count++;
    }
    text->size = count / 2;
}

/* `kind` is the first letter of tEXt, zTXt or iTXt. */
static bool load_text(uint8_t kind, byte_span chunk, byte_buffer *text, roccv_error *error)
{
    byte_span rest = after_byte(chunk, '\0');
    bool is_compressed = kind == 'z' || (kind == 'i' && rest.size > 0 && rest.data[0]);
    if (kind == 'z')
        rest = after(rest, 1);
    if (kind == 'i') /* the flag and method, a language, and the keyword in that language */
        rest = after_byte(after_byte(after(rest, 2), '\0'), '\0');
    text->size = 0;
    return is_compressed ? inflate(rest, text, error)
                         : buffer_append(text, rest.data, rest.size, error);
}

/* XMP's orientation waits in `by_xmp`, since EXIF's counts first wherever it is. */
static bool read_text(encoded_image *image, encoded_image *by_xmp, png_chunks *chunks, uint8_t kind,
                      byte_span chunk, roccv_error *error)
{
    bool is_xmp = HAS_SIGNATURE(chunk.data, chunk.size, 0, "XML:com.adobe.xmp\0");
    bool is_raw_xmp = HAS_SIGNATURE(chunk.data, chunk.size, 0, "Raw profile type xmp\0");
    bool is_raw_exif = HAS_SIGNATURE(chunk.data, chunk.size, 0, "Raw profile type exif\0") ||
                       HAS_SIGNATURE(chunk.data, chunk.size, 0, "Raw profile type APP1\0");
    if (!is_xmp && !is_raw_xmp && !is_raw_exif)
        return true;
    byte_buffer *text = is_raw_exif ? &chunks->exif : &chunks->xmp;
    text = text->size > 0 ? image->scratch : text; /* the first of each kind stays */
    if (!load_text(kind, chunk, text, error))
        return false;
    if (text->size == 0)
        return true;
    if (!is_xmp)
        decode_raw_profile(text);
    image->metadata.quirks |= QUIRK_TEXT_ORIENTATION;
    if (is_raw_exif)
        exif_read(image, text->data, text->size);
    else
        xmp_read(by_xmp, text->data, text->size);
    return true;
}

static bool read_profile(encoded_image *image, byte_span chunk, byte_buffer *icc,
                         roccv_error *error)
{
    if (!inflate(after(after_byte(chunk, '\0'), 1), icc, error))
        return false;
    image->metadata.colors.icc = icc->size ? icc->data : NULL;
    image->metadata.colors.icc_size = icc->size;
    if (icc->size == 0)
        image->warning = WARNING_BAD_PROFILE;
    return true;
}

static bool is_named(const uint8_t *type, const char *name)
{
    return memcmp(type, name, 4) == 0;
}

static void read_small_chunk(encoded_image *image, png_chunks *chunks, const uint8_t *type,
                             byte_span chunk)
{
    static const uint8_t color_chunk_sizes[PNG_COLOR_CHUNKS] = {4, 1, 32, 4};
    for (int i = 0; i < PNG_COLOR_CHUNKS; i++)
        if (is_named(type, png_color_chunk_names[i]) && chunk.size == color_chunk_sizes[i]) {
            image->metadata.colors.png[i].size = color_chunk_sizes[i];
            memcpy(image->metadata.colors.png[i].data, chunk.data, chunk.size);
        }
    if (is_named(type, "pHYs") && chunk.size == 9)
        codec_set_resolution(image, load_be32(chunk.data), load_be32(chunk.data + 4),
                             chunk.data[8] == PNG_UNIT_METRE ? METRES_PER_INCH : 0);
    if (is_named(type, "eXIf"))
        exif_read(image, chunk.data, chunk.size);
    if (is_named(type, "acTL") && chunk.size >= 4 && load_be32(chunk.data) > 1)
        image->warning = WARNING_FIRST_FRAME;
    if (is_named(type, "tRNS")) {
        chunks->alphas = chunk.data;
        chunks->alpha_count = chunk.size;
    }
}

/* Damage to these would change how the picture looks. Other chunks are only passed over. */
static bool decides_the_look(const uint8_t *type)
{
    bool decides = is_named(type, "tRNS") || is_named(type, "iCCP");
    for (int i = 0; i < PNG_COLOR_CHUNKS; i++)
        decides |= is_named(type, png_color_chunk_names[i]);
    return decides;
}

static bool read_chunk(encoded_image *image, encoded_image *by_xmp, png_chunks *chunks,
                       const uint8_t *type, byte_span chunk, roccv_error *error)
{
    if (libdeflate_crc32(0, type, chunk.size + 4) != load_be32(chunk.data + chunk.size))
        return !decides_the_look(type) ||
               FAIL(error, ROCCV_BAD_INPUT, "damaged PNG: %.4s: CRC error", (const char *)type);
    if (is_named(type, "iCCP"))
        return read_profile(image, chunk, &chunks->icc, error);
    if (is_named(type, "tEXt") || is_named(type, "zTXt") || is_named(type, "iTXt"))
        return read_text(image, by_xmp, chunks, *type, chunk, error);
    read_small_chunk(image, chunks, type, chunk);
    return true;
}

bool png_read_chunks(encoded_image *image, png_chunks *chunks, roccv_error *error)
{
    encoded_image by_xmp = {0};
    for (size_t at = PNG_SIGNATURE_BYTES;
         !image->length && at + PNG_CHUNK_OVERHEAD <= image->size;) {
        const uint8_t *type = image->bytes + at + 4;
        byte_span chunk = {type + 4, load_be32(image->bytes + at)};
        at += chunk.size + PNG_CHUNK_OVERHEAD;
        if (at > image->size)
            break;
        if (is_named(type, "IEND"))
            image->length = at;
        else if (!is_named(type, "IDAT") && !is_named(type, "fdAT") &&
                 !read_chunk(image, &by_xmp, chunks, type, chunk, error))
            return false;
    }
    image->metadata.xmp = by_xmp.metadata.xmp;
    if (image->orientation == 0)
        image->orientation = by_xmp.orientation;
    return true;
}
