#include "lib/base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/error.h"

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20, LEAST_RELEASED_BYTES = 256 << 10 };

/* A large image on huge pages takes a few faults in place of thousands, and few TLB entries. */
static uint8_t *allocate(size_t *bytes)
{
    size_t alignment = *bytes >= 2 * (size_t)HUGE_PAGE ? HUGE_PAGE : CACHE_LINE;
    *bytes = align_up(*bytes, alignment);
    uint8_t *data = aligned_alloc(alignment, *bytes);
    if (data && alignment == HUGE_PAGE)
        madvise(data, *bytes, MADV_HUGEPAGE);
    return data;
}

/* The old pages are given up as it goes, so that a list of millions is never in memory twice. */
static void move(uint8_t *to, const byte_buffer *from)
{
    size_t done = 0;
    for (; (uintptr_t)from->data % HUGE_PAGE == 0 && from->size - done >= HUGE_PAGE;
         done += HUGE_PAGE) {
        memcpy(to + done, from->data + done, HUGE_PAGE);
        madvise(from->data + done, HUGE_PAGE, MADV_DONTNEED);
    }
    memcpy(to + done, from->data + done, from->size - done);
}

bool buffer_reserve(byte_buffer *buffer, size_t needed, roccv_error *error)
{
    if (buffer->data && needed <= buffer->capacity)
        return true;
    size_t grown = buffer->capacity + buffer->capacity / 2 + CACHE_LINE;
    size_t capacity = needed > grown ? needed : grown;
    uint8_t *data = capacity <= PTRDIFF_MAX ? allocate(&capacity) : NULL;
    if (!data)
        return FAIL_NO_MEMORY(error);
    if (buffer->data)
        move(data, buffer);
    size_t size = buffer->size;
    buffer_release(buffer);
    *buffer = (byte_buffer){data, size, capacity};
    return true;
}

bool buffer_allocate(byte_buffer *buffer, size_t size, roccv_error *error)
{
    buffer->size = 0;
    return buffer_extend(buffer, size, error) != NULL;
}

void *buffer_extend(byte_buffer *buffer, size_t size, roccv_error *error)
{
    if (!buffer_reserve(buffer, buffer->size + size, error))
        return NULL;
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

bool buffer_append(byte_buffer *buffer, const void *bytes, size_t size, roccv_error *error)
{
    void *end = buffer_extend(buffer, size, error);
    if (end && size > 0)
        memcpy(end, bytes, size);
    return end != NULL;
}

bool buffer_add_text(byte_buffer *buffer, const char *text, roccv_error *error)
{
    return buffer_append(buffer, text, strlen(text) + 1, error);
}

bool buffer_print(byte_buffer *buffer, roccv_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    char *end = buffer_extend(buffer, length + 1, error);
    if (!end)
        return false;
    va_start(arguments, format);
    vsnprintf(end, length + 1, format, arguments);
    va_end(arguments);
    buffer->size--;
    return true;
}

void buffer_free(byte_buffer *buffer)
{
    free(buffer->data);
    *buffer = (byte_buffer){0};
}

void buffer_release(byte_buffer *buffer)
{
    if (buffer->capacity >= LEAST_RELEASED_BYTES) {
        size_t page = (size_t)getpagesize(), head = -(uintptr_t)buffer->data % page;
        madvise(buffer->data + head, (buffer->capacity - head) / page * page, MADV_DONTNEED);
    }
    buffer_free(buffer);
}
