/* From a scan's bytes to its coefficients, in parallel, after Weissenberger and Schmidt.
 *
 * The scan is cut into pieces, and each is decoded from a guess at its state. A wrong decoder soon
 * falls into step with the right one, so a piece whose predecessor ended in another state is
 * decoded again from there, until all agree. Then the blocks before each piece are counted, and a
 * last decode writes the coefficients. That one also proves the result: the first piece began
 * rightly, and each must end as the next began. So the work before it can be bounded. */
#include "kernels/hip/bytes.h"
#include "kernels/hip/huffman.h"

enum {
    /* A symbol that begins in a piece ends within 31 bits, and each byte may have been doubled. */
    LOOK_AHEAD_BYTES = 8,
    TEXT_WORDS = (PIECE_BYTES + LOOK_AHEAD_BYTES) / 4 + 1,
    NO_MARKER = 255,
    FIRST_RESTART_MARKER = 0xd0,
    RESTART_MARKERS = 8
};
static_assert(PIECE_BYTES + LOOK_AHEAD_BYTES <= JPEG_SCAN_PADDING, "the last piece is read whole");

/* Each thread's piece, and the start of the next, without the stuffing. A marker becomes two bytes:
 * its code, and the place of the next. A piece is a column, so that lanes never share a bank. */
struct span_text {
    uint32_t words[TEXT_WORDS][DECODER_THREADS];
    uint8_t lengths[DECODER_THREADS], first_markers[DECODER_THREADS];
};

DEVICE uint8_t &text_byte(span_text *text, int piece, int at)
{
    return ((uint8_t *)&text->words[at >> 2][piece])[~at & 3];
}

/* A stuffed byte or a marker belongs to the piece that has its second half. Returns false for two
 * 0xff in a row, which libjpeg-turbo does not always pass over cleanly. */
DEVICE bool load_piece(span_text *text, const decoder_job &job, uint32_t number)
{
    int piece = (int)threadIdx.x, length = 0;
    const uint8_t *bytes = in_global(job.data) + (size_t)number * PIECE_BYTES;
    uint8_t *link = &text->first_markers[piece];
    bool escaped = number > 0 && __ldg(bytes - 1) == 0xff, is_plain = true;
    uint2 next = __ldg((const uint2 *)bytes);
#pragma unroll 1
    for (int offset = 0; offset < PIECE_BYTES + LOOK_AHEAD_BYTES; offset += (int)sizeof next) {
        uint32_t words[] = {next.x, next.y};
        next = __ldg((const uint2 *)(bytes + offset) + 1);
        if (offset == PIECE_BYTES)
            text->lengths[piece] = (uint8_t)length;
#pragma unroll
        for (int i = 0; i < (int)sizeof next; i++) {
            uint32_t byte = byte_of(words, i);
            if (escaped && byte != 0) {
                is_plain &= byte != 0xff;
                if (byte != 0xff) {
                    *link = (uint8_t)length;
                    text_byte(text, piece, length++) = (uint8_t)byte;
                    link = &text_byte(text, piece, length++);
                }
            } else {
                text_byte(text, piece, length) = escaped ? 0xff : (uint8_t)byte;
                length += byte != 0xff;
            }
            escaped = byte == 0xff;
        }
    }
    *link = NO_MARKER;
    return is_plain;
}

/* Where all blocks use the same tables, nothing would ever correct a wrong guess at the block, and
 * nothing depends on it. */
DEVICE int cycle_of(const decoder_job &job)
{
    return job.shares_tables ? 1 : job.mcu_blocks;
}

/* Tells `listener` of each symbol and marker that begins in the piece, and returns the state in
 * which the next piece begins. The ones that fill a byte before a marker are never a whole code. */
template <typename Listener>
DEVICE decoder_state decode_piece(span_text *text, const huffman_lookups &lookups,
                                  const decoder_job &job, int piece, decoder_state entry,
                                  Listener *listener)
{
    int at = entry & 31, coefficient = entry >> 5 & 63, block = entry >> 11;
    int end = 8 * text->lengths[piece], marker = 8 * text->first_markers[piece];
    int luma_blocks = job.luma_blocks, cycle = cycle_of(job);
    while (at < end) {
        const uint32_t *word = &text->words[at >> 5][piece];
        uint32_t bits = __funnelshift_l(word[DECODER_THREADS], word[0], at);
        int table = (block < luma_blocks ? HUFFMAN_LUMA_DC : HUFFMAN_CHROMA_DC) + (coefficient > 0);
        uint32_t symbol = look_up(lookups, table, bits);
        at += symbol_bits(symbol);
        if (at > marker) {
            at = marker;
            if (marker >= end)
                break;
            listener->on_marker(text_byte(text, piece, marker / 8), coefficient);
            marker = 8 * text_byte(text, piece, marker / 8 + 1);
            at += 16;
            coefficient = block = 0;
            continue;
        }
        listener->on_symbol(symbol, bits, coefficient);
        coefficient += symbol_advance(symbol);
        if (coefficient >= JPEG_COEFFICIENTS) {
            coefficient = 0;
            block = block + 1 == cycle ? 0 : block + 1;
            listener->on_end_of_block();
        }
    }
    return (decoder_state)((at - end) | coefficient << 5 | block << 11);
}

struct piece_counter {
    int blocks, markers;

    __device__ void on_symbol(uint32_t, uint32_t, int)
    {
    }
    __device__ void on_end_of_block()
    {
        blocks++;
    }
    __device__ void on_marker(int, int)
    {
        markers++;
    }
};

