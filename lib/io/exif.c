#include "lib/io/exif.h"

enum {
    TAG_ORIENTATION = 0x112,
    TAG_X_RESOLUTION = 0x11a,
    TAG_Y_RESOLUTION = 0x11b,
    TAG_RESOLUTION_UNIT = 0x128,
    TAG_PICTURE_COUNT = 0xb001
};
enum { FIELD_SHORT = 3, ENTRY_BYTES = 12, UNIT_NONE = 1, UNIT_CENTIMETRE = 3 };

typedef struct {
    const uint8_t *bytes;
    size_t size;
} exif_block;

/* A number of two or four bytes, which is 0 outside the block. */
static uint32_t number_at(exif_block exif, size_t offset, size_t width)
{
    if (offset + width > exif.size)
        return 0;
    const uint8_t *at = exif.bytes + offset;
    if (exif.bytes[0] == 'M')
        return width == 2 ? load_be16(at) : load_be32(at);
    return width == 2 ? load_le16(at) : load_le32(at);
}

/* The value of a tag in the first directory (for a fraction, its offset), or 0. */
static uint32_t tag_value(exif_block exif, uint32_t tag)
{
    size_t directory = number_at(exif, 4, 4), entry = directory + 2;
    for (uint32_t left = number_at(exif, directory, 2); left > 0; left--, entry += ENTRY_BYTES)
        if (number_at(exif, entry, 2) == tag)
            return number_at(exif, entry + 8, number_at(exif, entry + 2, 2) == FIELD_SHORT ? 2 : 4);
    return 0;
}

static double tag_fraction(exif_block exif, uint32_t tag)
{
    size_t offset = tag_value(exif, tag);
    uint32_t denominator = offset ? number_at(exif, offset + 4, 4) : 0;
    return denominator ? (double)number_at(exif, offset, 4) / denominator : 0;
}

void exif_read(encoded_image *image, const uint8_t *exif, size_t size)
{
    /* JPEG's prefix, which some writers copy into other formats. */
    size_t prefix = HAS_SIGNATURE(exif, size, 0, "Exif\0\0") ? 6 : 0;
    exif_block block = {exif + prefix, size - prefix};

    uint32_t orientation = tag_value(block, TAG_ORIENTATION);
    if (orientation >= 1 && orientation <= 8)
        image->orientation = (int)orientation;

    uint32_t unit = tag_value(block, TAG_RESOLUTION_UNIT);
    if (image->metadata.dpi_x == 0 && unit != UNIT_NONE) {
        double scale = unit == UNIT_CENTIMETRE ? CENTIMETRES_PER_INCH : 1;
        image->metadata.dpi_x = tag_fraction(block, TAG_X_RESOLUTION) * scale;
        image->metadata.dpi_y = tag_fraction(block, TAG_Y_RESOLUTION) * scale;
    }
}

uint32_t exif_picture_count(const uint8_t *index, size_t size)
{
    return tag_value((exif_block){index, size}, TAG_PICTURE_COUNT);
}
