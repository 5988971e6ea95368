#include "lib/codec/exif.h"

#include "lib/codec/exif_block.h"

enum {
    TAG_X_RESOLUTION = 0x11a,
    TAG_Y_RESOLUTION = 0x11b,
    TAG_RESOLUTION_UNIT = 0x128,
    TAG_PICTURE_COUNT = 0xb001,
    TAG_PICTURE_LIST = 0xb002
};
enum { UNIT_NONE = 1, UNIT_CENTIMETRE = 3 };
enum { LISTED_PICTURE_BYTES = 16 };

/* The value of a tag in the first directory (for a fraction, its offset), or 0. */
static uint32_t tag_value(byte_span exif, uint32_t tag)
{
    size_t directory = exif_number(exif, 4, 4), entry = directory + 2;
    for (uint32_t left = exif_number(exif, directory, 2); left > 0; left--, entry += ENTRY_BYTES)
        if (exif_number(exif, entry, 2) == tag)
            return exif_number(exif, entry + 8,
                               exif_number(exif, entry + 2, 2) == FIELD_SHORT ? 2 : 4);
    return 0;
}

static double tag_fraction(byte_span exif, uint32_t tag)
{
    size_t offset = tag_value(exif, tag);
    uint32_t denominator = offset ? exif_number(exif, offset + 4, 4) : 0;
    return denominator ? (double)exif_number(exif, offset, 4) / denominator : 0;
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
    byte_span block = {exif + prefix, size - prefix};
    if (image->metadata.exif.size == 0)
        image->metadata.exif = block;
    set_orientation(image, tag_value(block, TAG_ORIENTATION));
    uint32_t unit = tag_value(block, TAG_RESOLUTION_UNIT);
    codec_set_resolution(image, tag_fraction(block, TAG_X_RESOLUTION),
                         tag_fraction(block, TAG_Y_RESOLUTION),
                         unit == UNIT_CENTIMETRE ? CENTIMETRES_PER_INCH : unit != UNIT_NONE);
}

void exif_read_with_offset(encoded_image *image, const uint8_t *box, size_t size)
{
    size_t start = size > 4 ? 4 + (size_t)load_be32(box) : size;
    if (start < size)
        exif_read(image, box + start, size - start);
}

/* The field is an attribute or an element. */
void xmp_read(encoded_image *image, const uint8_t *xmp, size_t size)
{
    static const char name[] = "tiff:Orientation", before_the_value[] = "=\"'> \t\r\n";
    const uint8_t *at = memmem(xmp, size, name, strlen(name)), *end = xmp + size;
    if (image->metadata.xmp.size == 0)
        image->metadata.xmp = (byte_span){xmp, size};
    if (!at)
        return;
    for (at += strlen(name); at < end && *at && strchr(before_the_value, *at);)
        at++;
    if (at == end || image->orientation != 0)
        return;
    set_orientation(image, (uint32_t)(*at - '0'));
    image->metadata.quirks |= QUIRK_TEXT_ORIENTATION;
}

bool exif_listed_picture(const uint8_t *index, size_t size, uint32_t number,
                         listed_picture *picture)
{
    byte_span block = {index, size};
    size_t entry = tag_value(block, TAG_PICTURE_LIST) + (size_t)number * LISTED_PICTURE_BYTES;
    *picture = (listed_picture){(int)(exif_number(block, entry, 4) >> 16 & 0xff),
                                exif_number(block, entry + 4, 4), exif_number(block, entry + 8, 4)};
    return number < tag_value(block, TAG_PICTURE_COUNT) && entry + LISTED_PICTURE_BYTES <= size;
}
