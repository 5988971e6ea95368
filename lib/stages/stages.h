/* The stages, and the arguments and helpers that several families share. */
#pragma once

#include <float.h>

#include "lib/plan/lower.h"

/* Each is stage_NAME. They are listed to users in this order. */
// clang-format off
#define STAGES(X) \
    X(resize) X(hqresize) X(rrc) X(crop) X(ccrop) X(rcrop) X(pad) X(padstack) X(flip) X(rotate) \
    X(affine) X(perspective) X(remap) X(bc) X(brightness) X(contrast) X(saturation) X(hue) \
    X(linear) X(equalize) X(clahe) X(autocontrast) X(gamma) X(invert) X(posterize) X(solarize) \
    X(threshold) X(histogram) X(color) X(ycbcr) X(gray) X(channels) X(noise) X(erase) X(gauss) \
    X(blur) X(median) X(bilateral) X(sharpness) X(conv) X(sobel) X(laplacian) X(adaptive) \
    X(erode) X(dilate) X(open) X(close) X(gradient) X(tophat) X(blackhat) X(jpeg) X(composite) \
    X(sanitize) X(nms) X(boxes) X(normalize) X(convert) X(layout) X(copy)
// clang-format on

#define DECLARE_STAGE(name) extern const stage_def stage_##name;
STAGES(DECLARE_STAGE)

enum { NORMALIZE_MEAN, NORMALIZE_STD };

/* The usual tolerances. */
#define EXACT "exact"
#define ONE_LEVEL "within one level"

/* Ranges, for the `numbers`, `min` and `max` of an arg_def. */
#define ANY_NUMBER .min = -INFINITY, .max = INFINITY
#define ABOVE_ZERO .min = FLT_MIN, .max = INFINITY
#define FROM_ZERO .min = 0, .max = INFINITY
#define WHOLE(low, high) .numbers = NUMBERS_WHOLE, .min = (low), .max = (high)
#define ODD(low, high) .numbers = NUMBERS_ODD, .min = (low), .max = (high)

#define SIZE_ARG(help)                                                         \
    {                                                                          \
        "size", help, ARG_SIZE, WHOLE(1, ROCCV_MAX_SIDE), .presence = REQUIRED \
    }
#define SWITCH_ARG(name, help, on)                                   \
    {                                                                \
        name, help, ARG_NUMBER, WHOLE(0, 1), .fallback.number = (on) \
    }

#define BORDER_ARG(usual)                                                             \
    {                                                                                 \
        "border", "what lies beyond the edge", ARG_CHOICE, .choices = border_names,   \
                                                           .fallback.number = (usual) \
    }

/* Two arguments: `border`, and after it `value`. */
#define BORDER_ARGS(usual)                                                                     \
    BORDER_ARG(usual),                                                                         \
    {                                                                                          \
        "value", "the colour of a constant border", ARG_CHANNELS, ANY_NUMBER, .is_color = true \
    }

enum { SKIP_FOURTH_CHANNEL = 1 << 3 };

/* For a per-channel operation: an array's fourth channel is like the others, but alpha is not. */
static inline uint8_t skip_alpha(const image_plan *plan)
{
    return plan_shape(plan).alpha ? SKIP_FOURTH_CHANNEL : 0;
}

/* Puts the alpha of `source`, if it has any, in place of the current image's. */
void restore_alpha(image_plan *plan, plan_value source);

/* An ARG_CHANNELS as a pixel of the current image. It is opaque unless it lists an alpha. */
void color_of(const image_plan *plan, stage_arg color, float pixel[MAX_CHANNELS]);

extern const char *const border_names[];

/* `border` points to the two arguments of BORDER_ARGS. */
image_border border_of(const image_plan *plan, const stage_arg *border);

static inline window_params window_of(const image_plan *plan, stage_arg size,
                                      const stage_arg *border)
{
    return (window_params){arg_width(size), arg_height(size), border_of(plan, border)};
}
