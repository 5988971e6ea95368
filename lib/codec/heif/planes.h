/* A picture as video codecs give it, and its way to RGB. */
#pragma once

#include "lib/codec/heif/container.h"

typedef struct {
    int bits, planes;
    int halvings_across, halvings_down; /* of the chroma */
} sampling_format;

typedef struct {
    sampling_format format;
    video_colors colors;
    image_view planes[3]; /* of u8, or of u16 if there are more bits */
} video_picture;

bool planes_can_convert(video_colors colors);

typedef struct {
    const video_picture *picture;
    const video_picture *alpha; /* or NULL */
    bool is_premultiplied;
    int x, y; /* of the picture, where `to` begins */
    image_view to;
} planes_conversion;

/* A band_work. Chroma is interpolated, as if it lay amid its pixels. */
void planes_convert(void *conversion, image_rect band);
