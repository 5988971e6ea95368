/* A sweep down a tile of columns, which the box, morphology and the median share. It keeps the last
 * few rows of the source in a ring, with their border and with room to read past their end, so the
 * kernels meet no edges. Row 0 is the top of the first window. */
#pragma once

#include "kernels/cpu/bordered.h"
#include "kernels/cpu/tuned/store.h"

#define sweep_lay_out LEVELED(sweep_lay_out)
#define sweep_run LEVELED(sweep_run)

/* The most that a kernel makes at once, and so the least that it makes of a row. */
enum { SWEEP_BYTES = 256 };

typedef struct {
    const image_step *step;
    int tile;   /* pixels */
    int stride; /* between rows, in bytes */
    int ring_rows;
    uint8_t *ring, *spares;

    /* Only during sweep_run(). */
    const bordered_image *source;
    row_store *store;
    int x, count; /* this tile's pixels */
    int bytes;    /* to be made of each row: those of `count` pixels, or SWEEP_BYTES if more */
} row_sweep;

/* `spare_rows` is how many rows of the result are made at once. */
row_sweep sweep_lay_out(const image_step *step, int widest, int ring_rows, int spare_rows,
                        workspace_cursor *memory);

/* Calls `make_tile` with `job` for each tile. */
void sweep_run(row_sweep *sweep, void (*make_tile)(const void *job), const void *job);

INLINE uint8_t *sweep_row(const row_sweep *sweep, int y)
{
    return sweep->ring + (ptrdiff_t)(y % sweep->ring_rows) * sweep->stride;
}

/* Puts row `y` in the ring, in place of the oldest. */
INLINE uint8_t *sweep_load(const row_sweep *sweep, int y)
{
    const image_step *step = sweep->step;
    uint8_t *row = sweep_row(sweep, y);
    bordered_copy(sweep->source, row, step->x + sweep->x, step->y + y,
                  sweep->count + step->window.width - 1);
    return row;
}

/* About where row `y` will be loaded from, for prefetching. */
INLINE const uint8_t *sweep_upcoming(const row_sweep *sweep, int y)
{
    const image_step *step = sweep->step;
    return view_nearest(&step->src, step->x + sweep->x, step->y + y);
}

/* Where a row is made. The loop that makes it also keeps the memory busy. */
typedef struct {
    uint8_t *row;
    const uint8_t *upcoming; /* as long a row, to prefetch */
    bool streams;
} row_target;

INLINE void target_put(row_target target, int offset, byte_vector vector)
{
    prefetch(target.upcoming + offset, 1);
    if (target.streams)
        vector_stream(target.row + offset, vector);
    else
        vector_store(target.row + offset, vector);
}

/* For row `y` of the result, which may lie outside it. Row `upcoming` is yet to be loaded. */
INLINE row_target sweep_target(const row_sweep *sweep, int y, int spare_row, int upcoming)
{
    const image_view *dst = &sweep->step->dst;
    row_target target = {sweep->spares + spare_row * sweep->stride,
                         sweep_upcoming(sweep, upcoming)};
    if (!sweep->store->plain || sweep->bytes == SWEEP_BYTES || y < 0 || y >= dst->shape.height)
        return target;
    target.row = view_at(dst, sweep->x, y, 0);
    target.streams =
        sweep->store->streams && ((uintptr_t)target.row | sweep->bytes) % VECTOR_BYTES == 0;
    return target;
}

INLINE void sweep_store(const row_sweep *sweep, row_target target, int y)
{
    store_row(sweep->store, target.row, sweep->x, y, sweep->count);
}

/* rank_result() of each u8 or f32 element. */
INLINE byte_vector vector_rank_result(byte_vector values, int type)
{
    return type == TYPE_F32 ? (byte_vector)((float_vector)values + 0.0f) : values;
}
