/* Reading a whole file, member or tensor as an array of its own type. */
#include <sys/mman.h>

#include "lib/base/load.h"
#include "lib/codec/npy.h"
#include "lib/compare/image_list.h"

enum { LEAST_MAPPED_BYTES = 16 << 20 };

void images_unmap(roccv_images *images)
{
    if (images->mapping.data)
        munmap(images->mapping.data, images->mapping.size);
    images->mapping = (byte_buffer){0};
}

static bool load_bytes(roccv_images *images, const image_part *part, const char *path,
                       byte_span *bytes, roccv_error *error)
{
    images_unmap(images);
    bool is_inner = part->kind == PART_MEMBER || part->kind == PART_TENSOR;
    bool is_whole = !is_inner || part->size >= LEAST_MAPPED_BYTES;
    images->file.size = 0;
    if (!(is_whole
              ? load_or_map_file(path, LEAST_MAPPED_BYTES, &images->file, &images->mapping, error)
              : load_range(path, part->offset, part->size, &images->file, error)))
        return false;
    const byte_buffer *loaded = images->mapping.data ? &images->mapping : &images->file;
    size_t offset = is_whole ? part->offset : 0, size = is_inner ? part->size : loaded->size;
    if (offset + size > loaded->size)
        return FAIL_TRUNCATED(error);
    *bytes = (byte_span){size > 0 ? loaded->data + offset : NULL, size};
    return true;
}

/* Into C order and little-endian. */
static void rearrange(uint8_t *to, const npy_array *stored)
{
    const roccv_array *array = &stored->array;
    size_t size = (size_t)roccv_number_size(array->type);
    for (uint64_t i = 0, count = roccv_array_bytes(array) / size; i < count; i++) {
        uint64_t from = stored->is_fortran ? 0 : i, rest = i;
        for (int axis = array->rank; stored->is_fortran && axis-- > 0;) {
            from = from * (uint64_t)array->axes[axis] + rest % (uint64_t)array->axes[axis];
            rest /= (uint64_t)array->axes[axis];
        }
        for (size_t byte = 0; byte < size; byte++)
            *to++ = array->data[from * size + (stored->is_big_endian ? size - 1 - byte : byte)];
    }
}

static bool take_npy(roccv_images *images, const npy_array *stored, roccv_array *array,
                     roccv_error *error)
{
    *array = stored->array;
    if (!stored->is_fortran && !stored->is_big_endian && !stored->is_boolean)
        return true;
    if (!buffer_allocate(&images->decoded, roccv_array_bytes(array), error))
        return false;
    array->data = images->decoded.data;
    rearrange(images->decoded.data, stored);
    bool is_index = images->decoder.options.color == ROCCV_COLOR_INDEX;
    for (size_t i = 0; stored->is_boolean && i < images->decoded.size; i++)
        images->decoded.data[i] = !images->decoded.data[i] ? 0 : is_index ? 1 : UINT8_MAX;
    return true;
}

bool roccv_images_read_array(roccv_images *images, size_t index, roccv_array *array,
                             roccv_error *error)
{
    const image_part *part = &images->parts.items[index];
    byte_span bytes;
    if (part->kind == PART_SPECIAL)
        return FAIL_SPECIAL(error);
    decoder_close(&images->decoder);
    if (!load_bytes(images, part, roccv_images_place(images, index).path, &bytes, error))
        return false;
    if (part->kind == PART_TENSOR) {
        *array = images->tensors.items[part->tensor];
        array->data = bytes.data;
        return array->type != ROCCV_NO_TYPE ||
               FAIL(error, ROCCV_BAD_INPUT, "the tensor's type or shape is not supported");
    }
    if (part->content == ROCCV_CONTENT_RAW) {
        *array = (roccv_array){bytes.data, TYPE_U8, 1, {(int64_t)bytes.size}};
        return true;
    }
    npy_array stored;
    if (npy_codec.recognise(bytes.data, bytes.size))
        return npy_read_array(bytes, &stored, error) && take_npy(images, &stored, array, error);
    roccv_image image;
    if (!images_decode(images, bytes, &image, error))
        return false;
    image_shape shape = image.pixels.shape;
    *array = (roccv_array){image.pixels.data,
                           shape.type,
                           3,
                           {shape.height, shape.width, shape.channels},
                           image.warning};
    return true;
}
