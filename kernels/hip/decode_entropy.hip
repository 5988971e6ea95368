/* From a scan's bytes to its coefficients, in parallel, after Weissenberger and Schmidt.
 *
 * The scan is cut into pieces, and each is decoded from a guess at its state. A wrong decoder soon
 * falls into step with the right one, so a piece whose predecessor ended in another state is
 * decoded again from there, until all agree. Then the blocks before each piece are counted, and a
 * last decode writes the coefficients. That one also proves the result: the first piece began
 * rightly, and each must end as the next began. So the work before it can be bounded. */
#include "kernels/hip/piece.h"

struct piece_counter {
    int blocks, markers;

    __device__ bool wants_symbols() const
    {
        return true;
    }
    __device__ void on_symbol(uint32_t, uint32_t, int)
    {
    }
    __device__ void pass_block_if(bool has_ended)
    {
        blocks += has_ended;
    }
    __device__ void on_pause(int)
    {
    }
    __device__ void on_marker(int, int)
    {
        markers++;
    }
};

struct span_chain {
    decoder_state entries[CODEC_THREADS + 1];
    uint16_t blocks[CODEC_THREADS];
    uint8_t markers[CODEC_THREADS];
    uint8_t stale[CODEC_THREADS]; /* pieces whose entry has changed, packed into few warps */
    uint32_t stale_counts[2];
};

/* Decodes the first `count` stale pieces, and then those that this makes stale. The first of them
 * is right after each round, so there are at most as many rounds as pieces. */
DEVICE void settle(span_chain *chain, span_text *text, const huffman_lookups &lookups,
                   const decoder_job &job, uint32_t count, int end)
{
    for (int round = 0; count > 0; round ^= 1) {
        int piece = threadIdx.x < count ? chain->stale[threadIdx.x] : -1;
        decoder_state exit = 0;
        if (piece >= 0) {
            piece_counter counter = {};
            exit = decode_piece(text, lookups, job, piece, chain->entries[piece], &counter);
            chain->blocks[piece] = (uint16_t)counter.blocks;
            chain->markers[piece] = (uint8_t)counter.markers;
        }
        if (threadIdx.x == 0)
            chain->stale_counts[round] = 0;
        __syncthreads();
        if (piece >= 0 && chain->entries[piece + 1] != exit) {
            chain->entries[piece + 1] = exit;
            if (piece + 1 < end)
                chain->stale[atomicAdd(&chain->stale_counts[round], 1u)] = (uint8_t)(piece + 1);
        }
        __syncthreads();
        count = chain->stale_counts[round];
    }
}

/* The first pass begins each span with a run-up through the last pieces of the one before, which
 * nearly always finds its true state. The others mend the spans where it did not. */
CODEC_KERNEL void synchronise(decoder_list list, int pass)
{
    __shared__ huffman_lookups lookups;
    __shared__ span_chain chain;
    uint32_t span_number;
    const decoder_job &job = find_job(list, &span_number);
    span_text *text = text_of(job, span_number);
    span_record *span = in_global(job.spans) + span_number;
    piece_record *records = in_global(job.pieces) + span_number * SPAN_PIECES;
    int thread = (int)threadIdx.x, own = thread - RUN_UP_PIECES;

    decoder_state entry = pass > 0 && span_number > 0 ? span[-1].exit[~pass & 1] : 0;
    if (pass > 0 && entry == records[0].entry) {
        if (thread == 0)
            span->exit[pass & 1] = span->exit[~pass & 1];
        return;
    }

    int begin = pass == 0 && span_number > 0 ? 0 : RUN_UP_PIECES;
    int end = RUN_UP_PIECES + imin(SPAN_PIECES, (int)(job.piece_count - span_number * SPAN_PIECES));
    bool is_own = own >= 0 && thread < end;
    piece_record record = pass > 0 && is_own ? records[own] : piece_record{};
    chain.entries[thread] = thread == begin ? entry : record.entry;
    chain.blocks[thread] = record.blocks;
    chain.markers[thread] = (uint8_t)record.markers;
    chain.stale[thread] = (uint8_t)(begin + thread);
    if (thread >= begin && thread < end)
        load_piece(text, job, span_number * SPAN_PIECES + own);
    build_lookups(&lookups, job);
    if (thread == 0)
        chain.entries[end] = pass > 0 ? span->exit[~pass & 1] : 0;
    __syncthreads();

    settle(&chain, text, lookups, job, pass > 0 ? 1 : end - begin, end);

    record = {};
    if (is_own)
        records[own] =
            record = {chain.entries[thread], chain.blocks[thread], chain.markers[thread]};
    uint32_t blocks, markers;
    sum_before<CODEC_THREADS>(record.blocks, &blocks);
    sum_before<CODEC_THREADS>(record.markers, &markers);
    if (thread == 0) {
        span->exit[pass & 1] = chain.entries[end];
        span->blocks = blocks;
        span->markers = markers;
    }
}

