/* The page is cut into narrow strips, and each row of a strip comes to one number: how much darker
 * it is than the rows above. At the right angle those add up along the edges of the lines, and at
 * any other they cancel. All sums are of integers. */
#include "lib/analysis/skew.h"

#include <stdlib.h>

#include "kernels/elementary.h"
#include "lib/base/error.h"

enum {
    STRIP_WIDTH = 8,
    MARGIN_SHARE = 32, /* which is left out, since a scanner's own edges lie there */
    STEPS_A_DEGREE = 50,
    COARSE_STEPS = 20
};

typedef struct {
    int strips, rows, reach; /* the last is the most that a strip is shifted */
    int32_t *edges;          /* strip by strip */
    int32_t *profile;
} strip_sums;

static void sum_strips(const strip_sums *sums, const image_view *page)
{
    int channels = page->shape.channels, channel = channels > 1;
    for (int y = 0; y < sums->rows; y++) {
        const uint8_t *above = view_at(page, 0, y, channel),
                      *below = view_at(page, 0, y + 2, channel);
        for (int x = 0; x < sums->strips * STRIP_WIDTH; x++)
            sums->edges[x / STRIP_WIDTH * sums->rows + y] +=
                above[x * channels] - below[x * channels];
    }
}

static double slope_of(double degrees)
{
    return portable_sinpi(degrees / 180) / portable_sinpi(degrees / 180 + 0.5);
}

static double score(const strip_sums *sums, int steps)
{
    double slope = slope_of((double)steps / STEPS_A_DEGREE);
    int length = sums->rows + 2 * sums->reach;
    memset(sums->profile, 0, (size_t)length * sizeof *sums->profile);
    for (int strip = 0; strip < sums->strips; strip++) {
        int shift = (int)floor(slope * STRIP_WIDTH * (strip - (sums->strips - 1) / 2.0) + 0.5);
        int32_t *restrict to = sums->profile + sums->reach - shift;
        const int32_t *from = sums->edges + strip * sums->rows;
        for (int y = 0; y < sums->rows; y++)
            to[y] += from[y];
    }
    int64_t squares = 0;
    for (int y = 0; y < length; y++)
        squares += (int64_t)sums->profile[y] * sums->profile[y];
    return (double)squares;
}

typedef struct {
    int steps; /* the middle one, if several tie */
    double best, mean;
} skew_search;

static skew_search search(const strip_sums *sums, int first, int last, int stride)
{
    skew_search found = {0};
    int count = 0, first_best = 0;
    for (int steps = first; steps <= last; steps += stride, count++) {
        double own = score(sums, steps);
        first_best = own > found.best ? steps : first_best;
        found.steps = own >= found.best ? (first_best + steps) / 2 : found.steps;
        found.best = fmax(found.best, own);
        found.mean += own;
    }
    found.mean /= count;
    return found;
}

bool skew_find(const image_view *page, double most, double *degrees, roccv_error *error)
{
    int x = page->shape.width / MARGIN_SHARE, y = page->shape.height / MARGIN_SHARE;
    image_view inner =
        view_crop(*page, (image_rect){x, y, page->shape.width - 2 * x, page->shape.height - 2 * y});
    /* The search goes further than `most`, so that a peak can be told from what lies around it. */
    int limit = (int)(most * STEPS_A_DEGREE),
        wide = (int)ceil(fmax(most, 5) * STEPS_A_DEGREE / COARSE_STEPS) * COARSE_STEPS;
    double steepest = slope_of((double)(wide + COARSE_STEPS) / STEPS_A_DEGREE);
    strip_sums sums = {inner.shape.width / STRIP_WIDTH, inner.shape.height - 2,
                       (int)(steepest * inner.shape.width / 2) + 1};
    *degrees = 0;
    if (sums.strips < 4 || sums.rows < 1)
        return true;
    size_t count = (size_t)sums.strips * (size_t)sums.rows;
    sums.edges =
        allocate_zeroed((count + (size_t)(sums.rows + 2 * sums.reach)) * sizeof *sums.edges, error);
    if (!sums.edges)
        return false;
    sums.profile = sums.edges + count;
    sum_strips(&sums, &inner);
    skew_search coarse = search(&sums, -wide, wide, COARSE_STEPS);
    if (coarse.best > 2 * coarse.mean) {
        int steps =
            search(&sums, coarse.steps - COARSE_STEPS, coarse.steps + COARSE_STEPS, 1).steps;
        *degrees = abs(steps) <= limit + STEPS_A_DEGREE / 5 ? (double)steps / STEPS_A_DEGREE : 0;
    }
    free(sums.edges);
    return true;
}
