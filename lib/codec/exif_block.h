/* The layout that EXIF shares with TIFF. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/bytes.h"

enum { TAG_ORIENTATION = 0x112, FIELD_SHORT = 3, FIELD_LONG = 4, ENTRY_BYTES = 12 };

/* A number of two or four bytes, which is 0 outside the block. */
static inline uint32_t exif_number(byte_span exif, size_t offset, size_t width)
{
    if (offset + width > exif.size)
        return 0;
    const uint8_t *at = exif.data + offset;
    if (exif.data[0] == 'M')
        return width == 2 ? load_be16(at) : load_be32(at);
    return width == 2 ? load_le16(at) : load_le32(at);
}
