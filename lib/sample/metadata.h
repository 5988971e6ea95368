/* What travels from an input file to its output beside the pixels. */
#pragma once

#include "lib/base/buffer.h"

/* What a file's samples are, alpha apart. */
typedef enum {
    MODEL_NONE, /* those of an array */
    MODEL_GRAY,
    MODEL_RGB,
    MODEL_CMYK,
    MODEL_BANDS /* measurements, such as red, green, blue and near infrared */
} color_model;

/* What a profile of such samples describes. Of bands, that is the first three. */
static inline color_model color_model_for_profile(color_model model)
{
    return model == MODEL_BANDS ? MODEL_RGB : model;
}

/* PNG's ways to describe colours without a profile, from the one that counts most. */
enum { PNG_CICP, PNG_SRGB, PNG_CHRM, PNG_GAMA, PNG_COLOR_CHUNKS };

/* How a file says what colours its samples stand for. Zeroed, it does not, and they are sRGB. */
typedef struct {
    const uint8_t *icc;
    size_t icc_size;
    struct {
        uint8_t size; /* 0 if there is no such chunk */
        uint8_t data[32];
    } png[PNG_COLOR_CHUNKS];
} color_tag;

static inline bool color_tag_is_empty(const color_tag *tag)
{
    bool is_empty = !tag->icc;
    for (int i = 0; i < PNG_COLOR_CHUNKS; i++)
        is_empty &= tag->png[i].size == 0;
    return is_empty;
}

/* Uncommon things that a file may have, by which `verify` knows a fault that has been corrected. */
enum {
    QUIRK_TEXT_ORIENTATION = 1,
    QUIRK_BANDS = 2,
    QUIRK_BYTE_PALETTE = 4,
    QUIRK_LAB = 8,
    QUIRK_PREVIEW_FIRST = 16,
    QUIRK_UNUSED_ALPHA = 32
};

/* Zeroed, there is none. */
typedef struct {
    color_model model;
    color_tag colors;
    byte_span exif, xmp;
    double dpi_x, dpi_y;
    bool is_only_aspect; /* the resolution has no unit, and only says that pixels are not square */
    int orientation;     /* EXIF's, if it has not been applied */
    bool is_lossless;    /* in a format that can be either */
    bool holds_floats;   /* and they were read as they are */
    bool holds_classes;  /* of `class_type`, which no format may scale */
    element_type class_type;
    unsigned quirks;
} image_metadata;

/* The colours that class numbers stand for. Zeroed, there are none. */
typedef struct {
    const uint8_t (*colors)[4]; /* 256 of RGBA */
    int size;                   /* how many the file listed */
} image_palette;

/* What an image's header says. A decoder's pointers are good until it opens another file. */
typedef struct image_info {
    image_shape shape;  /* as it will be decoded: after --color and --dtype, before orientation */
    image_shape stored; /* as the file has it, with a palette's channels */
    image_shape for_profile; /* to be decoded to instead, if its colour profile is to be applied */
    int orientation;         /* EXIF's 1 to 8, for the caller to apply; 1 under --no-orient */
    const char *format;      /* "jpeg", "png", "npy", "synth"...; a literal */
    bool is_array;           /* .npy or `synth:` */
    bool is_scalable;        /* decoder_scale_down() is possible, and --fast-decode allows it */
    bool lost_depth;         /* 16-bit samples keep only their high byte; worth one warning a run */
    bool is_unscaled;        /* class numbers, which as a picture's would be scaled or inverted */
    bool is_converted;       /* to sRGB, so that `shape` is now `for_profile` */
    bool kept_profile;       /* its colours are not sRGB, and a tensor has them so; worth another */
    const char *warning;     /* about this input, or NULL; a literal */
    size_t working_bytes; /* about the most that decoding takes, besides the file and the pixels */
    image_metadata metadata;
    image_palette palette; /* with ROCCV_COLOR_INDEX; or that its colours came from, with KEEP */
} image_info;
