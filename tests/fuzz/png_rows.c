/* Every level gives libpng's pixels for a PNG, or its refusal. Checksums are put right first, or no
 * change would get past them. */
#include <libdeflate.h>

#include "lib/codec/png/chunks.h"
#include "tests/fuzz/decodes.h"

static void store_be32(uint8_t *to, uint32_t value)
{
    value = __builtin_bswap32(value);
    memcpy(to, &value, sizeof value);
}

/* Of a stream that lies in one chunk. */
static void mend_stream(uint8_t *stream, size_t size)
{
    enum { HEADER = 2, CHECKSUM = 4 };
    static uint8_t inflated[9 * FUZZ_MAX_PIXELS];
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    size_t used, bytes;
    if (size > HEADER + CHECKSUM &&
        libdeflate_deflate_decompress_ex(decompressor, stream + HEADER, size - HEADER - CHECKSUM,
                                         inflated, sizeof inflated, &used,
                                         &bytes) == LIBDEFLATE_SUCCESS)
        store_be32(stream + HEADER + used, libdeflate_adler32(1, inflated, bytes));
    libdeflate_free_decompressor(decompressor);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (codec_for_bytes(data, size) != &png_codec)
        return 0;
    uint8_t *file = memcpy(malloc(size), data, size);
    for (size_t at = PNG_SIGNATURE_BYTES; at + PNG_CHUNK_OVERHEAD <= size;) {
        uint8_t *type = file + at + 4;
        size_t length = load_be32(file + at);
        at += length + PNG_CHUNK_OVERHEAD;
        if (at <= size && memcmp(type, "IDAT", 4) == 0)
            mend_stream(type + 4, length);
        if (at <= size)
            store_be32(type + 4 + length, libdeflate_crc32(0, type, length + 4));
    }
    free(decode_at_every_level(file, size).memory);
    free(file);
    return 0;
}
