/* A step: one primitive applied to one image. It is plain data, and all that a backend ever sees.
 *
 * The planner has validated every step, so kernels neither check nor fail.
 *
 * Every primitive that makes an image ends in the same store, where fusion happens: its pixels go
 * through `ops`, are mirrored if `mirror` is set, and are written in the type and layout of `dst`.
 * Only PRIMITIVE_POINT has the operations from POINT_FIRST_UNSHARED on, and only it and the
 * reductions have a planar `src`: for the others, each plane is a step of its own.
 *
 * `src` and `dst` never overlap, and are aligned to their elements and no more. A kernel writes
 * the rows of `dst` and not a byte beside them. A CPU kernel reads only the rows of `src`; a GPU
 * kernel may read the whole of each aligned 16 bytes that they touch. */
#pragma once

#include "kernels/border.h"
#include "kernels/combine.h"
#include "kernels/components.h"
#include "kernels/field.h"
#include "kernels/gray_sums.h"
#include "kernels/hog.h"
#include "kernels/jpeg.h"
#include "kernels/matrix.h"
#include "kernels/noise.h"
#include "kernels/overlay.h"
#include "kernels/point.h"
#include "kernels/profile.h"
#include "kernels/rank.h"
#include "kernels/taps.h"
#include "kernels/tone.h"

enum { MAX_WINDOW = 255, MAX_STENCIL = 31, MAX_POINT_OPS = 16 };

