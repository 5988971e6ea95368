/* Tar files, through libarchive. */
#pragma once

#include "lib/base/buffer.h"

enum { TAR_BLOCK = 512, TAR_END_BYTES = 2 * TAR_BLOCK /* of zeros */ };

/* Its strings are good until the visitor returns. */
typedef struct {
    const char *name;
    const char *hard_link; /* the earlier member whose bytes it shares, or NULL */
    bool is_plain;         /* its bytes lie in one piece, unlike a link's or a sparse file's */
    uint64_t offset, size;
} tar_member;

typedef bool tar_visitor(void *context, const tar_member *member, roccv_error *error);

/* Fails with ROCCV_BAD_INPUT, and the reason, if tars cannot be used at all. */
bool tar_is_supported(roccv_error *error);

/* Visits all but the folders, reading only headers. Damage is ROCCV_BAD_INPUT when it is met. */
bool tar_scan(const char *path, tar_visitor *visit, void *context, roccv_error *error);

/* Appends a member as it lies in a tar, with no time and no owner. Any thread may call it. */
bool tar_append(byte_buffer *tar, const char *name, const byte_buffer *bytes, roccv_error *error);
