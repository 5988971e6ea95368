#include "lib/analysis/phash.h"

#include <pthread.h>
#include <stdlib.h>

#include "kernels/elementary.h"

enum { FREQUENCIES = 8, BITS = FREQUENCIES * FREQUENCIES };

/* In whole numbers, so that what cancels in a flat or symmetric picture comes to exactly 0. */
static int64_t cosines[FREQUENCIES][PHASH_SIDE];

static void make_cosines(void)
{
    for (int k = 0; k < FREQUENCIES; k++)
        for (int n = 0; n < PHASH_SIDE; n++)
            cosines[k][n] = llrint(0x1p22 * portable_sinpi(0.5 + k * (n + 0.5) / PHASH_SIDE));
}

static int ascending(const void *left, const void *right)
{
    const int64_t *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

uint64_t phash_of(const image_view *gray)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_cosines);
    int64_t amplitudes[BITS] = {0}, sorted[BITS];
    for (int y = 0; y < PHASH_SIDE; y++)
        for (int across = 0; across < FREQUENCIES; across++) {
            int64_t sum = 0;
            for (int x = 0; x < PHASH_SIDE; x++)
                sum += cosines[across][x] * view_row(gray, y)[x];
            for (int down = 0; down < FREQUENCIES; down++)
                amplitudes[down * FREQUENCIES + across] += cosines[down][y] * sum;
        }
    qsort(memcpy(sorted, amplitudes, sizeof sorted), BITS, sizeof *sorted, ascending);
    uint64_t hash = 0;
    for (int i = 0; i < BITS; i++)
        hash = hash << 1 | (amplitudes[i] > sorted[BITS / 2 - 1]);
    return hash;
}
