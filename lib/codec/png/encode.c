/* Writing PNG, with libdeflate. */
#include <libdeflate.h>
#include <stdlib.h>

#include "lib/codec/png/chunks.h"
#include "lib/codec/png/filters.h"

enum { COLOR_TYPE_PALETTE = 3, MAX_CHUNK = 1 << 30 };

/* A longer search finds next to nothing in a photograph. */
enum { FASTEST_LEVEL = 1, DRAWING_LEVEL = 3 };

typedef struct {
    byte_buffer *file;
    byte_buffer filtered, compressed;
    roccv_error *error;
} png_writer;

static void store_be32(uint8_t *bytes, uint32_t value)
{
    for (int i = 0; i < 4; i++)
        bytes[i] = (uint8_t)(value >> (24 - 8 * i));
}

static bool write_chunk(png_writer *writer, const char *type, const void *data, size_t size)
{
    uint8_t *chunk = buffer_extend(writer->file, size + PNG_CHUNK_OVERHEAD, writer->error);
    if (!chunk)
        return false;
    store_be32(chunk, (uint32_t)size);
    memcpy(chunk + 4, type, 4);
    memcpy(chunk + 8, data, size);
    store_be32(chunk + 8 + size, libdeflate_crc32(0, chunk + 4, size + 4));
    return true;
}

/* Appends a zlib stream to `compressed`. */
static bool compress(png_writer *writer, const void *bytes, size_t size, int level)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(level);
    if (!compressor)
        return FAIL_NO_MEMORY(writer->error);
    size_t bound = libdeflate_zlib_compress_bound(compressor, size);
    void *stream = buffer_extend(&writer->compressed, bound, writer->error);
    if (stream)
        writer->compressed.size -=
            bound - libdeflate_zlib_compress(compressor, bytes, size, stream, bound);
    libdeflate_free_compressor(compressor);
    return stream != NULL;
}

static bool write_header(png_writer *writer, const encode_request *request)
{
    image_shape shape = request->pixels.shape;
    static const uint8_t color_types[] = {[1] = 0, [3] = 2, [4] = 6};
    uint8_t header[13] = {[8] = (uint8_t)(request->has_one_bit ? 1 : 8 * type_size(shape.type)),
                          request->palette.size > 0 ? COLOR_TYPE_PALETTE
                                                    : color_types[shape.channels]};
    store_be32(header, (uint32_t)shape.width);
    store_be32(header + 4, (uint32_t)shape.height);
    return buffer_append(writer->file, "\x89PNG\r\n\x1a\n", 8, writer->error) &&
           write_chunk(writer, "IHDR", header, sizeof header);
}

static bool write_profile(png_writer *writer, const color_tag *colors)
{
    static const char name_and_method[] = "ICC profile\0";
    return buffer_append(&writer->compressed, name_and_method, sizeof name_and_method,
                         writer->error) &&
           compress(writer, colors->icc, colors->icc_size, FASTEST_LEVEL) &&
           write_chunk(writer, "iCCP", writer->compressed.data, writer->compressed.size);
}

static bool write_colors(png_writer *writer, const color_tag *colors)
{
    bool written = !colors->icc || write_profile(writer, colors);
    for (int i = 0; written && i < PNG_COLOR_CHUNKS; i++)
        written = colors->png[i].size == 0 || write_chunk(writer, png_color_chunk_names[i],
                                                          colors->png[i].data, colors->png[i].size);
    return written;
}

/* An index past the end of the palette is an error in PNG, so the palette grows to hold it. */
static bool write_palette(png_writer *writer, image_palette palette, const image_view *pixels)
{
    uint8_t last = (uint8_t)(palette.size - 1), colors[256][3], alphas[256];
    for (size_t i = 0, count = shape_bytes(pixels->shape); i < count; i++)
        last = pixels->data[i] > last ? pixels->data[i] : last;
    size_t alpha_count = 0;
    for (size_t i = 0; i <= last; i++) {
        memcpy(colors[i], palette.colors[i], sizeof colors[i]);
        alphas[i] = palette.colors[i][3];
        alpha_count = alphas[i] < UINT8_MAX ? i + 1 : alpha_count;
    }
    return write_chunk(writer, "PLTE", colors, (last + 1) * sizeof *colors) &&
           (alpha_count == 0 || write_chunk(writer, "tRNS", alphas, alpha_count));
}

static bool write_resolution(png_writer *writer, const image_metadata *metadata)
{
    uint8_t per_metre[9] = {[8] = metadata->is_only_aspect ? 0 : PNG_UNIT_METRE};
    store_be32(per_metre, (uint32_t)lround(metadata->dpi_x / METRES_PER_INCH));
    store_be32(per_metre + 4, (uint32_t)lround(metadata->dpi_y / METRES_PER_INCH));
    return write_chunk(writer, "pHYs", per_metre, sizeof per_metre);
}

