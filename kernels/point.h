/* Point operations: what happens to one pixel, given nothing but that pixel.
 *
 * A pixel is four floats in the image's own units. Each operation leaves values that its `type`
 * holds exactly, so a chain gives the same bytes whether or not it stores them in between. */
#pragma once

#include "kernels/color.h"
#include "kernels/threshold.h"

typedef enum {
    /* Each channel on its own. On 8-bit input, any chain of these is one look-up table. */
    POINT_LINEAR,     /* a[c] * x + b[c] */
    POINT_LINEAR_ABS, /* the absolute value of that, before it is rounded */
    POINT_QUANTIZE,   /* a[0] * x, truncated, above the type's black */
    POINT_NORMALIZE,  /* (a[0] * x - b[c]) / c[c] */
    POINT_BRIGHTNESS, /* blends with black by a[0] */
    POINT_POSTERIZE,  /* a[0] * x, truncated to at most a[1], times a[2] */
    POINT_THRESHOLD,

    /* Likewise, but in PRIMITIVE_POINT alone, so that no other kernel has to hold their code. */
    POINT_CONTRAST, /* blends by a[0] with the mean luma: the sum at `data`, over b[0] b[1] b[2] */
    POINT_LOOK_UP,  /* in the u8 curve of channel c, at `data` */
    POINT_STRETCH,  /* the channel_range of channel c, at `data`, to black and white */
    POINT_POWER,    /* for u8, truncated */
    POINT_LAB_ROOT, /* these two give f32 */
    POINT_LAB_CUBE,

    /* The channels together, also in PRIMITIVE_POINT alone. */
    POINT_SATURATION,  /* blends with the pixel's luma by a[0] */
    POINT_HUE,         /* turns by a[0] */
    POINT_PREMULTIPLY, /* colour by alpha */
    POINT_UNPREMULTIPLY,
    POINT_SELECT, /* channel c is channel order[c] */
    POINT_MATRIX, /* for u8, truncated */
    POINT_TO_HSV,
    POINT_FROM_HSV,
    POINT_TO_YCRCB, /* these two are OpenCV's, on u8 */
    POINT_FROM_YCRCB,

    POINT_CODE_COUNT,
    POINT_FIRST_UNSHARED = POINT_CONTRAST,
    POINT_FIRST_MIXING = POINT_SATURATION
} point_code;

/* Each of the first three channels from the weights of those three, and an offset. For u8 they are
 * multiples of 2^-matrix_fraction_bits(), so sums in floats are exact, and equal those in integers.
 */
typedef struct {
    float row[3][4];
} color_matrix;

enum { SELECT_WHITE = MAX_CHANNELS };

typedef struct {
    uint8_t code;         /* a point_code */
    uint8_t type;         /* of the result */
    uint8_t skip_channel; /* bit c set: a per-channel operation leaves channel c as it is */
    uint8_t channels;     /* of the result, for POINT_SELECT and POINT_MATRIX; else 0 */
    float white;          /* the value of full intensity */
    union {
        struct {
            float a[MAX_CHANNELS], b[MAX_CHANNELS], c[MAX_CHANNELS];
        };
        threshold_rule threshold;
        power_curve power;
        color_matrix matrix;
        int order[MAX_CHANNELS];
    };
    const void *data; /* what an earlier step has counted, in the backend's memory */
} point_op;

/* The range_key() of the greatest value, and that of the least one's negative. So both are found
 * by an integer maximum that starts from zero. */
typedef struct {
    uint32_t low, high;
} channel_range;

/* Keys are in the order of their values. */
INLINE uint32_t range_key(float value)
{
    uint32_t bits = float_bits(value + 0.0f);
    return bits >> 31 ? ~bits : bits | 0x80000000u;
}

INLINE float range_value(uint32_t key)
{
    return bits_float(key >> 31 ? key & 0x7fffffff : ~key);
}

/* A flat channel stays as it is. */
INLINE float range_stretch(const channel_range *range, float x, float white, int type)
{
    float low = -range_value(range->low), high = range_value(range->high);
    float stretched = fclamp((x - low) / ((high - low) * (1 / white)), 0, white);
    return high > low ? (type == TYPE_U8 ? floorf(stretched) : stretched) : x;
}

/* torchvision's factor from 0..1 to an integer type, ahead of truncation. */
INLINE float quantize_scale(int type)
{
    return type == TYPE_U16 ? 65536.0f : 255.999f;
}

/* The channels that an operation leaves of `channels`. */
INLINE int point_channels_after(const point_op *op, int channels)
{
    return op->channels ? op->channels : channels;
}

INLINE bool point_ops_reach(const point_op *ops, int count, point_code first)
{
    for (int i = 0; i < count; i++)
        if (ops[i].code >= first)
            return true;
    return false;
}

INLINE bool point_ops_mix_channels(const point_op *ops, int count)
{
    return point_ops_reach(ops, count, POINT_FIRST_MIXING);
}

/* The operations that are defined on the first three channels of u8. */
INLINE void point_mix_bytes(int code, uint8_t *pixel)
{
    if (code == POINT_TO_YCRCB)
        color_to_ycrcb(pixel);
    else
        color_from_ycrcb(pixel);
}

