/* What the markers of a plain JPEG say: all that our own decoders need, on either device.
 *
 * A plain JPEG has Huffman codes, and 8-bit grey or YCbCr with chroma at full or half size. It has
 * one scan, or is progressive and gives every bit of every coefficient once. */
#pragma once

#include "kernels/image.h"
#include "kernels/jpeg.h"

enum {
    HUFFMAN_LONGEST = 16,
    HUFFMAN_SYMBOLS = 256,
    HUFFMAN_LONGEST_RUN = 15, /* of zeros */
    JPEG_FIRST_RESTART = 0xd0,
    JPEG_RESTART_MARKERS = 8,
    JPEG_MOST_SCANS = 20,
    JPEG_MOST_BANDS = 8,      /* scans of one component, other than those of its DC */
    JPEG_SCAN_ALIGNMENT = 16, /* of the first scan's first byte in a GPU's memory */
    JPEG_SCAN_PADDING = 256   /* zeros that follow the file there */
};

/* Those of a file of one scan, in which Cb and Cr share theirs. */
enum { HUFFMAN_LUMA_DC, HUFFMAN_LUMA_AC, HUFFMAN_CHROMA_DC, HUFFMAN_CHROMA_AC, HUFFMAN_TABLES };

/* Its codes fit their lengths, and none is all ones. */
typedef struct {
    uint8_t counts[HUFFMAN_LONGEST];  /* of the codes of 1 bit, 2 bits... */
    uint8_t symbols[HUFFMAN_SYMBOLS]; /* a run of zeros, and below it the bits of the next value */
} huffman_table;

typedef struct {
    int width, height;
    int components;   /* grey, or Y, Cb and Cr */
    int across, down; /* the luma blocks of an MCU, 1 or 2 each way; chroma has one each */
    uint16_t steps[JPEG_COMPONENTS][JPEG_COEFFICIENTS]; /* of quantisation, in zigzag order */
} jpeg_frame;

typedef struct {
    uint32_t offset;           /* of its data in the file */
    uint16_t restart_interval; /* in MCUs; 0 for none */
    uint8_t first_table;       /* if progressive, it has one for each component, or needs none */
    uint8_t components;        /* a bit for each */
    uint8_t first, last;       /* coefficients, in zigzag order */
    uint8_t low_bit;
    bool refines; /* it adds only that bit, to what earlier scans gave */
} jpeg_scan;

typedef struct {
    jpeg_frame frame;
    uint32_t length; /* of the file, up to and including its end marker */
    int scan_count, table_count;
    jpeg_scan scans[JPEG_MOST_SCANS];
    huffman_table tables[JPEG_MOST_SCANS + JPEG_COMPONENTS]; /* a copy may end with the last used */
} jpeg_layout;

INLINE size_t jpeg_layout_bytes(const jpeg_layout *layout)
{
    return offsetof(jpeg_layout, tables) + (size_t)layout->table_count * sizeof(huffman_table);
}

INLINE bool jpeg_is_progressive(const jpeg_layout *layout)
{
    return layout->scan_count > 1;
}

/* An MCU has its luma blocks, row by row, and then Cb and Cr. */
INLINE int jpeg_luma_blocks(const jpeg_frame *frame)
{
    return frame->across * frame->down;
}

INLINE int jpeg_mcu_blocks(const jpeg_frame *frame)
{
    return jpeg_luma_blocks(frame) + frame->components - 1;
}

INLINE int jpeg_mcus_across(const jpeg_frame *frame)
{
    return ceil_div(frame->width, frame->across * JPEG_BLOCK);
}

INLINE int jpeg_mcus_down(const jpeg_frame *frame)
{
    return ceil_div(frame->height, frame->down * JPEG_BLOCK);
}

/* The MCUs that hold a region, with the rows of chroma that its first and last rows lean on. */
INLINE image_rect jpeg_mcus_for(const jpeg_frame *frame, image_rect region)
{
    int width = frame->across * JPEG_BLOCK, height = frame->down * JPEG_BLOCK;
    int left = region.x / width, top = imax(region.y - (frame->down - 1), 0) / height;
    int bottom = imin(region.y + region.height + frame->down - 1, frame->height);
    image_rect mcus = {left, top, ceil_div(region.x + region.width, width) - left,
                       ceil_div(bottom, height) - top};
    return mcus;
}

/* The number of blocks after which a file of one scan uses the same tables again. Where all blocks
 * use the same, nothing would correct a wrong guess at the block, and nothing depends on it. */
static inline int jpeg_table_cycle(const jpeg_layout *layout)
{
    const huffman_table *tables = layout->tables;
    return memcmp(tables + HUFFMAN_LUMA_DC, tables + HUFFMAN_CHROMA_DC, 2 * sizeof *tables) == 0
               ? 1
               : jpeg_mcu_blocks(&layout->frame);
}

/* The tables that a JPEG is written with. It has one scan, and any chroma is halved both ways. */
typedef struct {
    uint8_t steps[2][JPEG_COEFFICIENTS]; /* of luma and chroma, row by row */
    huffman_table tables[HUFFMAN_TABLES];
} jpeg_coding;

/* A code has up to 16 bits, and a value 10, or 11 after the shorter code of a DC. */
enum { JPEG_LONGEST_BLOCK_BYTES = JPEG_COEFFICIENTS * 26 / 8 };

INLINE size_t jpeg_written_blocks(image_shape shape)
{
    int side = shape.channels == 1 ? 1 : 2;
    return (size_t)ceil_div(shape.width, side * JPEG_BLOCK) *
           ceil_div(shape.height, side * JPEG_BLOCK) * (side * side + shape.channels - 1);
}

/* By a GPU, which counts a scan's bits in 32. */
INLINE bool jpeg_can_be_written(image_shape shape)
{
    return shape.type == TYPE_U8 && !shape.planar && (shape.channels == 1 || shape.channels == 3) &&
           jpeg_written_blocks(shape) < UINT32_MAX / (8 * JPEG_LONGEST_BLOCK_BYTES);
}
