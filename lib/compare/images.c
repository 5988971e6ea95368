/* Reading whole images one at a time, for checking rather than processing. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "lib/base/error.h"
#include "lib/base/hash.h"
#include "lib/base/load.h"
#include "lib/codec/convert.h"
#include "lib/compare/image_list.h"
#include "lib/source/npy_batch.h"

static roccv_images *create(const roccv_decode_options *options, roccv_error *error)
{
    roccv_images *images = allocate_zeroed(sizeof *images, error);
    if (images)
        images->decoder.options = *options;
    return images;
}

roccv_images *roccv_images_open(const char *path, const roccv_decode_options *options,
                                roccv_error *error)
{
    roccv_images *images = create(options, error);
    if (images && images_list(images, path, error))
        return images;
    roccv_images_close(images);
    return NULL;
}

roccv_images *images_open_member(const char *path, uint64_t offset, uint64_t size,
                                 const roccv_decode_options *options, roccv_error *error)
{
    image_part part = {PART_MEMBER, ROCCV_CONTENT_PICTURE, .offset = offset, .size = size};
    roccv_images *images = create(options, error);
    if (images && buffer_add_text(&images->strings, path, error) &&
        array_append(&images->parts, error, part))
        return images;
    roccv_images_close(images);
    return NULL;
}

size_t roccv_images_count(const roccv_images *images)
{
    return images->parts.count;
}

size_t roccv_images_hidden(const roccv_images *images)
{
    return images->hidden;
}

roccv_image_place roccv_images_place(const roccv_images *images, size_t index)
{
    const image_part *part = &images->parts.items[index];
    const char *strings = (const char *)images->strings.data;
    return (roccv_image_place){strings + part->path,
                               strings + part->name,
                               part->kind == PART_MEMBER ? strings + part->member : NULL,
                               part->row,
                               part->position,
                               part->content};
}

static bool load_exactly(const char *path, uint64_t offset, size_t size, byte_buffer *bytes,
                         roccv_error *error)
{
    bytes->size = 0;
    return load_range(path, offset, size, bytes, error) &&
           (bytes->size == size || FAIL(error, ROCCV_BAD_INPUT, "the file is truncated"));
}

static bool read_tensor(roccv_images *images, const image_part *part, const char *path,
                        roccv_image *image, roccv_error *error)
{
    if (part->shape.channels == 0)
        return FAIL(error, ROCCV_BAD_INPUT, "the tensor holds no images");
    size_t size = shape_bytes(part->shape);
    uint64_t offset = part->offset + (part->row > 0 ? (uint64_t)part->row * size : 0);
    if (!load_exactly(path, offset, size, &images->decoded, error))
        return false;
    *image = (roccv_image){view_packed(images->decoded.data, part->shape)};
    return true;
}

static bool open_as(image_decoder *decoder, bool planar, const uint8_t *bytes, size_t size,
                    image_info *info, roccv_error *error)
{
    decoder->options.planar_arrays = planar;
    return decoder_open(decoder, bytes, size, info, error);
}

static bool open_either_way(image_decoder *decoder, const uint8_t *bytes, size_t size,
                            image_info *info, roccv_error *error)
{
    return open_as(decoder, false, bytes, size, info, error) ||
           open_as(decoder, true, bytes, size, info, &(roccv_error){0});
}

static bool accepts(void *decoder, const uint8_t *bytes, size_t size, roccv_error *error)
{
    bool is_sound = open_either_way(decoder, bytes, size, &(image_info){0}, error);
    decoder_close(decoder);
    return is_sound;
}

static bool load_part(roccv_images *images, const image_part *part, const char *path,
                      roccv_error *error)
{
    if (part->kind == PART_MEMBER)
        return load_exactly(path, part->offset, part->size, &images->file, error);
    return part->kind == PART_ROW
               ? npy_load_row(path, (uint32_t)part->row, &images->file, error)
               : load_judged_file(path, 1, &images->file, accepts, &images->decoder, error);
}

bool images_decode(roccv_images *images, byte_span file, roccv_image *image, roccv_error *error)
{
    image_info info;
    if (!open_either_way(&images->decoder, file.data, file.size, &info, error))
        return false;
    if (!buffer_allocate(&images->decoded, shape_bytes(info.shape), error))
        return false;
    *image = (roccv_image){view_packed(images->decoded.data, info.shape), info.warning};
    return decoder_decode(&images->decoder, shape_rect(info.shape), &image->pixels, error) &&
           (info.orientation == 1 ||
            copy_upright(&image->pixels, info.orientation, &images->upright, error));
}

bool roccv_images_read(roccv_images *images, size_t index, roccv_image *image, roccv_error *error)
{
    const image_part *part = &images->parts.items[index];
    const char *path = roccv_images_place(images, index).path;
    switch (part->kind) {
    case PART_SPECIAL: return FAIL_SPECIAL(error);
    case PART_TENSOR: return read_tensor(images, part, path, image, error);
    default:
        decoder_close(&images->decoder);
        return load_part(images, part, path, error) &&
               images_decode(images, (byte_span){images->file.data, images->file.size}, image,
                             error);
    }
}

bool roccv_images_hash(const roccv_images *images, size_t index, roccv_digest *digest,
                       roccv_error *error)
{
    const image_part *part = &images->parts.items[index];
    const char *path = roccv_images_place(images, index).path;
    struct stat status;
    content_hash hash;
    /* A pipe that has been read would pass for an empty file. */
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return FAIL_SPECIAL(error);
    if (!hash_range(path, part->offset, part->size, &hash, error))
        return false;
    *digest = (roccv_digest){0};
    snprintf(digest->text, sizeof digest->text, "%s%" PRIx64, hash.hex, part->layout);
    return true;
}

void roccv_images_close(roccv_images *images)
{
    if (!images)
        return;
    decoder_release(&images->decoder);
    images_unmap(images);
    array_free(&images->parts);
    array_free(&images->tensors);
    buffer_free(&images->strings);
    buffer_free(&images->file);
    buffer_free(&images->decoded);
    buffer_free(&images->upright);
    free(images);
}
