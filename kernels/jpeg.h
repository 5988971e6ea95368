/* The lossy half of JPEG, in the integer arithmetic that gives libjpeg-turbo's bytes.
 *
 * The transforms are the factorisation of Loeffler, Ligtenberg and Moschytz, with 13-bit constants
 * and two extra bits carried between the passes. */
#pragma once

#include "kernels/portable.h"

enum { JPEG_BLOCK = 8, JPEG_COEFFICIENTS = 64, DCT_CONSTANT_BITS = 13, DCT_EXTRA_BITS = 2 };
enum { JPEG_LUMA, JPEG_BLUE, JPEG_RED, JPEG_COMPONENTS };
enum { JPEG_RECIPROCAL_BITS = 19 };

typedef struct {
    bool subsampled; /* 4:2:0 rather than 4:4:4 */
} jpeg_params;

/* The place in a file of the coefficient at (x, y), which is reached along the diagonals. */
INLINE int jpeg_zigzag(int x, int y)
{
    bool is_late = x + y >= JPEG_BLOCK;
    x = is_late ? JPEG_BLOCK - 1 - x : x;
    y = is_late ? JPEG_BLOCK - 1 - y : y;
    int diagonal = x + y, place = diagonal * (diagonal + 1) / 2 + (diagonal % 2 ? y : x);
    return is_late ? JPEG_COEFFICIENTS - 1 - place : place;
}

INLINE int32_t descale(int32_t value, int bits)
{
    return (value + (1 << (bits - 1))) >> bits;
}

/* In 65536ths. Those of chroma are subtracted from half of its own colour. */
enum { JPEG_LUMA_OF_RED = 19595, JPEG_LUMA_OF_GREEN = 38470, JPEG_LUMA_OF_BLUE = 7471 };
enum { JPEG_BLUE_OF_RED = 11059, JPEG_BLUE_OF_GREEN = 21709 };
enum { JPEG_RED_OF_GREEN = 27439, JPEG_RED_OF_BLUE = 5329 };

INLINE int jpeg_luma(int red, int green, int blue)
{
    return descale(JPEG_LUMA_OF_RED * red + JPEG_LUMA_OF_GREEN * green + JPEG_LUMA_OF_BLUE * blue,
                   16);
}

/* Just under a half is added to round, so that 255.5 does not become 256. */
INLINE int jpeg_blue_chroma(int red, int green, int blue)
{
    return descale(32768 * blue - JPEG_BLUE_OF_RED * red - JPEG_BLUE_OF_GREEN * green - 1, 16) +
           128;
}

INLINE int jpeg_red_chroma(int red, int green, int blue)
{
    return descale(32768 * red - JPEG_RED_OF_GREEN * green - JPEG_RED_OF_BLUE * blue - 1, 16) + 128;
}

/* The way back. Green's are subtracted. */
enum { JPEG_RED_OF_CHROMA = 91881, JPEG_BLUE_OF_CHROMA = 116130 };
enum { JPEG_GREEN_OF_BLUE = 22554, JPEG_GREEN_OF_RED = 46802 };

/* What each colour adds to the luma, before it is clamped. */
INLINE int jpeg_red_offset(int red_chroma)
{
    return descale(JPEG_RED_OF_CHROMA * (red_chroma - 128), 16);
}

INLINE int jpeg_green_offset(int blue_chroma, int red_chroma)
{
    return descale(
        -JPEG_GREEN_OF_BLUE * (blue_chroma - 128) - JPEG_GREEN_OF_RED * (red_chroma - 128), 16);
}

INLINE int jpeg_blue_offset(int blue_chroma)
{
    return descale(JPEG_BLUE_OF_CHROMA * (blue_chroma - 128), 16);
}

INLINE int jpeg_red(int luma, int red_chroma)
{
    return iclamp(luma + jpeg_red_offset(red_chroma), 0, 255);
}

INLINE int jpeg_green(int luma, int blue_chroma, int red_chroma)
{
    return iclamp(luma + jpeg_green_offset(blue_chroma, red_chroma), 0, 255);
}

INLINE int jpeg_blue(int luma, int blue_chroma)
{
    return iclamp(luma + jpeg_blue_offset(blue_chroma), 0, 255);
}

/* Chroma sample `column` from the sum of its 2x2 pixels. The bias alternates, so that ties don't
 * drift. Past the right edge, pixels repeat; past the bottom, the last row of samples does. */
INLINE int jpeg_downsample(int sum, int column)
{
    return (sum + 1 + (column & 1)) >> 2;
}

/* The chroma sample, other than its own, that lies nearest to a pixel. */
INLINE int jpeg_neighbour(int pixel, int samples)
{
    return iclamp(pixel / 2 + (pixel & 1 ? 1 : -1), 0, samples - 1);
}

/* A plane this narrow is upsampled by repeating each sample. */
INLINE bool jpeg_repeats_chroma(int chroma_width)
{
    return chroma_width <= 2;
}

/* The triangle filter, down and then across: 3 parts of a pixel's own sample to 1 of the next. */
INLINE int jpeg_upsample_down(int own, int neighbour)
{
    return 3 * own + neighbour;
}

