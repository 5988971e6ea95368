/* One thread's way through a whole scan of a progressive JPEG. No other lane of its wave is awake,
 * so a branch costs it little. After a fault it goes on safely, with values of no use. */
#pragma once

#include "kernels/hip/decode.h"

enum { SERIAL_BRIEF_BITS = 9, MOST_TAKEN_BITS = 31 };

struct serial_codes {
    uint16_t brief[1 << SERIAL_BRIEF_BITS]; /* a symbol above its length; 0 for a longer code */
    code_lengths lengths;
    const huffman_table *table;
};

/* These two are called by a crew of threads, with a barrier after each. */
DEVICE void count_serial_codes(serial_codes *codes, const huffman_table *table, int member)
{
    if (member > 0)
        return;
    codes->table = table;
    count_codes(&codes->lengths, *table);
}

DEVICE void fill_serial_codes(serial_codes *codes, int member, int crew_size)
{
    for (int entry = member; entry < 1 << SERIAL_BRIEF_BITS; entry += crew_size) {
        huffman_code code = find_code(codes->lengths, *AS_GLOBAL(codes->table),
                                      entry << (HUFFMAN_LONGEST - SERIAL_BRIEF_BITS));
        codes->brief[entry] =
            (uint16_t)(code.length <= SERIAL_BRIEF_BITS ? code.symbol << 8 | code.length : 0);
    }
}

struct serial_reader {
    const uint8_t *at;
    uint32_t words[2]; /* that hold the next four bytes, and are read long before they are needed */
    uint64_t bits;     /* from the top */
    int count, missing; /* of those; the last may be zeros that stand for bits beyond a marker */
    int interval, units_left, restarts;
    bool is_faulty;

    __device__ serial_reader(const decoder_job &job, const jpeg_scan &scan)
    {
        interval = scan.restart_interval ? scan.restart_interval : INT32_MAX;
        restarts = 0;
        is_faulty = false;
        begin_interval(in_global(job.file) + scan.offset);
    }

    __device__ void read_ahead()
    {
        const uint32_t *aligned = (const uint32_t *)(at - (uintptr_t)at % 4);
        words[0] = aligned[0];
        words[1] = aligned[1];
    }

    __device__ void begin_interval(const uint8_t *from)
    {
        at = from;
        bits = count = missing = 0;
        units_left = interval;
        read_ahead();
    }

    __device__ void refill_by_bytes()
    {
#pragma unroll 1
        for (; count <= 32; count += 8) {
            uint32_t byte = *at;
            if (byte == 0xff && at[1] != 0) {
                missing = imin(missing + 8, 128);
                continue;
            }
            at += byte == 0xff ? 2 : 1;
            bits |= (uint64_t)byte << (56 - count);
        }
    }

    /* Leaves 32 bits or more. */
    __device__ void refill()
    {
        if (count >= 32)
            return;
        uint32_t next = __funnelshift_r(words[0], words[1], 8 * (uint32_t)(uintptr_t)at);
        if ((~next - 0x01010101) & next & 0x80808080) { /* a byte is 0xff */
            refill_by_bytes();
        } else {
            bits |= (uint64_t)__byte_perm(next, 0, 0x0123) << (32 - count);
            count += 32;
            at += 4;
        }
        read_ahead();
    }

    /* Of bits that are there already. */
    __device__ uint32_t take(int wanted)
    {
        uint32_t taken = (uint32_t)(bits >> 33) >> (MOST_TAKEN_BITS - wanted);
        bits <<= wanted;
        count -= wanted;
        return taken;
    }

    /* Its value can be taken with no refill. */
    __device__ int take_symbol(const serial_codes &codes)
    {
        refill();
        uint32_t entry = codes.brief[bits >> (64 - SERIAL_BRIEF_BITS)];
        huffman_code code = {(int)(entry & 255), (int)(entry >> 8)};
        if (entry == 0) {
            code = find_code(codes.lengths, *AS_GLOBAL(codes.table), (uint32_t)(bits >> 48));
            is_faulty |= code.length > HUFFMAN_LONGEST;
        }
        take(code.length);
        return code.symbol;
    }

    __device__ int take_value(int value_bits)
    {
        return signed_value(take(value_bits), value_bits);
    }

    /* The marker that the data ends at, or 0 if it has not ended in its last byte. */
    __device__ int ending_marker()
    {
        refill();
        return count >= missing && count - missing < 8 ? at[1] : 0;
    }

    /* Before each MCU, or block of a scan of one component. Returns whether there is a restart. */
    __device__ bool begin_unit()
    {
        bool restarts_here = units_left == 0;
        if (restarts_here) {
            bool is_due = ending_marker() == JPEG_FIRST_RESTART + restarts++ % JPEG_RESTART_MARKERS;
            is_faulty |= !is_due;
            begin_interval(is_due ? at + 2 : at);
        }
        units_left--;
        return restarts_here;
    }

    /* libjpeg would go on looking for a header after a restart marker, or after more 0xff. */
    __device__ bool ends_soundly()
    {
        int marker = ending_marker();
        return !is_faulty && marker != 0 && marker != 0xff &&
               marker / JPEG_RESTART_MARKERS != JPEG_FIRST_RESTART / JPEG_RESTART_MARKERS;
    }
};