static bool write_xmp(png_writer *writer, byte_span xmp)
{
    static const char name_flags_and_language[] = "XML:com.adobe.xmp\0\0\0\0";
    byte_buffer *text = &writer->compressed;
    text->size = 0;
    return buffer_append(text, name_flags_and_language, sizeof name_flags_and_language,
                         writer->error) &&
           buffer_append(text, xmp.data, xmp.size, writer->error) &&
           write_chunk(writer, "iTXt", text->data, text->size);
}

static void filter_paeth(const uint8_t *row, const uint8_t *above, int size, int step,
                         uint8_t *restrict filtered)
{
    for (int i = 0; i < step; i++)
        filtered[i] = (uint8_t)(row[i] - above[i]);
    for (int i = step; i < size; i++)
        filtered[i] = (uint8_t)(row[i] - predict_paeth(row[i - step], above[i], above[i - step]));
}

/* Text and drawings repeat whole shapes, which a filter would only disguise. They are known by
 * their flat areas, from a sample of the rows. */
static bool is_drawing(const image_view *pixels)
{
    int size = (int)shape_row_bytes(pixels->shape), step = shape_pixel_bytes(pixels->shape);
    size_t flat = 0, gentle = 0;
    for (int y = 0; y < pixels->shape.height; y += 7) {
        const uint8_t *row = view_row(pixels, y);
        for (int i = step; i < size; i++) {
            int difference = abs(row[i] - row[i - step]);
            flat += difference == 0;
            gentle += difference > 0 && difference < 4;
        }
    }
    return flat > 32 * gentle;
}

static bool write_pixels(png_writer *writer, const image_view *pixels, bool has_one_bit,
                         bool has_palette)
{
    image_shape shape = pixels->shape;
    size_t row_bytes = has_one_bit ? (size_t)ceil_div(shape.width, 8) : shape_row_bytes(shape);
    if (!buffer_allocate(&writer->filtered, (row_bytes + 1) * shape.height, writer->error))
        return false;
    bool drawing = has_one_bit || has_palette || is_drawing(pixels);
    for (int y = 0; y < shape.height; y++) {
        uint8_t *line = writer->filtered.data + (row_bytes + 1) * y, *bytes = line + 1;
        *line = drawing || y == 0 ? FILTER_NONE : FILTER_PAETH;
        if (has_one_bit)
            codec_pack_bits(bytes, view_row(pixels, y), shape.width);
        else if (*line == FILTER_NONE)
            memcpy(bytes, view_row(pixels, y), row_bytes);
        else
            filter_paeth(view_row(pixels, y), view_row(pixels, y - 1), (int)row_bytes,
                         shape_pixel_bytes(shape), bytes);
        /* A filter treats a sample's two bytes apart, so they can be swapped after it. */
        for (size_t i = 0; shape.type == TYPE_U16 && i < row_bytes; i += 2) {
            uint16_t sample = (uint16_t)load_be16(bytes + i);
            memcpy(bytes + i, &sample, sizeof sample);
        }
    }

    byte_buffer *stream = &writer->compressed;
    stream->size = 0;
    bool written = compress(writer, writer->filtered.data, writer->filtered.size,
                            drawing ? DRAWING_LEVEL : FASTEST_LEVEL);
    for (size_t at = 0; written && at < stream->size; at += MAX_CHUNK)
        written = write_chunk(writer, "IDAT", stream->data + at,
                              stream->size - at < MAX_CHUNK ? stream->size - at : MAX_CHUNK);
    return written;
}

bool png_encode(const encode_request *request, byte_buffer *file, roccv_error *error)
{
    png_writer writer = {.file = file, .error = error};
    const image_metadata *metadata = &request->metadata;
    image_palette palette = request->palette;
    bool encoded = write_header(&writer, request) && write_colors(&writer, &metadata->colors) &&
                   (palette.size == 0 || write_palette(&writer, palette, &request->pixels)) &&
                   (metadata->dpi_x == 0 || write_resolution(&writer, metadata)) &&
                   (metadata->exif.size == 0 ||
                    write_chunk(&writer, "eXIf", metadata->exif.data, metadata->exif.size)) &&
                   (metadata->xmp.size == 0 || write_xmp(&writer, metadata->xmp)) &&
                   write_pixels(&writer, &request->pixels, request->has_one_bit,
                                palette.size > 0 && !metadata->holds_classes) &&
                   write_chunk(&writer, "IEND", "", 0);
    buffer_free(&writer.filtered);
    buffer_free(&writer.compressed);
    return encoded;
}
