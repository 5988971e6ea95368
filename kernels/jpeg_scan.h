/* What a baseline JPEG's headers say about its one scan: all that a GPU needs to decode it. */
#pragma once

#include "kernels/jpeg.h"

enum {
    HUFFMAN_LONGEST = 16,
    HUFFMAN_SYMBOLS = 256,
    JPEG_SCAN_ALIGNMENT = 16, /* of a scan's first byte in a GPU's memory */
    JPEG_SCAN_PADDING = 256   /* zeros that follow it there */
};

/* Cb and Cr share their Huffman tables. */
enum { HUFFMAN_LUMA_DC, HUFFMAN_LUMA_AC, HUFFMAN_CHROMA_DC, HUFFMAN_CHROMA_AC, HUFFMAN_TABLES };

/* As the file has it, so it may be nonsense. */
typedef struct {
    uint8_t counts[HUFFMAN_LONGEST]; /* of the codes of 1 bit, 2 bits... */
    uint8_t symbols[HUFFMAN_SYMBOLS];
} huffman_table;

typedef struct {
    uint32_t offset, bytes; /* in the file, up to and including an end marker */
    int width, height;
    int components;       /* grey, or Y, Cb and Cr */
    int across, down;     /* the luma blocks of an MCU, 1 or 2 each way; chroma has one each */
    int restart_interval; /* in MCUs; 0 for none */
    huffman_table huffman[HUFFMAN_TABLES];
    uint16_t steps[3][JPEG_COEFFICIENTS]; /* each component's quantisation, row by row */
} jpeg_scan;
