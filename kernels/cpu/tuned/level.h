/* What every tuned file shares. Each is compiled once for each level, with LEVEL_NAME set. */
#pragma once

#include "kernels/step.h"

/* Headers rename their functions with this, so that the levels can be linked side by side. */
#define LEVELED(name) LEVELED_AS(name, LEVEL_NAME)
#define LEVELED_AS(name, level) LEVELED_JOIN(name, level)
#define LEVELED_JOIN(name, level) name##_##level

/* Rows are worked in blocks of this many elements or pixels. A loop of constant length vectorises
 * with no scalar tail, and 64 bytes are the widest vector. */
enum { BLOCK = 64, CACHE_LINE = 64 };

/* Where the span after the one at `start` begins, or `count` if there is none. The last span
 * overlaps the one before, and so stays inside a row of `size` or more. */
INLINE int next_span(int start, int size, int count)
{
    return start + size >= count ? count : imin(start + size, count - size);
}

INLINE int next_block(int start, int count)
{
    return next_span(start, BLOCK, count);
}

INLINE int whole_blocks(int count)
{
    return (int)align_up((size_t)count, BLOCK);
}

/* Hands out a workspace. Starting from address 0 measures one, by the code that lays it out. */
typedef struct {
    uintptr_t next;
} workspace_cursor;

INLINE void *workspace_take(workspace_cursor *cursor, size_t bytes)
{
    void *memory = (void *)cursor->next;
    cursor->next += align_up(bytes, CACHE_LINE);
    return memory;
}

/* Any address will do. Beware that GCC drops calls to a function that does nothing else. */
INLINE void prefetch(const uint8_t *memory, size_t bytes)
{
    for (size_t i = 0; i < bytes; i += CACHE_LINE)
        __builtin_prefetch(memory + i);
}
