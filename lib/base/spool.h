/* Bytes that may be too many for memory. Past a limit they go to a nameless file in $TMPDIR. */
#pragma once

#include "lib/base/buffer.h"

/* Zeroed, it is empty. Several threads may read it while none writes. */
typedef struct {
    bool stays_in_memory; /* set it beforehand; or it is set if there can be no file */
    bool has_file;
    int descriptor;
    uint64_t in_file; /* how many of its bytes; the rest are the tail */
    byte_buffer tail;
} byte_spool;

static inline uint64_t spool_size(const byte_spool *spool)
{
    return spool->in_file + spool->tail.size;
}

bool spool_append(byte_spool *spool, const void *bytes, size_t size, roccv_error *error);

/* These two are for bytes that it has. */
bool spool_read(const byte_spool *spool, uint64_t offset, void *bytes, size_t size,
                roccv_error *error);
bool spool_write(byte_spool *spool, uint64_t offset, const void *bytes, size_t size,
                 roccv_error *error);

/* Gives `take` all its bytes, a piece at a time. A piece is a multiple of `unit`. */
typedef bool piece_taker(void *context, const void *bytes, size_t size, roccv_error *error);
bool spool_pour(const byte_spool *spool, size_t unit, piece_taker *take, void *context,
                roccv_error *error);

void spool_truncate(byte_spool *spool, uint64_t size);
void spool_free(byte_spool *spool);

/* A nameless file in $TMPDIR; or -1, with the cause in errno. */
int open_scratch_file(void);
