#include "lib/base/spool.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/load.h"

enum { MOST_TAIL_BYTES = 256 << 10, PIECE_BYTES = 64 << 10 };

/* tmpfile() would ignore $TMPDIR, and /tmp is often too small. */
int open_scratch_file(void)
{
    const char *folder = getenv("TMPDIR");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/roccv-XXXXXX", folder && *folder ? folder : P_tmpdir);
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(path);
    return descriptor;
}

static bool fail_from_errno(roccv_error *error)
{
    return FAIL(error, ROCCV_MACHINE_FAILED, "cannot use a temporary file in $TMPDIR: %s",
                strerror(errno));
}

bool spool_append(byte_spool *spool, const void *bytes, size_t size, roccv_error *error)
{
    if (spool->tail.size + size > MOST_TAIL_BYTES && !spool->stays_in_memory && !spool->has_file) {
        spool->descriptor = open_scratch_file();
        spool->has_file = spool->descriptor >= 0;
        spool->stays_in_memory = !spool->has_file;
    }
    if (spool->tail.size + size > MOST_TAIL_BYTES && spool->has_file) {
        if (!write_all_at(spool->descriptor, spool->in_file, spool->tail.data, spool->tail.size))
            return fail_from_errno(error);
        spool->in_file += spool->tail.size;
        spool->tail.size = 0;
    }
    return size == 0 || buffer_append(&spool->tail, bytes, size, error);
}

static size_t part_in_file(const byte_spool *spool, uint64_t offset, size_t size)
{
    assert(offset + size <= spool_size(spool));
    return offset >= spool->in_file         ? 0
           : size < spool->in_file - offset ? size
                                            : spool->in_file - offset;
}

bool spool_read(const byte_spool *spool, uint64_t offset, void *bytes, size_t size,
                roccv_error *error)
{
    size_t head = part_in_file(spool, offset, size);
    if (size > head)
        memcpy((uint8_t *)bytes + head, spool->tail.data + (offset + head - spool->in_file),
               size - head);
    return read_all_at(spool->descriptor, offset, bytes, head) || fail_from_errno(error);
}

bool spool_write(byte_spool *spool, uint64_t offset, const void *bytes, size_t size,
                 roccv_error *error)
{
    size_t head = part_in_file(spool, offset, size);
    if (size > head)
        memcpy(spool->tail.data + (offset + head - spool->in_file), (const uint8_t *)bytes + head,
               size - head);
    return write_all_at(spool->descriptor, offset, bytes, head) || fail_from_errno(error);
}

bool spool_pour(const byte_spool *spool, size_t unit, piece_taker *take, void *context,
                roccv_error *error)
{
    _Alignas(max_align_t) uint8_t piece[PIECE_BYTES];
    size_t most = sizeof piece / unit * unit;
    for (uint64_t at = 0, end = spool_size(spool); at < end; at += most) {
        size_t size = end - at < most ? end - at : most;
        if (!spool_read(spool, at, piece, size, error) || !take(context, piece, size, error))
            return false;
    }
    return true;
}

void spool_truncate(byte_spool *spool, uint64_t size)
{
    spool->in_file = size < spool->in_file ? size : spool->in_file;
    spool->tail.size = size - spool->in_file;
}

void spool_free(byte_spool *spool)
{
    if (spool->has_file)
        close(spool->descriptor);
    buffer_free(&spool->tail);
    *spool = (byte_spool){0};
}
