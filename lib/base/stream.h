/* Bytes that can be read only once and in order: a pipe's, a command's, or a file's. */
#pragma once

#include <sys/types.h>

#include "lib/base/buffer.h"

typedef struct {
    int descriptor;
    int interrupt; /* when this can be read, waiting ends with a failure; or -1 */
    pid_t command; /* that has yet to be waited for; or 0 */
    bool has_ended;
    byte_buffer buffer;
    size_t used; /* of the buffer. Raise it to take bytes */
} byte_stream;

/* "-" is standard input. A command is run by the shell. Close the stream even if this fails. */
bool stream_open(byte_stream *stream, const char *path, bool is_command, int interrupt,
                 roccv_error *error);

/* The bytes that have come and are not yet taken. They move when more is read. */
static inline const uint8_t *stream_bytes(const byte_stream *stream)
{
    return stream->buffer.data + stream->used;
}

static inline size_t stream_size(const byte_stream *stream)
{
    return stream->buffer.size - stream->used;
}

/* Waits for more bytes, or for the end. A command that has failed is ROCCV_BAD_INPUT at its end. */
bool stream_read(byte_stream *stream, roccv_error *error);

/* Reads until it has `size` bytes, or has ended. */
bool stream_await(byte_stream *stream, size_t size, roccv_error *error);

/* Stops its command, if that is still running. */
void stream_close(byte_stream *stream);

/* The same for every open stream, when the process is about to end. */
void streams_abandon(void);
