#include "lib/source/frames.h"

#include <ctype.h>

#include "lib/codec/codec.h"
#include "lib/codec/exif.h"
#include "lib/codec/jpeg/markers.h"

#define MOST_FRAME_BYTES ((size_t)2 << 30)

enum { PNG_CHUNK_OVERHEAD = 12 };

/* Each function that takes one returns the frame's length, or 0 if that cannot be found. */
typedef struct {
    byte_stream *stream;
    roccv_error *error;
    bool has_failed;
} frame_reader;

static bool await_within_limit(byte_stream *stream, size_t size, roccv_error *error)
{
    return stream_await(stream, size > MOST_FRAME_BYTES ? MOST_FRAME_BYTES + 1 : size, error) &&
           (stream_size(stream) <= MOST_FRAME_BYTES ||
            FAIL(error, ROCCV_BAD_INPUT, "an image in a stream may have at most 2 GiB"));
}

static bool has(frame_reader *reader, size_t size)
{
    if (size > stream_size(reader->stream) && !reader->has_failed)
        reader->has_failed = !await_within_limit(reader->stream, size, reader->error);
    return size <= stream_size(reader->stream) && !reader->has_failed;
}

/* -1 past the end. */
static int byte_at(frame_reader *reader, size_t at)
{
    return has(reader, at + 1) ? stream_bytes(reader->stream)[at] : -1;
}

static size_t png_length(frame_reader *reader)
{
    for (size_t at = 8; has(reader, at + PNG_CHUNK_OVERHEAD);) {
        const uint8_t *chunk = stream_bytes(reader->stream) + at;
        at += PNG_CHUNK_OVERHEAD + load_be32(chunk);
        if (memcmp(chunk + 4, "IEND", 4) == 0)
            return has(reader, at) ? at : 0;
    }
    return 0;
}

/* A phone's gain maps and previews follow the picture, as JPEGs that its index lists. */
static size_t with_listed_pictures(frame_reader *reader, size_t index, size_t size, size_t length)
{
    listed_picture picture;
    for (uint32_t i = 1;
         exif_listed_picture(stream_bytes(reader->stream) + index, size, i, &picture); i++) {
        size_t start = index + picture.offset, end = start + picture.size;
        if (start >= length && has(reader, end) && byte_at(reader, start) == 0xff &&
            byte_at(reader, start + 1) == MARKER_START)
            length = end;
    }
    return length;
}

/* Segments are stepped over, since they may hold thumbnails. A frame that was cut short ends where
 * the next begins. */
static size_t jpeg_length(frame_reader *reader)
{
    size_t index = 0, index_size = 0;
    for (size_t at = 2; has(reader, at + 2);) {
        const uint8_t *bytes = stream_bytes(reader->stream);
        size_t last = stream_size(reader->stream) - 1;
        const uint8_t *marker = memchr(bytes + at, 0xff, last - at);
        at = marker ? (size_t)(marker - bytes) + 1 : last;
        if (!marker || marker[1] < MARKER_BASELINE || marker[1] == 0xff ||
            (marker[1] >= JPEG_FIRST_RESTART && marker[1] < MARKER_START))
            continue;
        if (marker[1] == MARKER_START)
            return at - 1;
        if (marker[1] == MARKER_END)
            return with_listed_pictures(reader, index, index_size, at + 1);
        if (!has(reader, at + 3))
            break;
        size_t size = load_be16(stream_bytes(reader->stream) + at + 1);
        if (size > 6 && has(reader, at + 1 + size) &&
            memcmp(stream_bytes(reader->stream) + at + 3, "MPF", 4) == 0 &&
            byte_at(reader, at) == MARKER_APP2) {
            index = at + 7;
            index_size = size - 6;
        }
        at += 1 + size;
    }
    return 0;
}

/* The byte at `*at`; or if a comment begins there, the one after it, where `*at` then is. */
static int byte_past_comment(frame_reader *reader, size_t *at)
{
    int byte = byte_at(reader, *at);
    for (bool is_comment = byte == '#'; is_comment && byte >= 0 && byte != '\n' && byte != '\r';)
        byte = byte_at(reader, ++*at);
    return byte;
}

static size_t pnm_number(frame_reader *reader, size_t *at)
{
    while (isspace(byte_past_comment(reader, at)))
        ++*at;
    size_t number = 0;
    for (; isdigit(byte_at(reader, *at)) && number <= ROCCV_MAX_SIDE; ++*at)
        number = number * 10 + (size_t)(byte_at(reader, *at) - '0');
    return number;
}

static size_t pnm_length(frame_reader *reader)
{
    int variant = byte_at(reader, 1) - '0';
    size_t at = 2;
    if (variant <= 3) { /* text, which goes on to the next letter */
        while (byte_past_comment(reader, &at) >= 0 && byte_at(reader, at) != 'P')
            at++;
        return at;
    }
    size_t width = pnm_number(reader, &at), height = pnm_number(reader, &at);
    size_t row = variant == 4
                     ? (width + 7) / 8
                     : width * (variant == 6 ? 3 : 1) * (pnm_number(reader, &at) > 255 ? 2 : 1);
    size_t length = at + 1 + row * height;
    if (length == at + 1 || !has(reader, length))
        return 0;
    /* A lone file whose header was written as text on Windows has a byte more. */
    bool has_extra = byte_at(reader, at) == '\r' && byte_at(reader, at + 1) == '\n' &&
                     has(reader, length + 1) && !has(reader, length + 2);
    return length + has_extra;
}

bool frame_begins(const uint8_t *bytes, size_t size)
{
    const image_codec *codec = codec_for_bytes(bytes, size);
    return codec && codec->concatenates;
}

bool frame_await(byte_stream *stream, size_t *length, bool *is_whole, roccv_error *error)
{
    frame_reader reader = {stream, error};
    has(&reader, FRAME_SIGNATURE_BYTES);
    const image_codec *codec = codec_for_bytes(stream_bytes(stream), stream_size(stream));
    *length = codec == &png_codec    ? png_length(&reader)
              : codec == &jpeg_codec ? jpeg_length(&reader)
              : codec == &pnm_codec  ? pnm_length(&reader)
                                     : 0;
    *is_whole = *length > 0;
    if (!*is_whole && !has(&reader, SIZE_MAX))
        *length = stream_size(stream);
    return !reader.has_failed;
}
