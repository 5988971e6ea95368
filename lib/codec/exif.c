#include "lib/codec/exif.h"

enum {
    TAG_ORIENTATION = 0x112,
    TAG_X_RESOLUTION = 0x11a,
    TAG_Y_RESOLUTION = 0x11b,
    TAG_RESOLUTION_UNIT = 0x128,
    TAG_PICTURE_COUNT = 0xb001,
    TAG_PICTURE_LIST = 0xb002
};
enum { FIELD_SHORT = 3, ENTRY_BYTES = 12, UNIT_NONE = 1, UNIT_CENTIMETRE = 3 };
enum { LISTED_PICTURE_BYTES = 16 };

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

static void set_orientation(encoded_image *image, uint32_t orientation)
{
    if (image->orientation == 0 && orientation <= 8)
        image->orientation = (int)orientation;
}

void exif_read(encoded_image *image, const uint8_t *exif, size_t size)
{
    /* JPEG's prefix, which some writers copy into other formats. */
    size_t prefix = HAS_SIGNATURE(exif, size, 0, "Exif\0\0") ? 6 : 0;
    exif_block block = {exif + prefix, size - prefix};
    set_orientation(image, tag_value(block, TAG_ORIENTATION));
    uint32_t unit = tag_value(block, TAG_RESOLUTION_UNIT);
    codec_set_resolution(image, tag_fraction(block, TAG_X_RESOLUTION),
                         tag_fraction(block, TAG_Y_RESOLUTION),
                         unit == UNIT_CENTIMETRE ? CENTIMETRES_PER_INCH : unit != UNIT_NONE);
}

/* The field is an attribute or an element. */
void xmp_read(encoded_image *image, const uint8_t *xmp, size_t size)
{
    static const char name[] = "tiff:Orientation", before_the_value[] = "=\"'> \t\r\n";
    const uint8_t *at = memmem(xmp, size, name, strlen(name)), *end = xmp + size;
    if (!at)
        return;
    for (at += strlen(name); at < end && *at && strchr(before_the_value, *at);)
        at++;
    if (at == end || image->orientation != 0)
        return;
    set_orientation(image, (uint32_t)(*at - '0'));
    image->metadata.quirks |= QUIRK_TEXT_ORIENTATION;
}

exif_segment exif_of_orientation(int orientation)
{
    enum { FIRST_DIRECTORY = 8, AT_COUNT = 14, AT_VALUE = 18 };
    return (exif_segment){"Exif",
                          {'I', 'I', '*', 0, FIRST_DIRECTORY, [FIRST_DIRECTORY] = 1, 0,
                           TAG_ORIENTATION & 0xff, TAG_ORIENTATION >> 8,
                           FIELD_SHORT, [AT_COUNT] = 1, [AT_VALUE] = (uint8_t)orientation}};
}

bool exif_listed_picture(const uint8_t *index, size_t size, uint32_t number,
                         listed_picture *picture)
{
    exif_block block = {index, size};
    size_t entry = tag_value(block, TAG_PICTURE_LIST) + (size_t)number * LISTED_PICTURE_BYTES;
    *picture = (listed_picture){(int)(number_at(block, entry, 4) >> 16 & 0xff),
                                number_at(block, entry + 4, 4), number_at(block, entry + 8, 4)};
    return number < tag_value(block, TAG_PICTURE_COUNT) && entry + LISTED_PICTURE_BYTES <= size;
}
