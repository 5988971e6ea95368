/* What a file format provides, and the table of them. Each has a file or folder here. */
#pragma once

#include "kernels/cpu/codecs.h"
#include "lib/base/buffer.h"
#include "lib/base/bytes.h"
#include "lib/base/error.h"
#include "lib/codec/encoding.h"
#include "lib/sample/metadata.h"

enum { DEFAULT_QUALITY = 90, EVERY_PAGE = -1 };

/* No stream gives more bytes than this for each of its own. */
enum { DEFLATE_BEST_RATIO = 1032, LZW_BEST_RATIO = 4096 };

/* One input's bytes, and what its codec finds in them. */
typedef struct {
    const uint8_t *bytes;
    size_t size;
    const roccv_decode_options *options;
    void *state;                  /* the codec's own `state_size` bytes, zeroed before open() */
    byte_buffer *scratch;         /* the codec's, and kept from input to input */
    int threads;                  /* that decode() may use, its caller's among them */
    const codec_kernels *kernels; /* that it may use */
    int page; /* the one that is wanted, from 1; 0 for the first, of a file that is one input */

    /* Filled in by open(). */
    int pages;         /* or frames; 0 is 1. All are counted only for EVERY_PAGE */
    image_shape shape; /* what decode() writes; two channels of an image are grey and alpha */
    int orientation;   /* 0 if the file doesn't say */
    size_t length;     /* of the bytes that belong to it, if the codec can tell; or 0 */
    bool is_unscaled;  /* it gives numbers that as a picture's would be scaled or inverted */
    const char *warning;
    image_metadata metadata;  /* with no `model`, the channels tell grey from RGB */
    uint8_t palette_channels; /* 1, 3 or 4 if decode() writes indices into `palette`; else 0 */
    uint8_t palette[256][4];
    int palette_size; /* 0 for all of it */
} encoded_image;

typedef struct {
    image_view pixels; /* packed, and of a shape that the codec takes */
    image_metadata metadata;
    encoding_choice choice;
    image_palette palette; /* of one channel of u8; or that colours may turn out to be from */
    byte_span scan; /* for JPEG, if a GPU has encoded it: of the pixels, only the shape is read */
    bool is_thresholded; /* so that it may turn out to be black and white */
    bool has_one_bit;    /* for the codec: each pixel is 0 or 255, and is to take a bit */
} encode_request;

typedef struct image_codec {
    const char *name;
    const char *const *extensions; /* with their dots, ending with NULL */
    bool (*recognise)(const uint8_t *bytes, size_t size);
    bool lacks_signature; /* recognise() only finds the header plausible */
    const char *refusal;  /* why there is no open(), if there is none */
    bool is_left_out;     /* of this build; with its library it could be written too */
    bool concatenates;    /* its files can lie end to end, as video tools write frames */
    bool is_array;        /* samples keep their type and channels, both ways */
    bool has_pages;       /* or frames, and can read any of them */

    size_t state_size;
    bool (*open)(encoded_image *image, roccv_error *error);
    /* Optional: about the most memory that decode() takes, if that is more than a few rows. */
    size_t (*working_bytes)(const encoded_image *image);
    /* Optional: has decode() write the image 2, 4 or 8 times smaller, with its sides rounded up. */
    void (*scale_down)(encoded_image *image, int factor);
    /* Optional: the part of the image that decode() writes, if that can be less than the whole. */
    image_rect (*cover)(const encoded_image *image, image_rect wanted);
    /* CMYK is written as RGB, or as the four inks if that is what `view` has room for. */
    bool (*decode)(encoded_image *image, image_rect cover, const image_view *view,
                   roccv_error *error);
    /* Optional: what a GPU must know to do what decode() would, or NULL if it cannot. */
    const jpeg_layout *(*plain_layout)(const encoded_image *image);
    /* Optional. It follows every open(), failed or not. */
    void (*close)(encoded_image *image);

    /* Optional. It fills `file`, which is empty. All take u8 RGB, and some take more. */
    bool (*encode)(const encode_request *request, byte_buffer *file, roccv_error *error);
    bool (*can_encode)(roccv_error *error); /* optional: whether the library is at hand */
    bool encodes_gray, encodes_alpha, encodes_u16, encodes_icc;
    bool encodes_measurements; /* floats as they are, and a fourth band that is not alpha */
    bool encodes_primaries; /* colours that are named by a gamma, chromaticities or code points */
    bool encodes_palette, encodes_exif, encodes_xmp;
    unsigned options;  /* a bit for each encoder_option that it takes */
    int usual_quality; /* if that is not DEFAULT_QUALITY */
    bool is_lossy;     /* unless it is told otherwise */
    bool is_always_lossy;
} image_codec;

