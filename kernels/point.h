/* Point operations: what happens to one pixel, given nothing but that pixel.
 *
 * A pixel is four floats in the image's own units. Each operation leaves values that its `type`
 * holds exactly, so a chain gives the same bytes whether or not it stores them in between. */
#pragma once

#include "kernels/color.h"

typedef enum {
    /* Each channel on its own. On 8-bit input, any chain of these is one look-up table. */
    POINT_LINEAR,     /* a[c] * x + b[c] */
    POINT_QUANTIZE,   /* a[0] * x, truncated, above the type's black */
    POINT_NORMALIZE,  /* (a[0] * x - b[c]) / c[c] */
    POINT_BRIGHTNESS, /* blends with black by a[0] */
    POINT_CONTRAST, /* blends by a[0] with the mean luma: the sum at `data`, over b[0] b[1] b[2] */
    POINT_LINEAR_ABS, /* the absolute value of POINT_LINEAR, before it is rounded */
    POINT_LOOK_UP,    /* in the u8 curve of channel c, at `data` */

    /* The channels together. */
    POINT_SATURATION,  /* blends with the pixel's luma by a[0] */
    POINT_HUE,         /* turns by a[0] */
    POINT_PREMULTIPLY, /* colour by alpha */
    POINT_UNPREMULTIPLY,
    POINT_TO_GRAY, /* these three are OpenCV's, on u8; grey has one channel */
    POINT_TO_YCRCB,
    POINT_FROM_YCRCB,

    POINT_CODE_COUNT,
    POINT_FIRST_MIXING = POINT_SATURATION
} point_code;

typedef struct {
    uint8_t code;         /* a point_code */
    uint8_t type;         /* of the result */
    uint8_t skip_channel; /* bit c set: a per-channel operation leaves channel c as it is */
    float white;          /* the value of full intensity */
    float a[MAX_CHANNELS], b[MAX_CHANNELS], c[MAX_CHANNELS];
    const void *data; /* what an earlier step has counted, in the backend's memory */
} point_op;

/* torchvision's factor from 0..1 to an integer type, ahead of truncation. */
INLINE float quantize_scale(int type)
{
    return type == TYPE_U16 ? 65536.0f : 255.999f;
}

/* The channels that an operation leaves of `channels`. */
INLINE int point_channels_after(int code, int channels)
{
    return code == POINT_TO_GRAY ? 1 : channels;
}

INLINE bool point_ops_mix_channels(const point_op *ops, int count)
{
    for (int i = 0; i < count; i++)
        if (ops[i].code >= POINT_FIRST_MIXING)
            return true;
    return false;
}

/* The operations that are defined on the first three channels of u8. */
INLINE void point_mix_bytes(int code, uint8_t *pixel)
{
    if (code == POINT_TO_GRAY)
        pixel[0] = (uint8_t)color_opencv_gray(pixel[0], pixel[1], pixel[2]);
    else if (code == POINT_TO_YCRCB)
        color_to_ycrcb(pixel);
    else
        color_from_ycrcb(pixel);
}

/* In the next two functions `code` and `type` are the operation's own, given apart so that a
 * caller can make them constants, and so take the switches out of its loop. */

INLINE float point_channel(int code, int type, const point_op *op, float x, int channel)
{
    switch (code) {
    case POINT_LINEAR: return round_to_type(fmaf(op->a[channel], x, op->b[channel]), type);
    case POINT_QUANTIZE: {
        float level = floorf(fclamp(x * op->a[0], 0, type_white(type) - type_black(type)));
        return isnan(x) ? 0 : level + type_black(type);
    }
    case POINT_NORMALIZE: return (x * op->a[0] - op->b[channel]) / op->c[channel];
    case POINT_BRIGHTNESS: return color_blend(x, 0, op->a[0], op->white, type);
    case POINT_CONTRAST: {
        double sum = (double)*(const int64_t *)op->data;
        float mean = (float)(sum / ((double)op->b[0] * op->b[1] * op->b[2]));
        return color_blend(x, mean, op->a[0], op->white, type);
    }
    case POINT_LINEAR_ABS:
        return round_to_type(fabsf(fmaf(op->a[channel], x, op->b[channel])), type);
    case POINT_LOOK_UP: return ((const uint8_t *)op->data)[channel * 256 + ((int)x & 255)];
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
        color_turn_hue(pixel, op->a[0]);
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
    case POINT_TO_GRAY:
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
