/* Moving and converting the pixels of one row. Every count is BLOCK or more, and no function reads
 * or writes beyond it. Sources and destinations never overlap. */
#pragma once

#include "kernels/cpu/tuned/level.h"
#include "kernels/cpu/tuned/vector.h"

#define row_split LEVELED(row_split)
#define row_merge LEVELED(row_merge)
#define row_mirror_open LEVELED(row_mirror_open)
#define row_mirror LEVELED(row_mirror)
#define row_to_floats LEVELED(row_to_floats)
#define row_from_floats LEVELED(row_from_floats)

/* A row in each plane, `stride` bytes apart. An interleaved row is one plane. */
typedef struct {
    uint8_t *data;
    ptrdiff_t stride;
} row_planes;

INLINE uint8_t *plane_of(row_planes planes, int index)
{
    return planes.data + index * planes.stride;
}

/* Between `count` interleaved pixels and planes. An element has `size` bytes. */
void row_split(row_planes to, const uint8_t *from, int count, int channels, int size);
void row_merge(uint8_t *to, row_planes from, int count, int channels, int size);

typedef struct {
    byte_vector picks; /* reverses the whole pixels at the start of a window, into its end */
    int pixel_bytes, whole_bytes;
} mirror_shuffle;

void row_mirror_open(mirror_shuffle *shuffle, int pixel_bytes);
void row_mirror(const mirror_shuffle *shuffle, uint8_t *to, const uint8_t *from, int count);

enum { CAN_STREAM = VECTOR_BYTES > 16, STREAM_ALIGNMENT = 16 };

/* Copies past the caches, which saves reading what is about to be overwritten. `to` and `bytes` are
 * multiples of STREAM_ALIGNMENT. Other threads see the copy only after row_stream_end(). */
INLINE void row_stream(uint8_t *to, const uint8_t *from, size_t bytes)
{
#ifdef X86
    /* The processor's own prefetching stops at the end of each page. */
    enum { BYTES_AHEAD = 768 };
#pragma GCC unroll 4
    for (size_t i = 0; i < bytes; i += STREAM_ALIGNMENT) {
        if (i % CACHE_LINE == 0)
            __builtin_prefetch((const void *)((uintptr_t)from + i + BYTES_AHEAD));
        _mm_stream_si128((__m128i *)(to + i), _mm_loadu_si128((const __m128i *)(from + i)));
    }
#else
    memcpy(to, from, bytes);
#endif
}

INLINE void row_stream_end(void)
{
#ifdef X86
    _mm_sfence();
#endif
}

/* element_load() and element_store() of `count` elements. Floats may be in place already. */
void row_to_floats(float *to, const void *from, int count, int type);
void row_from_floats(void *to, const float *from, int count, int type);
