/* From a TIFF's strips or tiles to an image of its samples, at their full depth. */
#ifdef ROCCV_HAVE_TIFF
#include "kernels/element.h"
#include "lib/codec/tiff/tiff.h"

/* libtiff has put whole words in our byte order. */
static double load_number(const tiff_state *state, const uint8_t *row, size_t index)
{
    bool is_signed = state->format == SAMPLEFORMAT_INT;
    if (state->format == SAMPLEFORMAT_IEEEFP)
        return ((const float *)row)[index];
    switch (state->bits) {
    case 8: return is_signed ? (double)(int8_t)row[index] : row[index];
    case 16:
        return is_signed ? (double)((const int16_t *)row)[index] : ((const uint16_t *)row)[index];
    case 32:
        return is_signed ? (double)((const int32_t *)row)[index] : ((const uint32_t *)row)[index];
    default: return load_packed(row, index, state->bits);
    }
}

/* From the least number of its kind to the greatest is from black to white. */
static double as_level(const tiff_state *state, double number, int channel, int type)
{
    if (state->format == SAMPLEFORMAT_INT)
        number += state->bits == 8 ? -INT8_MIN : -INT16_MIN;
    if (state->bits != 8 * type_size(type))
        number = floor(number * type_white(type) / ((1 << state->bits) - 1));
    bool is_inverted = state->photometric == PHOTOMETRIC_MINISWHITE && channel == 0;
    return is_inverted ? type_white(type) - (float)number : number;
}

/* Copies one strip or tile to its place. If the planes are separate, it holds only `plane`.
 * Returns false if a number would be rounded. */
static bool copy_block(const tiff_state *state, const uint8_t *block, size_t row_bytes, int plane,
                       const image_view *place)
{
    image_shape shape = place->shape;
    int stride = state->separate ? 1 : state->samples, count = state->separate ? 1 : shape.channels;
    bool has_our_type =
        state->bits == 8 * type_size(shape.type) &&
        state->format == (shape.type == TYPE_F32 ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT);
    bool as_stored = has_our_type && stride == shape.channels &&
                     (state->as_numbers || state->photometric != PHOTOMETRIC_MINISWHITE);
    for (int y = 0; y < shape.height; y++, block += row_bytes) {
        if (as_stored) {
            memcpy(view_row(place, y), block, shape_row_bytes(shape));
            continue;
        }
        for (int x = 0; x < shape.width; x++)
            for (int c = plane; c < plane + count; c++) {
                double number = load_number(state, block, (size_t)x * stride + c - plane);
                if ((float)number < number || (float)number > number)
                    return false;
                view_store(
                    place, x, y, c,
                    (float)(state->as_numbers ? number : as_level(state, number, c, shape.type)));
            }
    }
    return true;
}

static bool fail_absurd_blocks(roccv_error *error)
{
    return FAIL(error, ROCCV_BAD_INPUT, "damaged TIFF: its strips or tiles have an absurd size");
}

bool tiff_check_block_size(const encoded_image *image, size_t size, roccv_error *error)
{
    return (size > 0 && size / sizeof(float[4]) <= image->options->max_pixels) ||
           fail_absurd_blocks(error);
}

bool tiff_read_samples(encoded_image *image, const image_view *view, roccv_error *error)
{
    tiff_state *state = image->state;
    TIFF *tiff = state->file.tiff;
    bool tiled = TIFFIsTiled(tiff);
    uint32_t width = (uint32_t)view->shape.width, height = (uint32_t)view->shape.height;
    uint32_t block_width = width, block_height = height;
    TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &block_width);
    TIFFGetField(tiff, tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, &block_height);
    if (!tiled && block_height > height)
        block_height = height;
    tmsize_t size = tiled ? TIFFTileSize(tiff) : TIFFStripSize(tiff);
    size_t row_bytes = (size_t)(tiled ? TIFFTileRowSize(tiff) : TIFFScanlineSize(tiff));
    if (block_width > UINT16_MAX + 1 || block_height > UINT16_MAX + 1)
        return fail_absurd_blocks(error);
    if (!tiff_check_block_size(image, (size_t)size, error) ||
        !buffer_allocate(image->scratch, (size_t)size, error))
        return false;

    /* A fax decoder may leave the last rows of a block unwritten. */
    uint8_t *block = memset(image->scratch->data, 0, (size_t)size);
    for (int plane = 0; plane < (state->separate ? view->shape.channels : 1); plane++)
        for (uint32_t y = 0; y < height; y += block_height)
            for (uint32_t x = 0; x < width; x += block_width) {
                if ((tiled ? TIFFReadTile(tiff, block, x, y, 0, (uint16_t)plane)
                           : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, y, (uint16_t)plane),
                                                  block, size)) < 0)
                    return tiff_fail(&state->file, error);
                image_rect rect = {(int)x, (int)y, imin((int)block_width, (int)(width - x)),
                                   imin((int)block_height, (int)(height - y))};
                image_view place = view_crop(*view, rect);
                if (!copy_block(state, block, row_bytes, plane, &place))
                    return FAIL(error, ROCCV_BAD_INPUT,
                                "it holds whole numbers too large for a float to keep exactly");
            }
    return true;
}
#endif
