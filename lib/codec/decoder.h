/* Turns a file's bytes into pixels in two moves: the header, and then only the region that is
 * needed.
 *
 * A decoder belongs to one thread and is reused for file after file. Its messages give the cause
 * alone; the caller names the file. */
#pragma once

#include "lib/codec/codec.h"

/* Set `options` and perhaps the next three, and zero the rest. ROCCV_COLOR_AUTO is read as
 * KEEP. */
typedef struct {
    roccv_decode_options options;
    int threads;                  /* that decoder_decode() may use for a large image; 0 is 1 */
    const codec_kernels *kernels; /* NULL for the best that the processor has */
    int page;                     /* see encoded_image */
    const image_codec *codec;     /* while a file is open */
    encoded_image image;
    byte_buffer codec_state, codec_scratch;
    byte_buffer unconverted; /* the codec's pixels, where they aren't yet the ones asked for */
} image_decoder;

/* Parses the header. `bytes` must last while the file is open; it may be abandoned at any point. */
bool decoder_open(image_decoder *decoder, const void *bytes, size_t size, image_info *info,
                  roccv_error *error);

/* The same for a `synth:` image, whose bytes are those of synth_define(). */
bool decoder_open_synth(image_decoder *decoder, const void *bytes, size_t size, image_info *info,
                        roccv_error *error);

/* A file_judge: whether an image_decoder could open the file. */
bool decoder_accepts(void *decoder, const uint8_t *bytes, size_t size, roccv_error *error);

/* Whether another image follows the open one in its bytes, as video tools write them. */
bool decoder_has_next_image(const image_decoder *decoder);

/* NULL unless the file is a JPEG that a GPU can decode to `shape`, if it is not damaged. */
const jpeg_layout *decoder_plain_layout(const image_decoder *decoder, image_shape shape);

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
