/* Walking through a JPEG's segments. Like libjpeg, it passes over whatever lies between them, and
 * so over the data of scans too. */
#pragma once

#include "lib/base/bytes.h"

enum {
    MARKER_BASELINE = 0xc0,
    MARKER_EXTENDED,
    MARKER_PROGRESSIVE,
    MARKER_HUFFMAN = 0xc4,
    MARKER_ARITHMETIC = 0xcc,
    MARKER_START = 0xd8,
    MARKER_END,
    MARKER_SCAN,
    MARKER_STEPS,
    MARKER_RESTART_INTERVAL = 0xdd,
    MARKER_APP0 = 0xe0,
    MARKER_APP1,
    MARKER_APP2,
    MARKER_APP14 = 0xee,
    MARKER_COMMENT = 0xfe
};

/* The precision, height, width and number of components. */
enum { FRAME_HEADER_BYTES = 6 };

typedef struct {
    int marker;
    const uint8_t *data; /* after the marker, and the length if it has one */
    size_t size;
    size_t skipped;     /* the bytes between it and the one before, but for 0xff */
    const uint8_t *end; /* of the file */
} jpeg_segment;

/* The start marker, which the bytes begin with. */
static inline jpeg_segment jpeg_first_segment(const uint8_t *bytes, size_t size)
{
    return (jpeg_segment){MARKER_START, bytes + (size < 2 ? size : 2), .end = bytes + size};
}

/* Returns false if the bytes end before the next does. Restart markers are not segments. */
bool jpeg_next_segment(jpeg_segment *segment);

/* The same, but false at the first scan's header too, which `segment` then is. */
static inline bool jpeg_next_header(jpeg_segment *segment)
{
    return jpeg_next_segment(segment) && segment->marker != MARKER_SCAN;
}

#define SEGMENT_IS(segment, code, signature) \
    ((segment).marker == (code) && HAS_SIGNATURE((segment).data, (segment).size, 0, signature))

static inline bool jpeg_is_jfif(jpeg_segment segment)
{
    enum { JFIF_BYTES = 14 };
    return SEGMENT_IS(segment, MARKER_APP0, "JFIF\0") && segment.size >= JFIF_BYTES;
}

/* Copies a scan's data without its stuffing, and returns the size. `from` is left at the next
 * marker, or at `end`. */
size_t jpeg_unstuff(uint8_t *to, const uint8_t **from, const uint8_t *end);

/* The other way. `to` has room for twice as many bytes. */
size_t jpeg_stuff(uint8_t *to, const uint8_t *from, size_t size);

/* Just beyond the first end marker after a scan's header, or NULL. Compressed data never holds one.
 */
const uint8_t *jpeg_find_end(const jpeg_segment *scan);
