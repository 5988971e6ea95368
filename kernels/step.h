/* A step: one primitive applied to one image. It is plain data, and all that a backend ever sees.
 *
 * The planner has validated every step, so kernels neither check nor fail.
 *
 * Every primitive that makes an image ends in the same store, where fusion happens: its pixels go
 * through `ops`, are mirrored if `mirror` is set, and are written in the type and layout of `dst`.
 * Only PRIMITIVE_POINT has operations that mix channels, and only it and PRIMITIVE_LUMA_SUM have
 * a planar `src`: for the others, each plane is a step of its own.
 *
 * `src` and `dst` never overlap, and are aligned to their elements and no more. A kernel writes
 * the rows of `dst` and not a byte beside them. A CPU kernel reads only the rows of `src`; a GPU
 * kernel may read the whole of each aligned 16 bytes that they touch. */
#pragma once

#include "kernels/border.h"
#include "kernels/point.h"
#include "kernels/taps.h"

enum { MAX_WINDOW = 255, MAX_POINT_OPS = 16 };

typedef enum {
    /* The store alone. Any type. */
    PRIMITIVE_POINT,
    /* dst(i, j) = src(j, i). Any type, and a plain store. */
    PRIMITIVE_TRANSPOSE,
    /* dst(i, j) = src(x + i, y + j), or the border. Any type, and a plain store. */
    PRIMITIVE_PAD,
    /* Separable, with taps that vary by position; dst(0, 0) is pixel (x, y) of the whole result.
     * Rows first. u8 is fixed point, rounded to u8 after each pass; f32 is fmaf in tap order. */
    PRIMITIVE_RESAMPLE,
    /* Separable, with constant taps: `constants` holds window.width floats, then window.height.
     * The window of dst(i, j) begins at src(x + i, y + j). Rows first, by fmaf in tap order from
     * zero, with no rounding between the passes. u8 or f32. */
    PRIMITIVE_FILTER,
    /* Adds color_luma_units() of each pixel to the int64_t at `counters`. u8 or f32; no `dst`. */
    PRIMITIVE_LUMA_SUM,
    PRIMITIVE_COUNT
} step_primitive;

typedef struct {
    resample_axis horizontal, vertical;
    bool pillow_weights; /* u8 weights have PILLOW_WEIGHT_BITS, not short_weight_bits() */
} resample_params;

typedef struct {
    int width, height;
    image_border border;
} window_params;

typedef struct {
    uint8_t primitive; /* a step_primitive */
    uint8_t op_count;
    uint8_t first_channel; /* to `ops`, channel c of this step is channel first_channel + c */
    bool mirror;
    uint32_t wave; /* a step needs only steps of lower waves: see WAVES_PER_STAGE */
    int x, y;
    uint32_t constant_bytes;
    image_view src, dst;
    const point_op *ops;   /* in host memory */
    const void *constants; /* in host memory */
    void *counters;        /* zeroed before the image's first step */
    union {
        resample_params resample;
        window_params window; /* 1x1 for PRIMITIVE_PAD */
        float luma_scale;
    };
} image_step;

/* Waves are numbered stage by stage, so that the images of a batch stay in step even when their
 * draws skip different stages, and so that time can be charged to a stage. */
enum { WAVES_PER_STAGE = 1 << 16 };

INLINE int wave_stage(uint32_t wave)
{
    return (int)(wave / WAVES_PER_STAGE);
}

INLINE bool primitive_reduces(int kind)
{
    return kind == PRIMITIVE_LUMA_SUM;
}

INLINE bool primitive_has_window(int primitive)
{
    return primitive == PRIMITIVE_PAD || primitive == PRIMITIVE_FILTER;
}

/* A plain store has no operations, and changes neither direction nor type nor layout. */
INLINE bool primitive_has_plain_store(int kind)
{
    return kind == PRIMITIVE_TRANSPOSE || kind == PRIMITIVE_PAD;
}

/* The rows by which a step's work can be shared out. */
INLINE int step_height(const image_step *step)
{
    return primitive_reduces(step->primitive) ? step->src.shape.height : step->dst.shape.height;
}

/* The part of a step that lies in `count` rows from `first`. */
INLINE image_step step_strip(image_step step, int first, int count)
{
    image_rect src_rows = {0, first, step.src.shape.width, count};
    image_rect src_columns = {first, 0, count, step.src.shape.height};
    image_rect dst_rows = {0, first, step.dst.shape.width, count};

    if (step.primitive == PRIMITIVE_POINT || primitive_reduces(step.primitive))
        step.src = view_crop(step.src, src_rows);
    else if (step.primitive == PRIMITIVE_TRANSPOSE)
        step.src = view_crop(step.src, src_columns);
    else
        step.y += first;
    if (!primitive_reduces(step.primitive))
        step.dst = view_crop(step.dst, dst_rows);
    return step;
}