INLINE int jpeg_upsample_across(int own, int neighbour, int x)
{
    return (3 * own + neighbour + 8 - (x & 1)) >> 4;
}

/* The same filter where chroma is halved one way only. `at` is the pixel's place along that way. */
INLINE int jpeg_upsample_once(int own, int neighbour, int at)
{
    return (3 * own + neighbour + 1 + (at & 1)) >> 2;
}

/* The rotation in the even half of both transforms. */
INLINE void dct_rotate_even(int32_t *a, int32_t *b)
{
    int32_t shared = (*a + *b) * 4433;
    *a = shared + *a * 6270;
    *b = shared - *b * 15137;
}

/* The odd half, which is its own transpose, and so serves both directions. */
INLINE void dct_rotate_odd(int32_t *v)
{
    int32_t shared = (v[0] + v[1] + v[2] + v[3]) * 9633;
    int32_t outer = (v[0] + v[3]) * -7373, inner = (v[1] + v[2]) * -20995;
    int32_t even = (v[0] + v[2]) * -3196 + shared, odd = (v[1] + v[3]) * -16069 + shared;
    v[0] = v[0] * 12299 + outer + even;
    v[1] = v[1] * 25172 + inner + odd;
    v[2] = v[2] * 16819 + inner + even;
    v[3] = v[3] * 2446 + outer + odd;
}

/* Transforms eight values, `stride` apart, in place: first each row of samples less 128, and then
 * each column. The coefficients come out eight times too large. */
INLINE void dct_forward(int32_t *v, ptrdiff_t stride, bool first_pass)
{
    int32_t sum[4], odd[4];
    for (int i = 0; i < 4; i++) {
        sum[i] = v[i * stride] + v[(7 - i) * stride];
        odd[i] = v[i * stride] - v[(7 - i) * stride];
    }
    int32_t outer = sum[0] + sum[3], inner = sum[1] + sum[2];
    int32_t second = sum[0] - sum[3], sixth = sum[1] - sum[2];
    dct_rotate_even(&second, &sixth);
    dct_rotate_odd(odd);

    int bits = DCT_CONSTANT_BITS + (first_pass ? -DCT_EXTRA_BITS : DCT_EXTRA_BITS);
    v[0] = first_pass ? (outer + inner) * (1 << DCT_EXTRA_BITS)
                      : descale(outer + inner, DCT_EXTRA_BITS);
    v[4 * stride] = first_pass ? (outer - inner) * (1 << DCT_EXTRA_BITS)
                               : descale(outer - inner, DCT_EXTRA_BITS);
    v[2 * stride] = descale(second, bits);
    v[6 * stride] = descale(sixth, bits);
    for (int i = 0; i < 4; i++)
        v[(2 * i + 1) * stride] = descale(odd[i], bits);
}

/* Multiplying by this divides exactly up to 2^19 / 255 = 2056, and no dividend is much above 1024
 * and half a step. */
INLINE int32_t jpeg_reciprocal(int32_t step)
{
    return ceil_div(1 << JPEG_RECIPROCAL_BITS, step);
}

/* How many steps a coefficient of dct_forward() is stored as: halves round away from zero. */
INLINE int32_t jpeg_count_steps(int32_t coefficient, int32_t step, int32_t reciprocal)
{
    int32_t dividend = ((coefficient < 0 ? -coefficient : coefficient) + 4 * step) >> 3;
    int32_t count = dividend * reciprocal >> JPEG_RECIPROCAL_BITS;
    return coefficient < 0 ? -count : count;
}

/* What a decoder gets back for it. */
INLINE int32_t jpeg_quantize(int32_t coefficient, int32_t step, int32_t reciprocal)
{
    return jpeg_count_steps(coefficient, step, reciprocal) * step;
}

/* First each column of coefficients, and then each row, which leaves samples less 128. */
INLINE void dct_inverse(int32_t *v, ptrdiff_t stride, bool first_pass)
{
    int32_t outer = (v[0] + v[4 * stride]) * (1 << DCT_CONSTANT_BITS);
    int32_t inner = (v[0] - v[4 * stride]) * (1 << DCT_CONSTANT_BITS);
    int32_t second = v[2 * stride], sixth = v[6 * stride];
    dct_rotate_even(&second, &sixth);
    int32_t even[4] = {outer + second, inner + sixth, inner - sixth, outer - second};
    int32_t odd[4] = {v[stride], v[3 * stride], v[5 * stride], v[7 * stride]};
    dct_rotate_odd(odd);

    int bits = DCT_CONSTANT_BITS + (first_pass ? -DCT_EXTRA_BITS : DCT_EXTRA_BITS + 3);
    for (int i = 0; i < 4; i++) {
        v[i * stride] = descale(even[i] + odd[i], bits);
        v[(7 - i) * stride] = descale(even[i] - odd[i], bits);
    }
}

/* No picture's samples come near this before they are clamped. Beyond it libjpeg-turbo's 16-bit
 * SIMD wraps or saturates, and its C does otherwise, so only it can say what its result is. */
enum { JPEG_SAMPLE_LIMIT = 1 << 9 };

INLINE int jpeg_sample(int32_t transformed)
{
    return iclamp(transformed + 128, 0, 255);
}
