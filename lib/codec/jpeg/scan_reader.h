/* The coefficients of a plain JPEG of one scan, a row of MCUs at a time.
 *
 * It decodes symbol by symbol until it stands where one of the lanes' tiles begins, and from there
 * takes that lane's tiles as they are. So the result never depends on a guess. */
#pragma once

#include "kernels/cpu/codecs.h"
#include "lib/base/buffer.h"

typedef struct scan_reader scan_reader;

/* The reader lies in `memory`, after `reserved` bytes that are the caller's. Returns NULL if there
 * is no room, or if the scan is not one that lanes would be quick on. */
scan_reader *scan_open(const codec_kernels *kernels, const jpeg_layout *layout, const uint8_t *file,
                       byte_buffer *memory, size_t reserved);

/* Returns the blocks of the next row, which last until the next call; or NULL if it is damaged. */
const int16_t *scan_read_row(scan_reader *reader);

/* Whether the rows that are left are sound, and end where the data does. */
bool scan_check_rest(scan_reader *reader);
