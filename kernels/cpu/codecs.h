/* The inner loops of the codecs, for each level of the CPU that has them. */
#pragma once

#include "kernels/cpu/jpeg_lanes.h"

/* Where the transform wants the coefficient at (x, y): in each row, the even columns first. */
INLINE int jpeg_slot(int x, int y)
{
    return y * JPEG_BLOCK + x / 2 + x % 2 * (JPEG_BLOCK / 2);
}

/* A region of a plain JPEG, which is painted from its rows of MCUs, one after another. */
typedef struct {
    const jpeg_frame *frame;
    image_rect region; /* it begins at an MCU's left edge; two columns beside a cut may be wrong */
    image_view pixels; /* grey or RGB, of the region's size */
    void *workspace;   /* aligned to 64 bytes, and kept from row to row */
} jpeg_canvas;

enum { FILTER_NONE, FILTER_SUB, FILTER_UP, FILTER_AVERAGE, FILTER_PAETH };
enum { FILTER_COUNT = FILTER_PAETH + 1 };

typedef struct {
    /* NULL where libjpeg-turbo's own loops are as quick. */
    void (*run_lanes)(const lane_codes *codes, lane_text text, lane_stretch *stretch);
    size_t (*canvas_bytes)(const jpeg_canvas *canvas);
    /* `blocks` are all those of one of the rows of jpeg_mcus_for(). It returns false for values
     * beyond any picture's, on which libjpeg-turbo's 16-bit SIMD and its C differ. */
    bool (*paint_mcus)(const jpeg_canvas *canvas, const int16_t *blocks, int row);

    /* Each row of `filtered` begins with its filter, which is one of PNG's. */
    void (*unfilter)(const uint8_t *filtered, const image_view *pixels);
} codec_kernels;
