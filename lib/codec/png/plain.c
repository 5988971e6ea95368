/* A quicker way to the pixels of a plain and faultless PNG. libdeflate inflates them in one piece,
 * and a kernel undoes the filters. */
#include <libdeflate.h>

#include "lib/codec/bands.h"
#include "lib/codec/png/chunks.h"

/* The image is in memory twice, which the very largest cannot afford. */
enum { MOST_KEPT_BYTES = 32 << 20, MOST_BYTES = 384 << 20 };

/* A zlib stream's first byte has the size of its window, as a power of two. */
enum { LEAST_WINDOW = 256, FULL_WINDOW = 32768 };

static size_t filtered_bytes(image_shape shape)
{
    return (shape_row_bytes(shape) + 1) * shape.height;
}

size_t png_plain_working_bytes(const encoded_image *image)
{
    size_t bytes = filtered_bytes(image->shape);
    return bytes <= MOST_BYTES ? bytes + image->size : 0;
}

/* Returns the size of the IDAT chunks' data, or 0 if one is damaged. */
static size_t join_chunks(const encoded_image *image, size_t at, uint8_t *stream)
{
    size_t size = 0;
    while (HAS_SIGNATURE(image->bytes, image->size, at + 4, "IDAT")) {
        const uint8_t *type = image->bytes + at + 4, *data = type + 4;
        size_t length = load_be32(image->bytes + at);
        at += length + PNG_CHUNK_OVERHEAD;
        if (at > image->size || libdeflate_crc32(0, type, length + 4) != load_be32(data + length))
            return 0;
        memcpy(stream + size, data, length);
        size += length;
    }
    return size;
}

/* libdeflate would not hold a stream to a window that is smaller than its output. */
static bool inflate_exactly(const uint8_t *stream, size_t size, uint8_t *filtered, size_t bytes)
{
    size_t window = size > 0 ? (size_t)LEAST_WINDOW << (*stream >> 4) : 0, used = 0;
    if (window < FULL_WINDOW && window < bytes)
        return false;
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    bool inflated =
        decompressor && libdeflate_zlib_decompress_ex(decompressor, stream, size, filtered, bytes,
                                                      &used, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(decompressor);
    return inflated && used == size;
}

static bool has_known_filters(const uint8_t *filtered, image_shape shape)
{
    for (int y = 0; y < shape.height; y++)
        if (filtered[(shape_row_bytes(shape) + 1) * y] > FILTER_PAETH)
            return false;
    return true;
}

static void swap_bytes(void *view, image_rect band)
{
    image_view rows = view_crop(*(const image_view *)view, band);
    for (int y = 0; y < rows.shape.height; y++) {
        uint16_t *samples = (uint16_t *)view_row(&rows, y);
        for (size_t i = 0, count = shape_row_bytes(rows.shape) / sizeof *samples; i < count; i++)
            samples[i] = __builtin_bswap16(samples[i]);
    }
}

bool png_read_plain(encoded_image *image, size_t at, const image_view *view)
{
    image_shape shape = view->shape;
    size_t memory = png_plain_working_bytes(image), bytes = filtered_bytes(shape);
    if (memory == 0 || !image->kernels->unfilter ||
        !buffer_allocate(image->scratch, memory, &(roccv_error){0}))
        return false;
    uint8_t *filtered = image->scratch->data, *stream = filtered + bytes;
    bool is_sound = inflate_exactly(stream, join_chunks(image, at, stream), filtered, bytes) &&
                    has_known_filters(filtered, shape);
    if (is_sound)
        image->kernels->unfilter(filtered, view);
    if (memory > MOST_KEPT_BYTES)
        buffer_release(image->scratch);
    if (is_sound && shape.type == TYPE_U16)
        share_bands(shape, image->threads, swap_bytes, (void *)view);
    return is_sound;
}
