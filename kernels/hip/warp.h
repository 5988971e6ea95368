/* What the warping kernels share. */
#pragma once

#include "kernels/hip/load.h"
#include "kernels/hip/store.h"
#include "kernels/warp.h"

enum { MAP_MARGIN = 2 }; /* pixels by which a map may bulge between the corners */

/* The least and the greatest positions of some pixels. */
struct position_range {
    warp_position low, high;
};

INLINE position_range corner_range(const image_step &step, image_rect rect, int corner, int taps)
{
    warp_position at = warp_locate(&step, step.x + rect.x + corner % 2 * (rect.width - 1),
                                   step.y + rect.y + corner / 2 * (rect.height - 1), taps);
    return {at, at};
}

INLINE position_range joined(position_range a, position_range b)
{
    return {{imin(a.low.x, b.low.x), imin(a.low.y, b.low.y)},
            {imax(a.high.x, b.high.x), imax(a.high.y, b.high.y)}};
}

/* The source pixels around the corners of a tile, inside the image or not. */
INLINE image_rect footprint(const image_step &step, position_range corners, int taps)
{
    int margin = step.warp.kind >= WARP_MAP ? MAP_MARGIN : 0;
    int x = warp_first(corners.low.x, taps) - margin, y = warp_first(corners.low.y, taps) - margin;
    return {x, y, warp_first(corners.high.x, taps) + taps + margin - x,
            warp_first(corners.high.y, taps) + taps + margin - y};
}

/* Locating a pixel is dear, so four neighbouring threads take a corner each. */
DEVICE position_range find_corners(const image_step &step, image_rect rect, int taps)
{
    position_range range = corner_range(step, rect, (int)threadIdx.x % 4, taps);
#pragma unroll
    for (int partner = 1; partner <= 2; partner++) {
        auto theirs = [&](warp_position at) -> warp_position {
            return {__shfl_xor(at.x, partner), __shfl_xor(at.y, partner)};
        };
        range = joined(range, {theirs(range.low), theirs(range.high)});
    }
    return range;
}

/* In integers: two products for each row and channel. */
template <int CHANNELS>
DEVICE void sample_linear(uint32_t *pixel, const uint8_t *first, int stride, warp_position position)
{
    uint32_t right = position.x & (PHASES - 1), lower = position.y & (PHASES - 1);
    uint32_t across = right * 0xffff + PHASES; /* the left weight, and above it the right */
#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
        pixel[c] = PHASES * PHASES / 2;
#pragma unroll
    for (int y = 0; y < WARP_LINEAR; y++) {
        uint32_t words[2] = {}, weights = across * (y ? lower : PHASES - lower);
        read_words<(CHANNELS + 1) / 2>(words, first + y * stride);
        add_two_pixels<CHANNELS>(pixel, weights, words[0], words[1]);
    }
#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
        pixel[c] >>= 2 * PHASE_BITS;
}

/* warp_sample()'s sum, of the values that at(right, down) gives. */
template <int TAPS, typename At>
DEVICE float weigh_window(warp_position position, border_mode border, At at)
{
    float sum = 0;
#pragma unroll
    for (int j = 0; j < TAPS; j++) {
        float across = 0;
#pragma unroll
        for (int i = 0; i < TAPS; i++)
            across = fmaf(warp_weight(position.x, i, TAPS, border), at(i, j), across);
        sum = fmaf(warp_weight(position.y, j, TAPS, border), across, sum);
    }
    return sum;
}

/* For plan_warp(). Each returns whether it takes the job. */
bool plan_affine_bytes(gpu_job *job);
bool plan_warp_of_floats(gpu_job *job);
