/* The mean of a window of u8. Each row is summed across in 16 bits, and kept in a ring; a running
 * total takes the newest of those sums in, and the oldest out. */
#include "kernels/cpu/tuned/fold.h"
#include "kernels/cpu/tuned/kernels.h"

enum { TILE_ELEMENTS = 2 << 10, RADIX = 4 };

/* Between these areas, totals have 16 bits, and two high products divide them exactly. */
enum { LEAST_NARROW_AREA = 3, MOST_NARROW_AREA = 128 };

typedef struct {
    row_sweep sweep;
    int stride; /* of the rows below, in bytes */
    uint8_t *widened, *partial, *ring;
    void *totals; /* each with half the area added, for rounding */
} box_job;

static box_job lay_out(const image_step *step, workspace_cursor *memory)
{
    int widest = imax(TILE_ELEMENTS / step->src.shape.channels, 8 * step->window.width);
    box_job job = {sweep_lay_out(step, widest, 1, 1, memory)};
    job.stride = job.sweep.stride * (int)sizeof(uint16_t) + CACHE_LINE;
    job.widened = workspace_take(memory, job.stride);
    job.partial = workspace_take(memory, job.stride);
    job.ring = workspace_take(memory, (size_t)job.stride * step->window.height);
    job.totals = workspace_take(memory, job.sweep.stride * sizeof(int32_t));
    return job;
}

size_t LEVELED(box_workspace)(const image_step *step)
{
    workspace_cursor memory = {0};
    lay_out(step, &memory);
    return memory.next;
}

static void widen(uint16_t *restrict to, const uint8_t *restrict from, int count)
{
    for (int i = 0; i < count; i += BLOCK)
        for (int j = 0; j < BLOCK; j++)
            to[i + j] = from[i + j];
}

/* A sum of `width` pixels is RADIX sums of width / RADIX, and the few pixels that are left. */
static void sum_across(const box_job *job, uint8_t *to, int width, int bytes,
                       const uint8_t *upcoming)
{
    int pixel_bytes = job->sweep.step->src.shape.channels * (int)sizeof(uint16_t);
    int part = width < 2 * RADIX ? 0 : width / RADIX, count = 0;
    const uint8_t *rows[2 * RADIX];
    if (part) {
        sum_across(job, job->partial, part, bytes + (RADIX - 1) * part * pixel_bytes, upcoming);
        for (; count < RADIX; count++)
            rows[count] = job->partial + count * part * pixel_bytes;
    }
    for (int x = RADIX * part; x < width; x++)
        rows[count++] = job->widened + x * pixel_bytes;
    fold_rows(FOLD_SUM_U16, to, rows, count, whole_folds(bytes), upcoming);
}

INLINE uint16_t high_product(uint16_t a, uint16_t b)
{
    return (uint16_t)((uint32_t)a * b >> 16);
}

/* Both of these write box_mean() of the totals with `newest`, and then take `oldest` away. */
static void slide_narrow(uint8_t *restrict to, uint16_t *restrict totals, const uint16_t *newest,
                         const uint16_t *oldest, int count, uint16_t reciprocal, uint16_t scale)
{
    for (int i = 0; i < count; i++) {
        uint16_t total = totals[i] + newest[i];
        totals[i] = total - oldest[i];
        to[i] = (uint8_t)high_product(high_product(total, reciprocal), scale);
    }
}

static void slide_wide(uint8_t *restrict to, int32_t *restrict totals, const uint16_t *newest,
                       const uint16_t *oldest, int count, int area)
{
    float reciprocal = 1.0f / (float)area;
    for (int i = 0; i < count; i++) {
        int32_t total = totals[i] + newest[i];
        totals[i] = total - oldest[i];
        int32_t nearest = (int32_t)((float)total * reciprocal + 0.5f);
        to[i] = (uint8_t)(nearest - (nearest * area > total));
    }
}

static void make_tile(const void *context)
{
    const box_job *job = context;
    const row_sweep *sweep = &job->sweep;
    const image_step *step = sweep->step;
    int width = step->window.width, height = step->window.height, area = width * height;
    int count = sweep->bytes, padded = count + (width - 1) * step->src.shape.channels;
    bool narrow = area >= LEAST_NARROW_AREA && area <= MOST_NARROW_AREA;
    int shift = narrow ? ilogbf((float)(area - 1)) : 1;

    for (int i = 0; i < count; i++)
        if (narrow)
            ((uint16_t *)job->totals)[i] = area / 2;
        else
            ((int32_t *)job->totals)[i] = area / 2;
    /* Until the window is full, the oldest row is the last of the ring, with nothing in it yet. */
    uint8_t *last = job->ring + (height - 1) * job->stride;
    memset(last, 0, job->stride);

    for (int y = 1 - height; y < step->dst.shape.height; y++) {
        int source_y = y + height - 1;
        uint8_t *newest = job->ring + source_y % height * job->stride;
        const uint8_t *oldest = y < 0 ? last : job->ring + y % height * job->stride;
        uint8_t *to = y < 0 ? sweep->spares : sweep_target(sweep, y, 0);

        widen((uint16_t *)job->widened, sweep_load(sweep, source_y), padded);
        sum_across(job, newest, width, count * (int)sizeof(uint16_t),
                   sweep_upcoming(sweep, source_y + 1));
        if (narrow)
            slide_narrow(to, job->totals, (uint16_t *)newest, (const uint16_t *)oldest, count,
                         ceil_div(1 << (16 + shift), area), 1 << (16 - shift));
        else
            slide_wide(to, job->totals, (uint16_t *)newest, (const uint16_t *)oldest, count, area);
        if (y >= 0)
            sweep_store(sweep, to, y);
    }
}

void LEVELED(box)(const image_step *step, void *workspace)
{
    box_job job = lay_out(step, &(workspace_cursor){(uintptr_t)workspace});
    sweep_run(&job.sweep, make_tile, &job);
}