/* It also looks for anything that the CPU's decoder could refuse. */
struct coefficient_writer {
    uint32_t block, first_kept, kept_count, checked_count;
    uint32_t column, first_column, columns, row_blocks; /* in blocks, along a row of MCUs */
    uint32_t markers, interval, next_restart;
    int16_t *dc, *coefficients;
    uint32_t kept, oddities; /* so far */
    bool is_past_the_end;

    __device__ coefficient_writer(const decoder_job &job, uint32_t first_block,
                                  uint32_t markers_before)
    {
        const image_rect &mcus = job.mcus;
        block = first_block;
        row_blocks = job.mcus_across * job.mcu_blocks;
        first_kept = mcus.y * row_blocks;
        kept_count = mcus.height * row_blocks;
        checked_count = job.checked_mcus * job.mcu_blocks;
        column = block % row_blocks;
        first_column = mcus.x * job.mcu_blocks;
        columns = mcus.width * job.mcu_blocks;
        markers = markers_before;
        interval = job.restart_interval * job.mcu_blocks;
        next_restart = interval ? (markers + 1) * interval : UINT32_MAX;
        dc = in_global(job.dc);

        int row = (int)(block / row_blocks) - mcus.y;
        kept = row < 0 ? 0 : row * columns + iclamp((int)(column - first_column), 0, (int)columns);
        coefficients = in_global(job.coefficients);
        oddities = 0;
        is_past_the_end = false;
    }

    __device__ bool is_kept() const
    {
        return block - first_kept < kept_count && column - first_column < columns;
    }

    __device__ bool wants_symbols() const
    {
        return block < checked_count && block < next_restart;
    }

    __device__ void on_symbol(uint32_t symbol, uint32_t bits, int coefficient)
    {
        int advance = symbol_advance(symbol), place = coefficient + advance - 1;
        bool fits = place < JPEG_COEFFICIENTS;
        oddities += !fits && advance != END_OF_BLOCK;
        int16_t value = (int16_t)symbol_value(symbol, bits);
        if (coefficient == 0)
            dc[block] = value;
        if (coefficient > 0 && fits && is_kept())
            coefficients[(size_t)kept * JPEG_COEFFICIENTS + place] = value;
    }

    __device__ void pass_block_if(bool has_ended)
    {
        kept += has_ended && is_kept();
        block += has_ended;
        column += has_ended;
        column = column == row_blocks ? 0 : column;
    }

    /* The last block before a marker ends in the last byte before it. */
    __device__ void on_pause(int bits_to_marker)
    {
        oddities += !wants_symbols() && !is_past_the_end && bits_to_marker >= 8;
    }

    __device__ void on_marker(int code, int coefficient)
    {
        bool is_due = coefficient == 0 && block == next_restart &&
                      code == (int)(JPEG_FIRST_RESTART + markers % JPEG_RESTART_MARKERS);
        oddities += block < checked_count && !is_due;
        is_past_the_end = block >= checked_count;
        markers++;
        next_restart += interval;
    }
};

/* Until the last checked block, each piece must lead on to another. */
CODEC_KERNEL void write_span(decoder_list list)
{
    __shared__ huffman_lookups lookups;
    uint32_t span_number;
    const decoder_job &job = find_job(list, &span_number);
    span_text *text = text_of(job, span_number);
    uint32_t blocks = 0, markers = 0, total;
    for (uint32_t i = threadIdx.x; i < span_number; i += CODEC_THREADS) {
        blocks += job.spans[i].blocks;
        markers += job.spans[i].markers;
    }
    sum_before<CODEC_THREADS>(blocks, &blocks);
    sum_before<CODEC_THREADS>(markers, &markers);
    uint32_t checked_count = job.checked_mcus * job.mcu_blocks;
    if (blocks >= checked_count)
        return;

    uint32_t number = span_number * SPAN_PIECES + threadIdx.x;
    bool has_piece = threadIdx.x < SPAN_PIECES && number < job.piece_count;
    piece_record record = has_piece ? job.pieces[number] : piece_record{};
    blocks += sum_before<CODEC_THREADS>(record.blocks, &total);
    markers += sum_before<CODEC_THREADS>(record.markers, &total);
    has_piece &= blocks < checked_count;
    bool is_plain = has_piece && load_piece(text, job, number);
    build_lookups(&lookups, job);
    __syncthreads();
    if (!has_piece)
        return;

    coefficient_writer writer(job, blocks, markers);
    decoder_state exit = decode_piece(text, lookups, job, (int)threadIdx.x, record.entry, &writer);
    bool leads_on = number + 1 < job.piece_count && exit == job.pieces[number + 1].entry;
    if (!is_plain || writer.oddities > 0 || (writer.block < checked_count && !leads_on))
        refuse(job);
}

void synchronise_spans(decoder_list list, uint32_t blocks, hipStream_t stream, int pass)
{
    hipLaunchKernelGGL(synchronise, dim3(blocks), dim3(CODEC_THREADS), 0, stream, list, pass);
}

void write_coefficients(decoder_list list, uint32_t blocks, hipStream_t stream)
{
    hipLaunchKernelGGL(write_span, dim3(blocks), dim3(CODEC_THREADS), 0, stream, list);
}
