/* A whole image in memory, for steps to read. It never changes, so threads may share it. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/hash.h"

typedef struct {
    char *path;
    roccv_color color;             /* that it was read as */
    uint64_t serial;               /* no other in this process has had the same */
    content_hash hash;             /* of the file */
    image_view pixels;             /* packed and upright, in the type that the file has */
    byte_buffer memory;            /* just those pixels */
    struct color_profile *profile; /* prepared; NULL unless it is a picture that is not sRGB */
    bool holds_inks;               /* which only that profile can make a picture of */
} side_image;

uint64_t side_image_new_serial(void);