/* Each is NAME_codec. They are listed to users in this order. */
#define CODECS(X) \
    X(png) X(jpeg) X(webp) X(avif) X(jxl) X(tiff) X(bmp) X(tga) X(pnm) X(npy) X(gif) X(heic)
#define DECLARE_CODEC(name) extern const image_codec name##_codec;
CODECS(DECLARE_CODEC)
DECLARE_CODEC(synth)
DECLARE_CODEC(raw)

/* Those, and then the formats that are only refused by name. Ends with NULL. */
extern const image_codec *const codec_table[];

/* These return NULL if there is none. An extension has its dot, and any letter case. */
const image_codec *codec_for_bytes(const uint8_t *bytes, size_t size);
const image_codec *codec_for_extension(const char *extension);
const image_codec *codec_for_output(const char *extension); /* which may be raw too */

/* Sets the shape that decode() will write, unless it is empty or past the limits. */
bool codec_set_shape(encoded_image *image, int64_t width, int64_t height, int channels, int type,
                     roccv_error *error);

/* Refuses a file that is shorter than any encoding of its shape, before memory is taken for the
 * pixels. A small image is left to decode(), which can tell better what is wrong. */
bool codec_check_length(const encoded_image *image, uint64_t least_bytes, roccv_error *error);

/* The same where a format lets pixels be left out. Only a vast image must be long enough to fill.
 */
bool codec_check_canvas(const encoded_image *image, roccv_error *error);

/* Sets the resolution, unless it is known already. With 0 `units_per_inch`, there is no unit. */
void codec_set_resolution(encoded_image *image, double x, double y, double units_per_inch);

/* For grey of fewer than 8 bits that is read as indices: it keeps its numbers, and its look. */
void codec_set_gray_palette(encoded_image *image, int levels, bool zero_is_white);

/* Whether samples are to be the numbers that the file holds, unscaled and uninverted. */
static inline bool codec_wants_numbers(const encoded_image *image)
{
    return image->options->color == ROCCV_COLOR_INDEX;
}

static inline bool codec_wants_bands(const encoded_image *image)
{
    roccv_color color = image->options->color;
    return color == ROCCV_COLOR_RGB ? image->options->keeps_bands
                                    : color != ROCCV_COLOR_GRAY && color != ROCCV_COLOR_RGBA;
}

/* In this build or another. Its first extension is then its name to --format. */
static inline bool codec_is_writable(const image_codec *codec)
{
    return codec->encode || codec->is_left_out;
}

/* `codec` may be NULL. */
static inline bool codec_holds_arrays(const image_codec *codec)
{
    return codec && codec->is_array;
}

/* `codec` may be NULL. */
static inline int codec_quality(const image_codec *codec, const encoding_choice *choice)
{
    int usual = codec && codec->usual_quality ? codec->usual_quality : DEFAULT_QUALITY;
    return choice->quality ? choice->quality : usual;
}

/* In a format that can be either, what was lossless stays so. */
static inline bool codec_wants_lossless(const encode_request *request)
{
    return encoding_value(&request->choice, OPTION_LOSSLESS,
                          request->metadata.is_lossless && !request->choice.quality);
}

/* Eight pixels of a row go into a byte, from its highest bit. */
void codec_pack_bits(uint8_t *packed, const uint8_t *row, int width);

/* The cover() of a codec that can reach any pixel. */
image_rect codec_cover_exactly(const encoded_image *image, image_rect wanted);

#define EXTENSIONS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define FAIL_TRUNCATED(error) FAIL(error, ROCCV_BAD_INPUT, "the file is truncated")
#define WARNING_FIRST_FRAME "it has several frames or pages; only the first is read"
#define WARNING_BAD_PROFILE "its colour profile cannot be read, so its colours are taken as sRGB"
#define METRES_PER_INCH 0.0254
#define CENTIMETRES_PER_INCH 2.54
