/* The store in which every kernel that makes an image ends. It takes pixels in the type and layout
 * of the step's `src`, and sees to the operations, the mirroring, and the type and layout of `dst`.
 *
 *     row_store store;
 *     store_open(&store, step);
 *     for each row, or part of one:
 *         uint8_t *row = store_target(&store, spare, x, y, count);
 *         make the pixels in `row`
 *         store_row(&store, row, x, y, count);
 *     store_close(&store);
 */
#pragma once

#include "kernels/cpu/tuned/chain.h"
#include "kernels/cpu/tuned/lookup.h"
#include "kernels/cpu/tuned/row.h"

#define store_open LEVELED(store_open)
#define store_planes LEVELED(store_planes)

/* Long rows go through in pieces that stay in the first cache: this much of each channel. */
enum { PIECE_BYTES = 1024 };

typedef struct {
    _Alignas(CACHE_LINE) uint8_t bytes[MAX_CHANNELS * PIECE_BYTES];
} piece_buffer;

typedef struct {
    const image_step *step;
    int byte_ops;        /* the leading operations, which bytes_run() sees to */
    image_step rest;     /* what is left to do after them */
    bool plain;          /* the pixels are only copied */
    bool transforms;     /* their values or their type change */
    bool looks_up;       /* by tables, and not by running the chain */
    bool looks_up_first; /* the tables are one more operation before `rest`, and give floats */
    bool by_planes;      /* with the channels apart, whatever the layouts */
    bool streams;        /* writes past the caches */
    int piece;           /* in pixels */
    mirror_shuffle mirror;
    lookup_table tables[MAX_CHANNELS];
    float_chunk chunk;
    piece_buffer mirrored, arranged, mixed, transformed, finished;
} row_store;

/* What is left of a step after operations that keep the type. */
INLINE image_step without_first_ops(image_step step, int count)
{
    for (int i = 0; i < count; i++, step.ops++, step.op_count--)
        step.src.shape.channels = (uint8_t)point_channels_after(step.ops, step.src.shape.channels);
    return step;
}

void store_open(row_store *store, const image_step *step);

INLINE void store_close(const row_store *store)
{
    if (store->streams)
        row_stream_end();
}

INLINE bool store_is_direct(const row_store *store)
{
    return store->plain && !store->streams;
}

/* Stores `count` pixels as those from (x, y), before any mirroring. */
void store_planes(row_store *store, row_planes pixels, int x, int y, int count);

/* Where to make those pixels, interleaved: straight in `dst` if that saves a copy, or else in
 * `spare`. There is room for BLOCK elements even in a shorter row, if `spare` has it. */
INLINE uint8_t *store_target(const row_store *store, uint8_t *spare, int x, int y, int count)
{
    const image_view *dst = &store->step->dst;
    return store_is_direct(store) && count * dst->shape.channels >= BLOCK ? view_at(dst, x, y, 0)
                                                                          : spare;
}

INLINE void store_row(row_store *store, const uint8_t *row, int x, int y, int count)
{
    if (row != view_at(&store->step->dst, x, y, 0))
        store_planes(store, (row_planes){(uint8_t *)row, 0}, x, y, count);
}
