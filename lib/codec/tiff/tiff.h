/* What the files of the TIFF codec share. */
#pragma once

#include "lib/codec/codec.h"
#include "lib/codec/tiff/memory.h"

enum { TIFF_INKS = 4 };

typedef struct {
    tiff_memory file;
    uint16_t photometric, bits, samples, format;
    bool separate, premultiplied;
    bool as_numbers;    /* samples are neither scaled nor inverted */
    byte_buffer stored; /* the samples, where they are not yet the pixels */
} tiff_state;

/* Whether its colour space is one that only libtiff knows, and turns into 8-bit RGB. */
static inline bool tiff_is_left_to_libtiff(const tiff_state *state)
{
    bool is_ours = state->photometric <= PHOTOMETRIC_PALETTE ||
                   state->photometric == PHOTOMETRIC_CIELAB ||
                   (state->photometric == PHOTOMETRIC_SEPARATED && state->samples >= TIFF_INKS);
    return !is_ours;
}

static inline uint16_t tiff_short(TIFF *tiff, uint32_t tag)
{
    uint16_t value = 0;
    TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
}

/* Strips or tiles, of all the planes. */
static inline uint32_t tiff_block_count(TIFF *tiff)
{
    return TIFFIsTiled(tiff) ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
}

/* streams.c. Each passes a file of any other compression. Deflate's goes before the decoding. */
bool tiff_check_deflate(encoded_image *image, roccv_error *error);
bool tiff_check_jpeg(encoded_image *image, roccv_error *error);

/* sizes.c. The image has its shape. */
bool tiff_check_sizes(const encoded_image *image, roccv_error *error);
size_t tiff_working_bytes(const encoded_image *image);

/* samples.c. Refuses a strip or tile that would take an absurd amount of memory. */
bool tiff_check_block_size(const encoded_image *image, size_t size, roccv_error *error);

/* samples.c. Reads as many of each pixel's samples as `view` has channels. */
bool tiff_read_samples(encoded_image *image, const image_view *view, roccv_error *error);

/* pixels.c */
bool tiff_decode(encoded_image *image, image_rect cover, const image_view *view,
                 roccv_error *error);

/* encode.c */
bool tiff_encode(const encode_request *request, byte_buffer *file, roccv_error *error);
