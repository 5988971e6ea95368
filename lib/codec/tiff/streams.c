/* Finding the damage that libtiff passes over in a compressed strip or tile. */
#ifdef ROCCV_HAVE_TIFF
#include <libdeflate.h>

#include "lib/codec/jpeg/libjpeg.h"
#include "lib/codec/tiff/tiff.h"

/* Some programs fill the last strip with rows that are not in the image. */
enum { MOST_SPARE_BYTES = 16 << 20 };

typedef bool stream_check(encoded_image *image, uint32_t block, byte_buffer stream,
                          roccv_error *error);

static TIFF *tiff_of(const encoded_image *image)
{
    return ((const tiff_state *)image->state)->file.tiff;
}

static bool check_each(encoded_image *image, stream_check *check, roccv_error *error)
{
    TIFF *tiff = tiff_of(image);
    for (uint32_t i = 0; i < tiff_block_count(tiff); i++) {
        uint64_t at = TIFFGetStrileOffset(tiff, i), size = TIFFGetStrileByteCount(tiff, i);
        if (at > image->size || size > image->size - at)
            return FAIL_TRUNCATED(error);
        if (!check(image, i, (byte_buffer){(uint8_t *)image->bytes + at, size}, error))
            return false;
    }
    return true;
}

/* libtiff decodes these with libjpeg, which misses most damage. */
static bool check_jpeg(encoded_image *image, uint32_t block, byte_buffer stream, roccv_error *error)
{
    (void)block;
    uint32_t table_size = 0;
    uint8_t *tables = NULL;
    TIFFGetField(tiff_of(image), TIFFTAG_JPEGTABLES, &table_size, &tables);
    return libjpeg_check((byte_buffer){tables, table_size}, stream, image->scratch, error);
}

bool tiff_check_jpeg(encoded_image *image, roccv_error *error)
{
    return tiff_short(tiff_of(image), TIFFTAG_COMPRESSION) != COMPRESSION_JPEG ||
           check_each(image, check_jpeg, error);
}

/* How many bytes of a block libtiff will ask for. */
static size_t wanted_bytes(const encoded_image *image, uint32_t block)
{
    TIFF *tiff = tiff_of(image);
    if (TIFFIsTiled(tiff))
        return (size_t)TIFFTileSize(tiff);
    uint32_t height = (uint32_t)image->shape.height, rows = height;
    TIFFGetField(tiff, TIFFTAG_ROWSPERSTRIP, &rows);
    rows = rows > 0 && rows < height ? rows : height;
    uint32_t left = height - block % ((height + rows - 1) / rows) * rows;
    return (size_t)TIFFVStripSize(tiff, left < rows ? left : rows);
}

/* libtiff stops when it has enough pixels. A damaged stream often has too many, and so its checksum
 * is never reached. */
static bool check_deflate(encoded_image *image, uint32_t block, byte_buffer stream,
                          roccv_error *error)
{
    TIFF *tiff = tiff_of(image);
    size_t wanted = wanted_bytes(image, block), room = wanted + MOST_SPARE_BYTES, size = 0;
    if (!tiff_check_block_size(image, wanted, error) ||
        !buffer_allocate(image->scratch, room + stream.size, error))
        return false;
    if (tiff_short(tiff, TIFFTAG_FILLORDER) == FILLORDER_LSB2MSB) {
        stream.data = memcpy(image->scratch->data + room, stream.data, stream.size);
        TIFFReverseBits(stream.data, (tmsize_t)stream.size);
    }
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    if (!decompressor)
        return FAIL_NO_MEMORY(error);
    enum libdeflate_result result = libdeflate_zlib_decompress(
        decompressor, stream.data, stream.size, image->scratch->data, room, &size);
    libdeflate_free_decompressor(decompressor);
    if (result != LIBDEFLATE_SUCCESS)
        return FAIL(error, ROCCV_BAD_INPUT, "damaged TIFF: its pixels fail their checksum");
    /* libtiff's quicker decoder leaves out a run that goes on into the spare rows. */
    if (size > wanted)
        TIFFSetField(tiff, TIFFTAG_DEFLATE_SUBCODEC, DEFLATE_SUBCODEC_ZLIB);
    return true;
}

bool tiff_check_deflate(encoded_image *image, roccv_error *error)
{
    uint16_t compression = tiff_short(tiff_of(image), TIFFTAG_COMPRESSION);
    return (compression != COMPRESSION_ADOBE_DEFLATE && compression != COMPRESSION_DEFLATE) ||
           check_each(image, check_deflate, error);
}
#endif
