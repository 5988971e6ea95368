/* Reading gzip with zlib, since libarchive does not check its checksums. */
#pragma once

#include <zlib.h>

#include "lib/base/stream.h"

/* Zeroed, it is at the start. */
typedef struct {
    z_stream zlib;
    bool is_begun, is_within_member;
    byte_buffer bytes; /* the last piece; empty at the end */
} gzip_reader;

bool gunzip_piece(gzip_reader *reader, byte_stream *stream, roccv_error *error);
void gunzip_close(gzip_reader *reader);
