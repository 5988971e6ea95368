/* Tar files, through libarchive. */
#pragma once

#include "lib/base/stream.h"

enum { TAR_BLOCK = 512, TAR_END_BYTES = 2 * TAR_BLOCK /* of zeros */ };

/* Its strings are good until the visitor returns. */
typedef struct {
    const char *name;
    const char *hard_link; /* the earlier member whose bytes it shares, or NULL */
    bool is_plain;         /* its bytes lie in one piece, unlike a link's or a sparse file's */
    bool is_sparse;
    uint64_t offset, size;
    uint64_t header; /* where its headers begin */
    uint64_t stamp;  /* of the tar, for check_stamp(); 0 in a stream */
    struct archive *archive;
} tar_member;

typedef bool tar_visitor(void *context, const tar_member *member, roccv_error *error);

/* Fails with ROCCV_BAD_INPUT, and the reason, if tars cannot be used at all. */
bool tar_is_supported(roccv_error *error);

/* Visits all but the folders, reading only headers. Damage is ROCCV_BAD_INPUT when it is met. */
bool tar_scan(const char *path, tar_visitor *visit, void *context, roccv_error *error);

/* Whether these first bytes are those of a tar, or of something compressed. */
bool tar_may_begin(const uint8_t *bytes, size_t size);
bool tar_is_compressed(const uint8_t *bytes, size_t size);

/* The same as tar_scan(), for a tar that may be compressed. The visitor may take a member's bytes.
 */
bool tar_read(byte_stream *stream, tar_visitor *visit, void *context, roccv_error *error);
bool tar_take_bytes(const tar_member *member, byte_buffer *bytes, roccv_error *error);

/* Appends the bytes of a sparse member, given its `stamp` and `header`. */
bool tar_load_sparse(const char *path, uint64_t stamp, uint64_t header, byte_buffer *bytes,
                     roccv_error *error);

/* Appends a member as it lies in a tar, with no time and no owner. Any thread may call it. */
bool tar_append(byte_buffer *tar, const char *name, const byte_buffer *bytes, roccv_error *error);
