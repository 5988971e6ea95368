/* The JPEG decoder: what its kernels share. decode.hip runs them, in the order of this file's end.
 *
 * Blocks are numbered as the scan has them: MCU by MCU, and in each its luma blocks, Cb and Cr. */
#pragma once

#include "kernels/backend.h"
#include "kernels/hip/job.h"

#define DECODER_KERNEL static __global__ __launch_bounds__(DECODER_THREADS)

enum {
    DECODER_THREADS = 256,
    PIECE_BYTES = 128, /* of the scan, for one thread */
    /* A symbol that begins in a piece ends within 31 bits, and each byte may have been doubled. */
    LOOK_AHEAD_BYTES = 8,
    TEXT_WORDS = (PIECE_BYTES + LOOK_AHEAD_BYTES) / 4 + 2,
    /* A span is the pieces of one block of threads. Its spare threads take a run-up. */
    RUN_UP_PIECES = 16,
    SPAN_PIECES = DECODER_THREADS - RUN_UP_PIECES,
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
    uint32_t words[TEXT_WORDS][DECODER_THREADS];
    uint8_t lengths[DECODER_THREADS], first_markers[DECODER_THREADS];
};

/* In AMD's shared memory, a text would leave each SIMD one wave, and nothing to do while a symbol
 * is looked up. So there it is in global memory. */
constexpr bool TEXT_IS_SHARED = !FOR_AMD;

struct span_record {
    decoder_state exit[2]; /* by the pass's parity, since the next span reads it meanwhile */
    uint32_t blocks, markers;
};

/* The grids, each of which has a run of blocks for every image. */
enum { SPAN_GRID, TRANSFORM_GRID, PAINT_GRID, GRID_COUNT };

struct decoder_job {
    jpeg_scan scan;
    const uint8_t *data;
    image_rect region;
    image_view pixels;

    int luma_blocks, mcu_blocks, mcus_across;
    bool shares_tables;    /* luma has the Huffman tables of chroma */
    image_rect mcus;       /* those that the region needs */
    uint32_t checked_mcus; /* all of them, since damage may show only at the end */
    uint32_t piece_count;

    uint32_t *refused;
    piece_record *pieces;
    span_record *spans;
    int16_t *dc;           /* of every checked block: differences, and then their running sums */
    int16_t *coefficients; /* of the blocks of `mcus`, in zigzag order; zeroed beforehand */
    uint8_t *planes;       /* the samples of `mcus` */
    span_text *texts;      /* of each span, unless TEXT_IS_SHARED */
};

struct decoder_list {
    const decoder_job *jobs;
    const uint32_t *first_blocks; /* of each job, in the grid that is running */
    int count;
};

/* This block's job, and its number among that job's blocks. */
DEVICE const decoder_job &find_job(decoder_list list, uint32_t *number)
{
    const uint32_t *first_blocks = in_constant(list.first_blocks);
    int index = 0;
    for (int count = list.count; count > 1; count -= count / 2)
        index += first_blocks[index + count / 2] <= blockIdx.x ? count / 2 : 0;
    *number = blockIdx.x - first_blocks[index];
    return *constant_record(list.jobs + index);
}

DEVICE void refuse(const decoder_job &job)
{
    atomicOr(job.refused, 1u);
}

/* The sum of `value` over the threads before this one. All of the block's threads call it. */
DEVICE uint32_t sum_before(uint32_t value, uint32_t *total)
{
    constexpr int GROUP = 32, GROUPS = DECODER_THREADS / GROUP;
    __shared__ uint32_t group_sums[GROUPS];
    int lane = (int)threadIdx.x % GROUP, group = (int)threadIdx.x / GROUP;
    uint32_t sum = value;
    for (int distance = 1; distance < GROUP; distance *= 2) {
        uint32_t earlier = __shfl_up(sum, distance, GROUP);
        sum += lane >= distance ? earlier : 0;
    }
    if (lane == GROUP - 1)
        group_sums[group] = sum;
    __syncthreads();
    *total = 0;
    for (int i = 0; i < GROUPS; i++) {
        sum += i < group ? group_sums[i] : 0;
        *total += group_sums[i];
    }
    __syncthreads();
    return sum - value;
}

/* decode_entropy.hip, on SPAN_GRID */
void synchronise_spans(decoder_list list, uint32_t blocks, hipStream_t stream, int pass);
void write_coefficients(decoder_list list, uint32_t blocks, hipStream_t stream);

/* decode_pixels.hip: with a block to a job, on TRANSFORM_GRID, and on PAINT_GRID */
void sum_dc(decoder_list list, hipStream_t stream);
void transform_blocks(decoder_list list, uint32_t blocks, hipStream_t stream);
void paint_pixels(decoder_list list, uint32_t blocks, hipStream_t stream);
