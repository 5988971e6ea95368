/* What a TIFF's tags promise, judged before any memory is taken for it. */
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

bool tiff_check_sizes(const encoded_image *image, roccv_error *error)
{
    TIFF *tiff = ((const tiff_state *)image->state)->file.tiff;
    return check_tiles(image, tiff, error) &&
           tiff_check_block_size(image, block_bytes(tiff), error);
}
#endif