/* Each has a row of traits in primitives.c. */
typedef enum {
    /* The store alone. Any type. */
    PRIMITIVE_POINT,
    /* dst(i, j) = src(j, i). Any type, and a plain store. */
    PRIMITIVE_TRANSPOSE,
    /* dst(i, j) = src(x + i, y + j), or the border. Any type, and a plain store. */
    PRIMITIVE_PAD,
    /* Separable, with taps that vary by position; dst(0, 0) is pixel (x, y) of the whole result.
     * Rows first. u8 is fixed point, rounded to u8 after each pass; f32, and u8 with `float_sums`,
     * is fmaf in tap order. */
    PRIMITIVE_RESAMPLE,
    /* Separable, with constant taps: `constants` holds window.width floats, then window.height.
     * The window of dst(i, j) begins at src(x + i, y + j). Rows first, by fmaf in tap order from
     * zero, with no rounding between the passes. u8 or f32. */
    PRIMITIVE_FILTER,
    /* Adds color_luma_units() of each pixel to the int64_t at `counters`. u8 or f32; no `dst`. */
    PRIMITIVE_LUMA_SUM,
    /* box_mean() of a window that is placed as for PRIMITIVE_FILTER; or see box_params. u8. */
    PRIMITIVE_BOX,
    /* rank_result() of the middle value of such a window, whose sides are odd and whose border is
     * replicated. u8 or f32. */
    PRIMITIVE_MEDIAN,
    /* rank_result() of its least or greatest value. `constants` is empty for the whole window, or
     * holds a byte for each place, row by row, that is 1 if the place counts. u8 or f32. */
    PRIMITIVE_ERODE,
    PRIMITIVE_DILATE,
    /* combine() of `src` and `other`, which have the shape of `dst`. u8 or f32. */
    PRIMITIVE_COMBINE,
    /* `src` under each overlay_patch that `constants` begins with, by overlay_pixel(). `src` and
     * `dst` both begin at pixel (x, y) of the whole result. `other` is zeroed, or is the image that
     * fills the one patch. u8 or f32. */
    PRIMITIVE_OVERLAY,
    /* Adds to the uint32_t histograms of the tiles, at `counters`. `src` is as wide as the grid,
     * and begins at its row y. `other` is zeroed, or is a mask of that size, whose zeros are not
     * counted. u8; no `dst`. */
    PRIMITIVE_HISTOGRAM,
    /* Turns the histograms at `data` into curves at `counters`. It reads no pixel; no `dst`. */
    PRIMITIVE_TONE_CURVES,
    /* Each pixel through the curves at `data` of the four nearest tiles, blended. `src` and `dst`
     * both begin at pixel (x, y) of the grid. u8. */
    PRIMITIVE_TONE_TILES,
    /* Turns the histogram at `data` into the curve, at `counters`, of the threshold that
     * threshold_find() gives. It reads no pixel; no `dst`. */
    PRIMITIVE_THRESHOLD_CURVE,
    /* Pixel (i, 0) of `dst`, which is u32, is level i of the histograms at `data`. It reads no
     * pixel, and has a plain store. */
    PRIMITIVE_COUNTS,
    /* Widens the channel_range of each channel, at `counters`. u8 or f32; no `dst`. */
    PRIMITIVE_RANGE,
    /* noise_add() of each element. `src` and `dst` begin at pixel (x, y). u8 or f32. */
    PRIMITIVE_NOISE,
    /* A copy, likewise from pixel (x, y), with a rectangle filled. Any type, and a plain store. */
    PRIMITIVE_FILL,
    /* NV12, from row y on, of three channels through `matrix`: the first of each pixel, and below
     * those the other two, as the nv12_mean() of 2x2 pixels. `src` is the whole image, and its
     * sides are even. Interleaved u8, and a plain store. */
    PRIMITIVE_TO_NV12,
    /* The way back, likewise, with chroma repeated. */
    PRIMITIVE_FROM_NV12,
    /* The whole of `src` as JPEG would give it back, from pixel (x, y) on. `constants` holds a byte
     * for each quantisation step of luma, row by row, and then of chroma. A fourth channel is
     * copied. u8. */
    PRIMITIVE_JPEG,
    /* What its stencil_kind says of a window that is placed as for PRIMITIVE_FILTER, and has sides
     * of at most MAX_STENCIL. `constants` holds a float for each place, row by row. u8 or f32. */
    PRIMITIVE_STENCIL,
    /* dst(i, j) is warp_sample() of the whole of `src` at warp_locate(x + i, y + j). The window's
     * side is 1 for the nearest pixel, 2 for linear and 4 for cubic. u8 or f32. */
    PRIMITIVE_WARP,
    /* profile_pixel() of each pixel, by the table that `other` is. Both images are interleaved, and
     * u8, u16 or f32. Inks become three channels. A plain store. */
    PRIMITIVE_PROFILE,
    /* field_span() from pixel (x, y), as two channels of f32. It has no `src`, and a plain store.
     */
    PRIMITIVE_FIELD,
    /* Adds to the gray_sums at `counters`. One channel of u8; no `dst`. */
    PRIMITIVE_GRAY_SUMS,
    /* The components of one channel of u8. An i32 `dst` gets their labels, from 1 in the order of
     * their first pixels, with 0 for the background and those that are too small; the uint32_t at
     * `counters` gets their number. A u8 `dst` gets `src` less those that are too small. */
    PRIMITIVE_COMPONENTS,
    /* A component_row for each of the labels in `src`, whose number is at `data`. The rest of `dst`
     * is left as it is. */
    PRIMITIVE_COMPONENT_ROWS,
    /* Each cell's hog_cell_mean() for each bin, as one channel of f32. `constants` holds the
     * hog_vector at which each bin begins. Interleaved u8 or f32. */
    PRIMITIVE_HOG_CELLS,
    /* Each block of such cells in turn, row by row, through hog_normalized(). */
    PRIMITIVE_HOG_BLOCKS,
    /* `src`, filled in where the one channel of `other` is not zero. Interleaved u8. The host runs
     * it, and may write between the rows of `dst`, which is never a plan's output. */
    PRIMITIVE_INPAINT,
    PRIMITIVE_COUNT
} step_primitive;

typedef struct {
    resample_axis horizontal, vertical;
    bool pillow_weights; /* u8 weights have PILLOW_WEIGHT_BITS, not short_weight_bits() */
    bool float_sums;     /* u8 is resampled as f32 is, and rounded only at the end */
} resample_params;

typedef struct {
    int width, height;
    image_border border;
} window_params;

typedef struct {
    image_rect rect;
    float value[MAX_CHANNELS]; /* by channel of the whole image */
} fill_params;

