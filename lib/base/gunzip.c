#include "lib/base/gunzip.h"

#include "lib/base/error.h"

enum { PIECE_BYTES = 256 << 10, GZIP_WINDOW_BITS = 16 + MAX_WBITS };

/* A file may be several members, and a tape pads them with zeros. */
bool gunzip_piece(gzip_reader *reader, byte_stream *stream, roccv_error *error)
{
    z_stream *zlib = &reader->zlib;
    if (!reader->is_begun && !(reader->is_begun = inflateInit2(zlib, GZIP_WINDOW_BITS) == Z_OK))
        return FAIL_NO_MEMORY(error);
    if (!buffer_allocate(&reader->bytes, PIECE_BYTES, error))
        return false;
    zlib->next_out = reader->bytes.data;
    zlib->avail_out = PIECE_BYTES;
    while (zlib->avail_out == PIECE_BYTES) {
        if (!stream_await(stream, 1, error))
            return false;
        if (stream_size(stream) == 0 && !reader->is_within_member)
            break;
        if (!reader->is_within_member && *stream_bytes(stream) == 0) {
            stream->used++;
            continue;
        }
        zlib->next_in = (Bytef *)stream_bytes(stream);
        zlib->avail_in = (uInt)stream_size(stream);
        int status = inflate(zlib, Z_SYNC_FLUSH);
        stream->used = stream->buffer.size - zlib->avail_in;
        reader->is_within_member = status != Z_STREAM_END;
        if (status == Z_STREAM_END)
            inflateReset(zlib);
        else if (status != Z_OK)
            return FAIL(error, ROCCV_BAD_INPUT, "its gzip data is %s%s",
                        zlib->msg ? "damaged: " : "truncated", zlib->msg ? zlib->msg : "");
    }
    reader->bytes.size = PIECE_BYTES - zlib->avail_out;
    return true;
}

void gunzip_close(gzip_reader *reader)
{
    if (reader->is_begun)
        inflateEnd(&reader->zlib);
    buffer_free(&reader->bytes);
}
