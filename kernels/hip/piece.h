/* One thread's piece of a JPEG scan: taking out its stuffing, and walking through its symbols. */
#pragma once

#include "kernels/hip/bytes.h"
#include "kernels/hip/huffman.h"

enum { NO_STATE = 0xffff, NO_MARKER = 255 };
static_assert(PIECE_BYTES + LOOK_AHEAD_BYTES <= JPEG_SCAN_PADDING, "the last piece is read whole");

DEVICE span_text *text_of(const decoder_job &job, uint32_t span_number)
{
    if (!TEXT_IS_SHARED)
        return job.texts + span_number;
    __shared__ span_text text;
    return &text;
}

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

/* A place in a piece. The words there are in registers and the next is read early, since each
 * symbol waits for the one before. */
struct bit_reader {
    const uint32_t *column;
    int at;
    uint32_t high, low, next;

    __device__ uint32_t word(int ahead) const
    {
        return column[((at >> 5) + ahead) * CODEC_THREADS];
    }
    __device__ void seek(int place)
    {
        at = place;
        high = word(0), low = word(1), next = word(2);
    }
    __device__ void skip(int bits)
    {
        bool crosses = (at & 31) + bits >= 32;
        at += bits;
        high = crosses ? low : high;
        low = crosses ? next : low;
        if (TEXT_IS_SHARED || crosses)
            next = word(2);
    }
    __device__ uint32_t peek() const
    {
        return __funnelshift_l(low, high, at);
    }
};

/* && would become a branch. */
DEVICE bool all_of(bool a, bool b, bool c)
{
    return a & b & c;
}

/* Tells `listener` of each symbol and marker that begins in the piece, and returns the state in
 * which the next piece begins. The ones that fill a byte before a marker are never a whole code.
 * The inner loop has no branch, because a batch waits for its longest chain of pieces. */
template <typename Listener>
DEVICE decoder_state decode_piece(span_text *text, const huffman_lookups &lookups,
                                  const decoder_job &job, int piece, decoder_state entry,
                                  Listener *listener)
{
    int coefficient = entry >> 5 & 63, block = entry >> 11;
    int end = 8 * text->lengths[piece], marker = 8 * text->first_markers[piece];
    int luma_blocks = job.luma_blocks, cycle = job.cycle;
    bit_reader reader;
    reader.column = &text->words[0][piece];
    auto dc_table = [&](int of) { return of < luma_blocks ? HUFFMAN_LUMA_DC : HUFFMAN_CHROMA_DC; };
    for (reader.seek(entry & 31);;) {
        uint32_t symbol = look_up(lookups, dc_table(block) + (coefficient > 0), reader.peek());
        auto fits = [&] { return reader.at + symbol_bits(symbol) <= marker; };
        while (all_of(reader.at < end, fits(), listener->wants_symbols())) {
            listener->on_symbol(symbol, reader.peek(), coefficient);
            reader.skip(symbol_bits(symbol));
            coefficient += symbol_advance(symbol);
            bool ends_block = coefficient >= JPEG_COEFFICIENTS;
            coefficient = ends_block ? 0 : coefficient;
            int following = block + 1 == cycle ? 0 : block + 1;
            int next_table = dc_table(following), own_table = dc_table(block) + 1;
            symbol = look_up(lookups, ends_block ? next_table : own_table, reader.peek());
            block = ends_block ? following : block;
            listener->pass_block_if(ends_block);
        }
        listener->on_pause(marker - reader.at);
        if (reader.at < end && fits())
            return NO_STATE;
        if (reader.at >= end || marker >= end) {
            int at = reader.at >= end ? reader.at : marker;
            return (decoder_state)((at - end) | coefficient << 5 | block << 11);
        }
        listener->on_marker(text_byte(text, piece, marker / 8), coefficient);
        reader.seek(marker + 16);
        marker = 8 * text_byte(text, piece, marker / 8 + 1);
        coefficient = block = 0;
    }
}