struct span_chain {
    decoder_state entries[DECODER_THREADS + 1];
    uint16_t blocks[DECODER_THREADS];
    uint8_t markers[DECODER_THREADS];
    uint8_t stale[DECODER_THREADS]; /* pieces whose entry has changed, packed into few warps */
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
DECODER_KERNEL void synchronise(decoder_list list, int pass)
{
    __shared__ span_text text;
    __shared__ huffman_lookups lookups;
    __shared__ span_chain chain;
    uint32_t span_number;
    const decoder_job &job = find_job(list, &span_number);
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
        load_piece(&text, job, span_number * SPAN_PIECES + own);
    build_lookups(&lookups, job);
    if (thread == 0)
        chain.entries[end] = pass > 0 ? span->exit[~pass & 1] : 0;
    __syncthreads();

    settle(&chain, &text, lookups, job, pass > 0 ? 1 : end - begin, end);

    record = {};
    if (is_own)
        records[own] =
            record = {chain.entries[thread], chain.blocks[thread], chain.markers[thread]};
    uint32_t blocks, markers;
    sum_before(record.blocks, &blocks);
    sum_before(record.markers, &markers);
    if (thread == 0) {
        span->exit[pass & 1] = chain.entries[end];
        span->blocks = blocks;
        span->markers = markers;
    }
}

/* It also looks for anything that a decoder could complain of, up to the last checked block. */
struct coefficient_writer {
    uint32_t block, first_kept, kept_count, checked_count;
    uint32_t column, first_column, columns, row_blocks; /* in blocks, along a row of MCUs */
    uint32_t markers, interval, next_restart;
    int16_t *dc, *coefficients;
    bool is_kept, is_odd;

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
        interval = job.scan.restart_interval * job.mcu_blocks;
        next_restart = interval ? (markers + 1) * interval : UINT32_MAX;
        dc = in_global(job.dc);

        int row = (int)(block / row_blocks) - mcus.y;
        size_t kept_before =
            row < 0 ? 0
                    : (size_t)row * columns + iclamp((int)(column - first_column), 0, (int)columns);
        coefficients = in_global(job.coefficients) + kept_before * JPEG_COEFFICIENTS;
        is_odd = false;
        enter_block();
    }

    __device__ void enter_block()
    {
        is_kept = block - first_kept < kept_count && column - first_column < columns;
    }

    __device__ void on_symbol(uint32_t symbol, uint32_t bits, int coefficient)
    {
        if (block >= checked_count)
            return;
        int advance = symbol_advance(symbol), place = coefficient + advance - 1;
        bool fits = place < JPEG_COEFFICIENTS;
        is_odd |= (!fits && advance != END_OF_BLOCK) || block >= next_restart;
        if (coefficient == 0 || (is_kept && fits))
            *(coefficient == 0 ? dc + block : coefficients + place) =
                (int16_t)symbol_value(symbol, bits);
    }

    __device__ void on_end_of_block()
    {
        coefficients += is_kept ? JPEG_COEFFICIENTS : 0;
        block++;
        column = column + 1 == row_blocks ? 0 : column + 1;
        enter_block();
    }

    __device__ void on_marker(int code, int coefficient)
    {
        bool is_due = coefficient == 0 && block == next_restart &&
                      code == (int)(FIRST_RESTART_MARKER + markers % RESTART_MARKERS);
        is_odd |= block < checked_count && !is_due;
        markers++;
        next_restart += interval;
    }
};

/* A scan ends with a marker that is never due, so one with too few blocks is refused too. */
DECODER_KERNEL void write_span(decoder_list list)
{
    __shared__ span_text text;
    __shared__ huffman_lookups lookups;
    uint32_t span_number;
    const decoder_job &job = find_job(list, &span_number);
    uint32_t blocks = 0, markers = 0, total;
    for (uint32_t i = threadIdx.x; i < span_number; i += DECODER_THREADS) {
        blocks += job.spans[i].blocks;
        markers += job.spans[i].markers;
    }
    sum_before(blocks, &blocks);
    sum_before(markers, &markers);
    uint32_t checked_count = job.checked_mcus * job.mcu_blocks;
    if (blocks >= checked_count)
        return;

    uint32_t number = span_number * SPAN_PIECES + threadIdx.x;
    bool has_piece = threadIdx.x < SPAN_PIECES && number < job.piece_count;
    piece_record record = has_piece ? job.pieces[number] : piece_record{};
    blocks += sum_before(record.blocks, &total);
    markers += sum_before(record.markers, &total);
    has_piece &= blocks < checked_count;
    bool is_plain = has_piece && load_piece(&text, job, number);
    build_lookups(&lookups, job);
    __syncthreads();
    if (!has_piece)
        return;

    coefficient_writer writer(job, blocks, markers);
    decoder_state exit = decode_piece(&text, lookups, job, (int)threadIdx.x, record.entry, &writer);
    bool is_last = writer.block >= checked_count || number + 1 == job.piece_count;
    if (!is_plain || writer.is_odd || (!is_last && exit != job.pieces[number + 1].entry))
        refuse(job);
}

void synchronise_spans(decoder_list list, uint32_t blocks, hipStream_t stream, int pass)
{
    hipLaunchKernelGGL(synchronise, dim3(blocks), dim3(DECODER_THREADS), 0, stream, list, pass);
}

void write_coefficients(decoder_list list, uint32_t blocks, hipStream_t stream)
{
    hipLaunchKernelGGL(write_span, dim3(blocks), dim3(DECODER_THREADS), 0, stream, list);
}
