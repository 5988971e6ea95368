/* Turns a file's bytes into pixels in two moves: the header, and then only the region that is
 * needed.
 *
 * A decoder belongs to one thread and is reused for file after file. Its messages give the cause
 * alone; the caller names the file. */
#pragma once

#include "lib/codec/codec.h"

/* Set `options`, and zero the rest. ROCCV_COLOR_AUTO is read as KEEP. */
typedef struct {
    roccv_decode_options options;
    const image_codec *codec; /* while a file is open */
    encoded_image image;
    byte_buffer codec_state, codec_scratch;
    byte_buffer unconverted; /* the codec's pixels, where they aren't yet the ones asked for */
} image_decoder;

/* Its pointers are good until the decoder opens another file. */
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
    image_metadata metadata;
    image_palette palette; /* with ROCCV_COLOR_INDEX */
} image_info;

/* Parses the header. `bytes` must last while the file is open; it may be abandoned at any point. */
bool decoder_open(image_decoder *decoder, const void *bytes, size_t size, image_info *info,
                  roccv_error *error);

/* The same for a `synth:` image, whose bytes are those of synth_define(). */
bool decoder_open_synth(image_decoder *decoder, const byte_buffer *definition, image_info *info,
                        roccv_error *error);

/* A file_judge: whether an image_decoder could open the file. */
bool decoder_accepts(void *decoder, const uint8_t *bytes, size_t size, roccv_error *error);

/* Whether another image follows the open one in its bytes, as video tools write them. */
bool decoder_has_next_image(const image_decoder *decoder);

/* Whether the file is a JPEG that a GPU can decode to `shape`, unless it is damaged. */
bool decoder_find_scan(const image_decoder *decoder, image_shape shape, jpeg_scan *scan);

/* Makes the open file `factor` times smaller, 1 being allowed for any file. */
void decoder_scale_down(image_decoder *decoder, int factor);

/* The rectangle that decoder_decode() writes in order to give `wanted`, which is not empty. */
image_rect decoder_cover(const image_decoder *decoder, image_rect wanted);

/* Decodes into `view`, which has the image's `shape` or `for_profile` at the size of
 * decoder_cover(wanted), and any strides. Only the pixels of `wanted` are sure to be right. Call it
 * once for each open. libjpeg-turbo writes rows that are aligned to 32 bytes past the cache. If the
 * CPU is to read them next, packed rows are about 8% faster than aligned ones. */
bool decoder_decode(image_decoder *decoder, image_rect wanted, const image_view *view,
                    roccv_error *error);

void decoder_close(image_decoder *decoder);

/* Closes it, and gives up the memory that would be kept for the next file. It can be used again. */
void decoder_release(image_decoder *decoder);