typedef enum {
    STENCIL_SUM,        /* of the pixels, weighted */
    STENCIL_SHARPEN,    /* the middle pixel, moved towards that sum by `factor` */
    STENCIL_DERIVATIVE, /* the sum as f32, whatever the source */
    STENCIL_MAGNITUDE,  /* the length of two sums, as f32; the second's weights follow */
    STENCIL_BILATERAL   /* a mean; a weight is 2^(constant + factor * colour distance^2) */
} stencil_kind;

typedef struct {
    stencil_kind kind;
    float factor, white;
} stencil_params;

/* Of one channel, the result may be COMBINE_COMPARE of the window's middle pixel with its mean. */
typedef struct {
    bool compares;
    combine_params comparison;
} box_params;

typedef enum {
    WARP_AFFINE,
    WARP_PERSPECTIVE,
    WARP_MAP,         /* `other` holds an x and a y for each pixel of the whole result, as f32 */
    WARP_RELATIVE_MAP /* the same, as offsets from that pixel */
} warp_kind;

typedef struct {
    warp_kind kind;
    /* By rows, from a pixel of the result, or its entry in the map, to a place in the source. */
    double matrix[9];
} warp_params;

typedef enum { INPAINT_TELEA, INPAINT_NS } inpaint_method;

typedef struct {
    inpaint_method method;
    int radius;
} inpaint_params;

typedef struct {
    uint8_t primitive; /* a step_primitive */
    uint8_t op_count;
    uint8_t first_channel; /* to `ops`, channel c of this step is channel first_channel + c */
    bool mirror;
    uint32_t wave; /* a step needs only steps of lower waves: see WAVES_PER_STAGE */
    int x, y;
    uint32_t constant_bytes;
    image_view src, other, dst;
    const point_op *ops;   /* in host memory */
    const void *constants; /* in host memory */
    void *counters;        /* a reduction's result; zeroed before the image's first step */
    const void *data;      /* an earlier step's counters */
    union {
        resample_params resample;
        struct {
            window_params window; /* 1x1 for PRIMITIVE_PAD */
            union {
                stencil_params stencil;
                warp_params warp;
                box_params box;
            };
        };
        float luma_scale;
        combine_params combine;
        overlay_params overlay;
        tone_params tone;
        threshold_params threshold;
        noise_params noise;
        fill_params fill;
        field_params field;
        byte_matrix matrix;
        jpeg_params jpeg;
        profile_params profile;
        components_params components;
        hog_params hog;
        inpaint_params inpaint;
    };
} image_step;

/* Waves are numbered stage by stage, so that the images of a batch stay in step even when their
 * draws skip different stages, and so that time can be charged to a stage. */
enum { WAVES_PER_STAGE = 1 << 16 };

INLINE int wave_stage(uint32_t wave)
{
    return (int)(wave / WAVES_PER_STAGE);
}

INLINE bool resample_is_fixed(const image_step *step)
{
    return step->src.shape.type == TYPE_U8 && !step->resample.float_sums;
}

INLINE bool stencil_gives_floats(int kind)
{
    return kind == STENCIL_DERIVATIVE || kind == STENCIL_MAGNITUDE;
}

/* The type of the pixels that a step hands to its store. */
INLINE int step_made_type(const image_step *step)
{
    bool widens = step->primitive == PRIMITIVE_STENCIL && stencil_gives_floats(step->stencil.kind);
    return widens ? (int)TYPE_F32 : step->src.shape.type;
}

/* The part of a fill's rectangle that lies in `part` of its step, from the corner of that. */
INLINE image_rect fill_within(const image_step *step, image_rect part)
{
    image_rect rect = rect_moved(step->fill.rect, -step->x - part.x, -step->y - part.y);
    int x = iclamp(rect.x, 0, part.width), y = iclamp(rect.y, 0, part.height);
    image_rect within = {x, y, iclamp(rect.x + rect.width, 0, part.width) - x,
                         iclamp(rect.y + rect.height, 0, part.height) - y};
    return within;
}

/* Where a table cannot stand for the whole chain, it still outruns a power at its start. */
INLINE bool starts_with_byte_power(const image_step *step, const point_op *ops)
{
    return step->src.shape.type == TYPE_U8 && step->op_count > 1 && ops->code == POINT_POWER;
}
