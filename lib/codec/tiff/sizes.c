/* What a TIFF's tags promise, and the memory that it would take. */
#ifdef ROCCV_HAVE_TIFF
#include "lib/codec/tiff/tiff.h"

/* A writer may use one size of tile for every image, or round a single tile well up. */
enum { ORDINARY_TILE_BYTES = 64 << 20, MOST_IMAGES_IN_A_TILE = 16 };

static uint64_t block_bytes(TIFF *tiff)
{
    return TIFFIsTiled(tiff) ? TIFFTileSize64(tiff) : TIFFStripSize64(tiff);
}

static uint64_t plane_bytes(const encoded_image *image, TIFF *tiff)
{
    return TIFFVStripSize64(tiff, (uint32_t)image->shape.height);
}

static bool check_tiles(const encoded_image *image, TIFF *tiff, roccv_error *error)
{
    uint32_t width = 0, height = 0;
    TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &width);
    TIFFGetField(tiff, TIFFTAG_TILELENGTH, &height);
    return !TIFFIsTiled(tiff) || block_bytes(tiff) <= ORDINARY_TILE_BYTES ||
           block_bytes(tiff) / MOST_IMAGES_IN_A_TILE <= plane_bytes(image, tiff) ||
           FAIL(error, ROCCV_BAD_INPUT,
                "damaged TIFF: tiles of %ux%u are an absurd size for an image of %dx%d", width,
                height, image->shape.width, image->shape.height);
}

static uint64_t least_compressed_bytes(const encoded_image *image, TIFF *tiff)
{
    enum { PACKBITS_BEST_RATIO = 64, JPEG_BEST_RATIO = 4096, ZSTD_BEST_RATIO = 1 << 15 };
    const tiff_state *state = image->state;
    uint64_t bytes = plane_bytes(image, tiff) * (state->separate ? state->samples : 1);
    switch (tiff_short(tiff, TIFFTAG_COMPRESSION)) {
    case COMPRESSION_NONE: return bytes;
    case COMPRESSION_PACKBITS: return bytes / PACKBITS_BEST_RATIO;
    case COMPRESSION_DEFLATE:
    case COMPRESSION_ADOBE_DEFLATE: return bytes / DEFLATE_BEST_RATIO;
    case COMPRESSION_LZW: return bytes / LZW_BEST_RATIO;
    case COMPRESSION_OJPEG:
    case COMPRESSION_JPEG: return bytes / JPEG_BEST_RATIO;
    case COMPRESSION_LZMA: /* whose own is lower */
    case COMPRESSION_ZSTD: return bytes / ZSTD_BEST_RATIO;
    case COMPRESSION_CCITTRLE:
    case COMPRESSION_CCITTFAX3:
    case COMPRESSION_CCITTFAX4: return (uint64_t)image->shape.height / 8; /* a bit for a row */
    default: return 0;
    }
}

/* Blank strips or tiles may share their bytes, so these can come to more than the file has. */
static uint64_t listed_bytes(const encoded_image *image, TIFF *tiff)
{
    uint64_t sum = 0;
    for (uint32_t i = 0; i < tiff_block_count(tiff) && i < image->size; i++) {
        uint64_t at = TIFFGetStrileOffset(tiff, i), size = TIFFGetStrileByteCount(tiff, i);
        sum += at <= image->size && size <= image->size - at ? size : 0;
    }
    return sum;
}

static bool check_length(const encoded_image *image, TIFF *tiff, roccv_error *error)
{
    uint64_t least = least_compressed_bytes(image, tiff);
    return image->size >= least || listed_bytes(image, tiff) >= least ||
           codec_check_length(image, least, error);
}

bool tiff_check_sizes(const encoded_image *image, roccv_error *error)
{
    TIFF *tiff = ((const tiff_state *)image->state)->file.tiff;
    return check_tiles(image, tiff, error) && check_length(image, tiff, error) &&
           tiff_check_block_size(image, block_bytes(tiff), error);
}

/* The whole image, where the samples are not yet its pixels. */
static size_t intermediate_bytes(const encoded_image *image)
{
    const tiff_state *state = image->state;
    bool is_mapped = state->photometric > PHOTOMETRIC_PALETTE ||
                     (state->photometric == PHOTOMETRIC_PALETTE && image->shape.channels > 1);
    image_shape shape = image->shape;
    shape.channels = is_mapped ? MAX_CHANNELS : 0;
    return shape_bytes(shape);
}

/* How many times over a strip or tile is held: by us, and by libraries that cannot stream it. */
static size_t block_copies(const tiff_state *state)
{
    size_t ours = state->separate && tiff_is_left_to_libtiff(state) ? MAX_CHANNELS : 1;
    switch (tiff_short(state->file.tiff, TIFFTAG_COMPRESSION)) {
    case COMPRESSION_WEBP:
    case COMPRESSION_LERC: return ours + 2;
    default: return ours;
    }
}

/* A block's compressed bytes may be copied too. */
size_t tiff_working_bytes(const encoded_image *image)
{
    const tiff_state *state = image->state;
    size_t block = block_bytes(state->file.tiff);
    return block * block_copies(state) + (block < image->size ? block : image->size) +
           intermediate_bytes(image);
}
#endif
