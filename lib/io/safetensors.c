#include "lib/io/safetensors.h"

#include <inttypes.h>
#include <stdio.h>

#include "lib/io/load.h"

static const char *const type_names[] = {
    [TYPE_U8] = "U8",   [TYPE_I8] = "I8",     [TYPE_U16] = "U16", [TYPE_U32] = "U32",
    [TYPE_F16] = "F16", [TYPE_BF16] = "BF16", [TYPE_F32] = "F32"};

static uint64_t row_bytes(element_type type, const int axes[3])
{
    return (uint64_t)axes[0] * (uint64_t)axes[1] * (uint64_t)axes[2] * type_size(type);
}

/* The length of the JSON in eight bytes, and then the JSON, padded with spaces. */
static npy_header print_header(element_type type, const int axes[3], uint64_t rows)
{
    enum { START = sizeof(uint64_t), LENGTH = sizeof(npy_header) - START };
    npy_header header = {{LENGTH}};
    int used =
        snprintf(header.bytes + START, LENGTH,
                 "{\"images\":{\"dtype\":\"%s\",\"shape\":[%" PRIu64
                 ",%d,%d,%d],\"data_offsets\":[0,%" PRIu64 "]}}",
                 type_names[type], rows, axes[0], axes[1], axes[2], rows * row_bytes(type, axes));
    if (used < LENGTH)
        memset(header.bytes + START + used, ' ', (size_t)(LENGTH - used));
    return header;
}

npy_header safetensors_header(image_shape shape, uint64_t rows)
{
    int axes[] = {shape.channels, shape.height, shape.width, shape.channels};
    return print_header(shape.type, axes + !shape.planar, rows);
}

bool safetensors_hash_row(const char *path, element_type type, const int axes[3], uint64_t rows,
                          uint64_t row, bool *is_expected, content_hash *hash, roccv_error *error)
{
    npy_header header = print_header(type, axes, rows);
    size_t size = row_bytes(type, axes);
    byte_buffer bytes = {0};
    bool loaded = load_range(path, 0, sizeof header, &bytes, error);
    *is_expected =
        loaded && bytes.size == sizeof header && memcmp(bytes.data, &header, sizeof header) == 0;
    if (*is_expected) {
        loaded = load_range(path, sizeof header + row * size, size, &bytes, error);
        *hash = hash_bytes(bytes.data + sizeof header, bytes.size - sizeof header);
    }
    buffer_free(&bytes);
    return loaded;
}
