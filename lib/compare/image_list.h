/* All that a file or folder holds: image_list.c lists it, and images.c and arrays.c read it. */
#pragma once

#include "lib/base/array.h"
#include "lib/codec/decoder.h"
#include "lib/roccv/compare.h"

typedef enum {
    PART_FILE,
    PART_ROW,    /* of a .npy stack */
    PART_MEMBER, /* of a tar */
    PART_TENSOR, /* of a safetensors file, or a row of one */
    PART_SPECIAL /* a pipe or device in a folder, which is never opened */
} part_kind;

typedef struct {
    part_kind kind;
    roccv_content content;
    size_t path, name;     /* offsets into the strings */
    uint64_t offset, size; /* of the bytes of the whole file, member or tensor */
    int64_t row;           /* or -1 */
    size_t position;       /* among its tar's members */
    image_shape shape;     /* of a tensor's images */
    size_t tensor;         /* its number among them */
    size_t member;         /* the offset of its name in its tar */
    uint64_t layout;       /* a hash of a tensor's type and axes */
} image_part;

struct roccv_images {
    ARRAY(image_part) parts;
    ARRAY(roccv_array) tensors;
    byte_buffer strings;
    size_t hidden;
    image_decoder decoder;
    byte_buffer file, mapping, decoded, upright;
};

/* Fills in the first four members. */
bool images_list(roccv_images *images, const char *path, roccv_error *error);

/* Like roccv_images_open(), for the one image file that lies at a place in a tar. */
roccv_images *images_open_member(const char *path, uint64_t offset, uint64_t size,
                                 const roccv_decode_options *options, roccv_error *error);

bool images_decode(roccv_images *images, byte_span file, roccv_image *image, roccv_error *error);
void images_unmap(roccv_images *images);

#define FAIL_SPECIAL(error) FAIL(error, ROCCV_BAD_INPUT, "it is not a regular file")
