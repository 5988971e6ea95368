#include "lib/codec/jpeg/markers.h"

#include "kernels/jpeg_layout.h"

static bool is_restart(int marker)
{
    return marker >= JPEG_FIRST_RESTART && marker < JPEG_FIRST_RESTART + JPEG_RESTART_MARKERS;
}

static bool has_length(int marker)
{
    return marker >= MARKER_BASELINE && marker != MARKER_START && marker != MARKER_END;
}

bool jpeg_next_segment(jpeg_segment *segment)
{
    const uint8_t *from = segment->data + segment->size, *at = from, *end = segment->end, *escape;
    do {
        escape = at < end && *at == 0xff ? at : memchr(at, 0xff, (size_t)(end - at));
        for (at = escape ? escape : end; at < end && *at == 0xff;)
            at++;
        if (at == end)
            return false;
    } while (*at == 0 || is_restart(*at));

    int marker = *at++;
    size_t size = 0;
    if (has_length(marker)) {
        if (end - at < 2)
            return false;
        size = (size_t)imax((int)load_be16(at) - 2, 0);
        at += 2;
        if (size > (size_t)(end - at))
            return false;
    }
    *segment = (jpeg_segment){marker, at, size, (size_t)(escape - from), end};
    return true;
}

/* Any number of 0xff stand for one. */
size_t jpeg_unstuff(uint8_t *to, const uint8_t **from, const uint8_t *end)
{
    const uint8_t *at = *from, *begin = to;
    while (at < end) {
        const uint8_t *escape = memchr(at, 0xff, (size_t)(end - at));
        to = mempcpy(to, at, (size_t)((escape ? escape : end) - at));
        for (at = escape ? escape : end; at < end && *at == 0xff;)
            at++;
        if (at < end && *at != 0) {
            at--;
            break;
        }
        if (at < end) {
            *to++ = 0xff;
            at++;
        }
    }
    *from = at;
    return (size_t)(to - begin);
}

size_t jpeg_stuff(uint8_t *to, const uint8_t *from, size_t size)
{
    const uint8_t *end = from + size, *begin = to;
    for (const uint8_t *escape; (escape = memchr(from, 0xff, (size_t)(end - from)));
         from = escape + 1) {
        to = mempcpy(to, from, (size_t)(escape + 1 - from));
        *to++ = 0;
    }
    return (size_t)((uint8_t *)mempcpy(to, from, (size_t)(end - from)) - begin);
}

/* Every file is searched, and on a GPU's fast path the host does little else with its bytes.
 * memmem() takes twenty times as long as this loop does in AVX2. */
#ifdef __x86_64__
__attribute__((target_clones("avx2", "default")))
#endif
static size_t
skip_to_near_the_end(const uint8_t *bytes, size_t size)
{
    enum { STRIDE = 256 };
    size_t at = 0;
    for (; at + STRIDE < size; at += STRIDE) {
        uint8_t least = UINT8_MAX;
        for (size_t i = 0; i < STRIDE; i++) {
            uint8_t mismatch = (uint8_t)(~bytes[at + i] | (bytes[at + i + 1] ^ MARKER_END));
            least = mismatch < least ? mismatch : least;
        }
        if (least == 0)
            break;
    }
    return at;
}

const uint8_t *jpeg_find_end(const jpeg_segment *scan)
{
    const uint8_t *at = scan->data + scan->size;
    at += skip_to_near_the_end(at, (size_t)(scan->end - at));
    const uint8_t *marker = memmem(at, (size_t)(scan->end - at), "\xff\xd9", 2);
    return marker ? marker + 2 : NULL;
}
