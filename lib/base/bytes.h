/* Numbers and signatures in a file's bytes. */
#pragma once

#include "kernels/portable.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "arrays are stored as they lie");

INLINE uint32_t load_le16(const uint8_t *bytes)
{
    return bytes[0] | (uint32_t)bytes[1] << 8;
}

INLINE uint32_t load_le32(const uint8_t *bytes)
{
    return load_le16(bytes) | load_le16(bytes + 2) << 16;
}

INLINE uint32_t load_be16(const uint8_t *bytes)
{
    return (uint32_t)bytes[0] << 8 | bytes[1];
}

INLINE uint32_t load_be32(const uint8_t *bytes)
{
    return load_be16(bytes) << 16 | load_be16(bytes + 2);
}

INLINE uint64_t load_be64(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return __builtin_bswap64(word);
}

/* Sample `index` of a row of samples that are 1 to 16 bits wide, most significant bit first. */
INLINE uint32_t load_packed(const uint8_t *row, size_t index, int bits)
{
    size_t first = index * bits, end = first + bits;
    uint32_t window = 0;
    for (size_t byte = first / 8; byte * 8 < end; byte++)
        window = window << 8 | row[byte];
    return window >> (-end & 7) & ((1u << bits) - 1);
}

/* Whether the string literal, NULs and all, lies at `offset`. */
#define HAS_SIGNATURE(bytes, size, offset, literal) \
    ((size) >= (offset) + sizeof(literal) - 1 &&    \
     memcmp((bytes) + (offset), literal, sizeof(literal) - 1) == 0)

INLINE bool has_utf16_mark(const void *text, size_t size)
{
    const uint8_t *bytes = text;
    return HAS_SIGNATURE(bytes, size, 0, "\xff\xfe") || HAS_SIGNATURE(bytes, size, 0, "\xfe\xff");
}
