/* All that a file or folder holds: image_list.c lists it, and images.c reads it. */
#pragma once

#include "lib/base/array.h"
#include "lib/codec/decoder.h"
#include "lib/roccv/check.h"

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
    uint64_t layout;       /* a hash of a tensor's type and axes */
} image_part;

struct roccv_images {
    ARRAY(image_part) parts;
    byte_buffer strings;
    size_t hidden;
    image_decoder decoder;
    byte_buffer file, decoded, upright;
};

/* Fills in the first three members. */
bool images_list(roccv_images *images, const char *path, roccv_error *error);

/* Like roccv_images_open(), for the one image file that lies at a place in a tar. */
roccv_images *images_open_member(const char *path, uint64_t offset, uint64_t size,
                                 const roccv_decode_options *options, roccv_error *error);