/* Comparisons, since an index would take a GPU's pixel out of its registers. */
INLINE void point_select(const point_op *op, float *pixel)
{
    float first = pixel[0], second = pixel[1], third = pixel[2], fourth = pixel[3];
    for (int c = 0; c < MAX_CHANNELS; c++) {
        int from = op->order[c];
        float early = from == 0 ? first : second, late = from == 2 ? third : fourth;
        pixel[c] = from == SELECT_WHITE ? op->white : from < 2 ? early : late;
    }
}

INLINE void point_weigh(const color_matrix *matrix, float *pixel, int type)
{
    float first = pixel[0], second = pixel[1], third = pixel[2];
    for (int c = 0; c < 3; c++) {
        const float *row = matrix->row[c];
        float sum = fmaf(row[2], third, fmaf(row[1], second, fmaf(row[0], first, row[3])));
        pixel[c] = type == TYPE_U8 ? floorf(fclamp(sum, 0, UINT8_MAX)) : sum;
    }
}

/* In the next two functions `code` and `type` are the operation's own, given apart so that a
 * caller can make them constants, and so take the switches out of its loop. */

INLINE float point_channel(int code, int type, const point_op *op, float x, int channel)
{
    switch (code) {
    case POINT_LINEAR: return round_to_type(fmaf(op->a[channel], x, op->b[channel]), type);
    case POINT_LINEAR_ABS:
        return round_to_type(fabsf(fmaf(op->a[channel], x, op->b[channel])), type);
    case POINT_QUANTIZE: {
        float level = floorf(fclamp(x * op->a[0], 0, type_white(type) - type_black(type)));
        return isnan(x) ? 0 : level + type_black(type);
    }
    case POINT_NORMALIZE: return (x * op->a[0] - op->b[channel]) / op->c[channel];
    case POINT_BRIGHTNESS: return color_blend(x, 0, op->a[0], op->white, type);
    case POINT_POSTERIZE: return floorf(fclamp(x * op->a[0], 0, op->a[1])) * op->a[2];
    case POINT_THRESHOLD: return threshold_apply(&op->threshold, x, type);
    case POINT_CONTRAST: {
        double sum = (double)*(const int64_t *)AS_GLOBAL(op->data);
        float mean = (float)(sum / ((double)op->b[0] * op->b[1] * op->b[2]));
        return color_blend(x, mean, op->a[0], op->white, type);
    }
    case POINT_LOOK_UP:
        return ((const uint8_t *)AS_GLOBAL(op->data))[channel * 256 + ((int)x & 255)];
    case POINT_STRETCH:
        return range_stretch((const channel_range *)AS_GLOBAL(op->data) + channel, x, op->white,
                             type);
    case POINT_POWER:
        return type == TYPE_U8 ? floorf(color_power(&op->power, x)) : color_power(&op->power, x);
    case POINT_LAB_ROOT: return color_lab_root(x);
    case POINT_LAB_CUBE: return color_lab_cube(x);
    default: return x;
    }
}

INLINE void point_mix(int code, int type, const point_op *op, float *pixel)
{
    switch (code) {
    case POINT_SATURATION: {
        float luma = color_luma(pixel[0], pixel[1], pixel[2], type);
        for (int c = 0; c < 3; c++)
            pixel[c] = color_blend(pixel[c], luma, op->a[0], op->white, type);
        break;
    }
    case POINT_HUE:
        for (int c = 0; c < 3; c++)
            pixel[c] *= 1 / op->white;
        color_turn_hue(pixel, op->a[0], type);
        for (int c = 0; c < 3; c++)
            pixel[c] =
                type == TYPE_U8 ? floorf(pixel[c] * quantize_scale(type)) : pixel[c] * op->white;
        break;
    case POINT_PREMULTIPLY:
        for (int c = 0; c < 3; c++)
            pixel[c] = round_to_type(pixel[c] * pixel[3] / op->white, type);
        break;
    case POINT_UNPREMULTIPLY:
        for (int c = 0; c < 3; c++) {
            float color = pixel[3] > 0 ? pixel[c] * op->white / pixel[3] : pixel[c];
            pixel[c] = type == TYPE_U8 ? floorf(fclamp(color, 0, op->white)) : color;
        }
        break;
    case POINT_SELECT: point_select(op, pixel); break;
    case POINT_MATRIX: point_weigh(&op->matrix, pixel, type); break;
    case POINT_TO_HSV: color_to_hsv(pixel, type); break;
    case POINT_FROM_HSV: color_from_hsv(pixel, type); break;
    case POINT_TO_YCRCB:
    case POINT_FROM_YCRCB: {
        uint8_t bytes[3];
        for (int c = 0; c < 3; c++)
            bytes[c] = (uint8_t)(int)pixel[c];
        point_mix_bytes(code, bytes);
        for (int c = 0; c < 3; c++)
            pixel[c] = bytes[c];
        break;
    }
    default: break;
    }
}

/* One channel through a chain that mixes none: an entry of the chain's table. */
INLINE float point_chain_channel(const point_op *ops, int count, float x, int channel)
{
    for (const point_op *op = ops; op < ops + count; op++)
        if (!(op->skip_channel >> channel & 1))
            x = point_channel(op->code, op->type, op, x, channel);
    return x;
}
