/* A quicker way to the pixels of a large, plain and faultless PNG. libdeflate inflates them in one
 * piece, and threads share the filters. */
#include <libdeflate.h>

#include "lib/base/threads.h"
#include "lib/codec/bands.h"
#include "lib/codec/png/chunks.h"
#include "lib/codec/png/filters.h"

/* The image is in memory twice, which the very largest cannot afford. */
enum { LEAST_BYTES = 8 << 20, MOST_KEPT_BYTES = 32 << 20, MOST_BYTES = 384 << 20 };
enum { TILE_ROWS = 64, LEAST_TILE_WIDTH = 512, WIDEST_PIXEL = 8, DEFLATE_WITH_FULL_WINDOW = 0x78 };

static size_t filtered_bytes(image_shape shape)
{
    return (shape_row_bytes(shape) + 1) * shape.height;
}

size_t png_large_working_bytes(const encoded_image *image)
{
    size_t bytes = filtered_bytes(image->shape);
    return bytes >= LEAST_BYTES && bytes <= MOST_BYTES ? bytes : 0;
}

/* Returns the size of the IDAT chunks' data, or 0 if one is damaged or they do not fit. */
static size_t join_chunks(const encoded_image *image, size_t at, uint8_t *stream, size_t room)
{
    size_t size = 0;
    while (HAS_SIGNATURE(image->bytes, image->size, at + 4, "IDAT")) {
        const uint8_t *type = image->bytes + at + 4, *data = type + 4;
        size_t length = load_be32(image->bytes + at);
        at += length + PNG_CHUNK_OVERHEAD;
        if (at > image->size || length > room - size ||
            libdeflate_crc32(0, type, length + 4) != load_be32(data + length))
            return 0;
        memcpy(stream + size, data, length);
        size += length;
    }
    return size;
}

/* libdeflate would not hold a stream to a smaller window. */
static bool inflate_exactly(const uint8_t *stream, size_t size, const byte_buffer *filtered)
{
    if (size == 0 || *stream != DEFLATE_WITH_FULL_WINDOW)
        return false;
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    size_t used = 0;
    bool inflated = decompressor && libdeflate_zlib_decompress_ex(
                                        decompressor, stream, size, filtered->data, filtered->size,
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

/* Bytes `first` to `end` of a row. Those before them, and those above, are done. */
typedef struct {
    const uint8_t *filtered, *above;
    uint8_t *row;
    int first, end;
} row_span;

/* predict_paeth() without its absolute values, since here each pixel waits for the one before. */
INLINE int choose_paeth(int left, int up, int corner)
{
    int threshold = 3 * corner - up - left, low = imin(left, up), high = imax(left, up);
    int upper = high <= threshold ? low : corner;
    return threshold <= low ? high : upper;
}

INLINE void unfilter_pixels(row_span span, int filter, int step)
{
    int left[WIDEST_PIXEL] = {0}, corner[WIDEST_PIXEL] = {0};
    for (int c = 0; span.first > 0 && c < step; c++) {
        left[c] = span.row[span.first - step + c];
        corner[c] = span.above[span.first - step + c];
    }
    for (int i = span.first; i < span.end; i += step)
#pragma GCC unroll 8
        for (int c = 0; c < step; c++) {
            int up = span.above[i + c];
            int predicted = filter == FILTER_SUB       ? left[c]
                            : filter == FILTER_AVERAGE ? (left[c] + up) >> 1
                                                       : choose_paeth(left[c], up, corner[c]);
            left[c] = span.row[i + c] = (uint8_t)(span.filtered[i + c] + predicted);
            corner[c] = up;
        }
}

INLINE void unfilter_across(row_span span, int filter, int step)
{
    switch (step) {
    case 1: unfilter_pixels(span, filter, 1); break;
    case 2: unfilter_pixels(span, filter, 2); break;
    case 3: unfilter_pixels(span, filter, 3); break;
    case 4: unfilter_pixels(span, filter, 4); break;
    case 6: unfilter_pixels(span, filter, 6); break;
    default: unfilter_pixels(span, filter, WIDEST_PIXEL); break;
    }
}

static void unfilter_span(row_span span, int filter, int step)
{
    switch (filter) {
    case FILTER_NONE:
        memcpy(span.row + span.first, span.filtered + span.first, (size_t)(span.end - span.first));
        break;
    case FILTER_UP:
        for (int i = span.first; i < span.end; i++)
            span.row[i] = (uint8_t)(span.filtered[i] + span.above[i]);
        break;
    case FILTER_SUB: unfilter_across(span, FILTER_SUB, step); break;
    case FILTER_AVERAGE: unfilter_across(span, FILTER_AVERAGE, step); break;
    default: unfilter_across(span, FILTER_PAETH, step); break;
    }
}

/* A tile needs those to its left and above it, so the tiles of a diagonal can be done together. */
typedef struct {
    const uint8_t *filtered, *zeros;
    const image_view *view;
    int columns, diagonal;
} tile_wave;

static void unfilter_tile(void *context, size_t item, int thread)
{
    (void)thread;
    const tile_wave *wave = context;
    image_shape shape = wave->view->shape;
    int column = (int)item, step = shape_pixel_bytes(shape),
        top = (wave->diagonal - column) * TILE_ROWS;
    row_span span = {.first = shape.width * column / wave->columns * step,
                     .end = shape.width * (column + 1) / wave->columns * step};
    for (int y = imax(top, 0); y < imin(top + TILE_ROWS, shape.height); y++) {
        span.filtered = wave->filtered + (shape_row_bytes(shape) + 1) * y + 1;
        span.above = y > 0 ? view_row(wave->view, y - 1) : wave->zeros;
        span.row = view_row(wave->view, y);
        unfilter_span(span, span.filtered[-1], step);
    }
}

static bool unfilter(const uint8_t *filtered, const image_view *view, int threads)
{
    uint8_t *zeros = calloc(1, shape_row_bytes(view->shape));
    if (!zeros)
        return false;
    tile_wave wave = {filtered, zeros, view,
                      iclamp(view->shape.width / LEAST_TILE_WIDTH, 1, threads)};
    for (; wave.diagonal < ceil_div(view->shape.height, TILE_ROWS) + wave.columns - 1;
         wave.diagonal++)
        threads_share((size_t)wave.columns, threads, unfilter_tile, &wave);
    free(zeros);
    return true;
}

static void swap_bytes(void *view, image_rect band)
{
    image_view rows = view_crop(*(const image_view *)view, band);
    uint16_t *samples = (uint16_t *)rows.data;
    for (size_t i = 0, count = shape_bytes(rows.shape) / sizeof *samples; i < count; i++)
        samples[i] = __builtin_bswap16(samples[i]);
}

/* The compressed stream lies where the pixels will, so `view` must have no gaps. */
bool png_read_large(encoded_image *image, size_t at, const image_view *view)
{
    image_shape shape = view->shape;
    size_t bytes = png_large_working_bytes(image);
    if (bytes == 0 || view->row_stride != (ptrdiff_t)shape_row_bytes(shape) ||
        !buffer_allocate(image->scratch, bytes, &(roccv_error){0}))
        return false;
    size_t size = join_chunks(image, at, view->data, shape_bytes(shape));
    bool is_read = inflate_exactly(view->data, size, image->scratch) &&
                   has_known_filters(image->scratch->data, shape) &&
                   unfilter(image->scratch->data, view, image->threads);
    if (bytes > MOST_KEPT_BYTES)
        buffer_release(image->scratch);
    if (is_read && shape.type == TYPE_U16)
        share_bands(shape, image->threads, swap_bytes, (void *)view);
    return is_read;
}
