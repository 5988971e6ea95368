/* The JPEG decoder: what its kernels share. decode.hip runs them, in the order of this file's end.
 *
 * Blocks are numbered as the scan has them: MCU by MCU, and in each its luma blocks, Cb and Cr. */
#pragma once

#include "kernels/hip/codec.h"
#include "kernels/hip/codes.h"

enum {
    PIECE_BYTES = 128, /* of the scan, for one thread */
    /* A symbol that begins in a piece ends within 31 bits, and each byte may have been doubled. */
    LOOK_AHEAD_BYTES = 8,
    TEXT_WORDS = (PIECE_BYTES + LOOK_AHEAD_BYTES) / 4 + 2,
    /* A span is the pieces of one block of threads. Its spare threads take a run-up. */
    RUN_UP_PIECES = 16,
    SPAN_PIECES = CODEC_THREADS - RUN_UP_PIECES,
    SYNCHRONISING_PASSES = 3,
    PAINTED_ROWS = 32,
    PAINTED_COLUMNS = 256
};

/* Where a decoder stands between two symbols: how many bits into a piece, at which coefficient, and
 * at which block of an MCU. Two decoders that ever agree on this agree from then on. */
typedef uint16_t decoder_state;

struct alignas(8) piece_record {
    decoder_state entry;
    uint16_t blocks, markers; /* that end in it */
};

/* Each thread's piece, and the start of the next, without the stuffing. A marker becomes two bytes:
 * its code, and the place of the next. A piece is a column, so that lanes never share a bank. */
struct span_text {
    uint32_t words[TEXT_WORDS][CODEC_THREADS];
    uint8_t lengths[CODEC_THREADS], first_markers[CODEC_THREADS];
};

/* In AMD's shared memory, a text would leave each SIMD one wave, and nothing to do while a symbol
 * is looked up. So there it is in global memory. */
constexpr bool TEXT_IS_SHARED = !FOR_AMD;

struct span_record {
    decoder_state exit[2]; /* by the pass's parity, since the next span reads it meanwhile */
    uint32_t blocks, markers;
};

enum { SPAN_GRID, PROGRESSION_GRID, TRANSFORM_GRID, PAINT_GRID, GRID_COUNT };

struct decoder_job {
    jpeg_frame frame;
    const jpeg_scan *scans;
    const huffman_table *tables;
    int scan_count;
    const uint8_t *file, *data; /* of the first scan */
    image_rect region;
    image_view pixels;

    int luma_blocks, mcu_blocks, mcus_across;
    int cycle, restart_interval; /* see jpeg_table_cycle(). Both are 0 if it is progressive */
    image_rect mcus;             /* those that the region needs */
    uint32_t checked_mcus;       /* all of them, since damage may show only at the end */
    uint32_t piece_count;

    uint32_t *refused;
    piece_record *pieces;
    span_record *spans;
    int16_t
        *dc; /* of every checked block: its DC; or of one scan, differences and then their sums */
    int16_t *coefficients; /* of the blocks of `mcus`, in zigzag order; zeroed beforehand */
    uint8_t *planes;       /* the samples of `mcus` */
    span_text *texts;      /* of each span, unless TEXT_IS_SHARED */
};

/* nvcc 13.0 makes broken code of in_global() for a huffman_table, here and in serial_bits.h. */
DEVICE const huffman_table *tables_of(const decoder_job &job)
{
    return AS_GLOBAL(job.tables);
}

typedef codec_list<decoder_job> decoder_list;

DEVICE void refuse(const decoder_job &job)
{
    atomicOr(job.refused, 1u);
}

/* decode_entropy.hip, on SPAN_GRID */
void synchronise_spans(decoder_list list, uint32_t blocks, hipStream_t stream, int pass);
void write_coefficients(decoder_list list, uint32_t blocks, hipStream_t stream);

/* decode_progressive.hip, on PROGRESSION_GRID */
void read_progressions(decoder_list list, uint32_t blocks, hipStream_t stream);

/* decode_pixels.hip: with a block to a job, on TRANSFORM_GRID, and on PAINT_GRID */
void sum_dc(decoder_list list, hipStream_t stream);
void transform_blocks(decoder_list list, uint32_t blocks, hipStream_t stream);
void paint_pixels(decoder_list list, uint32_t blocks, hipStream_t stream);
