/* The JPEG encoder: what its kernels share. encode.hip runs them, in the order of this file's end.
 *
 * Blocks are numbered as the scan has them: MCU by MCU, and in each its luma blocks, Cb and Cr. */
#pragma once

#include "kernels/hip/codec.h"

enum { TRANSFORMED_BLOCKS = CODEC_THREADS / JPEG_BLOCK }; /* by one block of threads */
enum { QUANTIZE_GRID, CODE_GRID, ENCODER_GRIDS };

/* Of luma and of chroma. */
struct encoder_tables {
    struct {
        int32_t step, reciprocal, place; /* the last in zigzag order */
    } quantizers[2][JPEG_COEFFICIENTS];
    uint32_t codes[HUFFMAN_TABLES][HUFFMAN_SYMBOLS]; /* a code above its length */
};

struct encoder_job {
    image_view pixels;
    int luma_blocks, mcu_blocks, mcus_across, block_count;

    const encoder_tables *tables;
    int16_t *coefficients;        /* in zigzag order */
    uint32_t *bits;               /* that each block takes; and then, that come before it */
    uint32_t *words, *word_count; /* of all the batch's scans */
    gpu_scan *scan;
};

typedef codec_list<encoder_job> encoder_list;

/* encode_blocks.hip: on QUANTIZE_GRID, on CODE_GRID, with a block to a job, and on CODE_GRID */
void quantize_blocks(encoder_list list, uint32_t blocks, hipStream_t stream);
void measure_codes(encoder_list list, uint32_t blocks, hipStream_t stream);
void place_codes(encoder_list list, hipStream_t stream);
void write_codes(encoder_list list, uint32_t blocks, hipStream_t stream);
