/* JPEG's Huffman decoding, in place of libjpeg's.
 *
 * A JPEG has no checksum. Its damage shows only as a bad code, a run of zeros that leaves its
 * block, or a scan with too few blocks or too many. libjpeg-turbo passes over most of that without
 * a word, and makes pixels up. This decoder refuses all of it, and gives the same coefficients
 * otherwise. It also crosses the blocks that nobody needs quickly enough to check them every time.
 */
#pragma once

#include "lib/base/buffer.h"
#include "lib/codec/jpeg/blocks.h"
#include "lib/codec/jpeg/trap.h"

/* libjpeg is made of modules that an application may replace, but few systems install the header
 * that declares them. This one has begun so in every release since 1994. */
struct jpeg_entropy_decoder {
    void (*start_pass)(j_decompress_ptr jpeg);
    boolean (*decode_mcu)(j_decompress_ptr jpeg, JBLOCKROW *blocks);
};

typedef struct {
    struct jpeg_progress_mgr monitor; /* libjpeg calls it before it reads any part of a scan */
    huffman_lookup *lookups;          /* two for each component of the scan: DC, then AC */
    uint8_t *data;                    /* the bytes up to the next marker, less their stuffing */
    size_t size;
    bit_reader reader;

    int scan_number;
    scan_band band;
    unsigned dc_sums[MAX_COMPS_IN_SCAN];
    size_t mcu, mcu_count, interval_end;
    unsigned restarts;
    /* The columns of MCUs whose coefficients are wanted. The caller may narrow them. */
    size_t column, first_column, last_column;
} jpeg_entropy;

/* In place of jpeg_start_decompress(), for a file that is all in memory and whose errors go to a
 * jpeg_trap. `memory` is the decoder's until the last scan has been read. */
void entropy_start(j_decompress_ptr jpeg, jpeg_entropy *entropy, byte_buffer *memory);

/* Checks whatever libjpeg has left unread of the scan. */
void entropy_check_rest(j_decompress_ptr jpeg);
