/* Memory that only grows, so that a steady run stops allocating. */
#pragma once

#include "lib/roccv.h"

/* Zeroed, it is empty. `data` is aligned to a cache line. */
typedef struct {
    uint8_t *data;
    size_t size, capacity;
} byte_buffer;

/* Bytes that belong to something else. */
typedef struct {
    const uint8_t *data;
    size_t size;
} byte_span;

/* Makes room for `needed` bytes in all. `data` may move. */
bool buffer_reserve(byte_buffer *buffer, size_t needed, roccv_error *error);

/* Makes the buffer `size` bytes of no particular value. */
bool buffer_allocate(byte_buffer *buffer, size_t size, roccv_error *error);

/* Adds `size` bytes of no particular value and returns them, or NULL. `data` may move. */
void *buffer_extend(byte_buffer *buffer, size_t size, roccv_error *error);

bool buffer_append(byte_buffer *buffer, const void *bytes, size_t size, roccv_error *error);

/* A list of texts is each one and its NUL, end to end. */
bool buffer_add_text(byte_buffer *buffer, const char *text, roccv_error *error);

// NOLINTBEGIN(bugprone-macro-parentheses): `text` is declared here
#define FOR_EACH_TEXT(text, buffer)                       \
    for (const char *text = (const char *)(buffer)->data; \
         text && text < (const char *)(buffer)->data + (buffer)->size; text += strlen(text) + 1)
// NOLINTEND(bugprone-macro-parentheses)

/* Appends text, and a NUL after it that `size` does not count. */
__attribute__((format(printf, 3, 4))) bool buffer_print(byte_buffer *buffer, roccv_error *error,
                                                        const char *format, ...);

void buffer_free(byte_buffer *buffer);

/* Frees it, and gives the system its pages, which malloc would keep for this thread alone. */
void buffer_release(byte_buffer *buffer);
