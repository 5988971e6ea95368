/* The stages, and the arguments and helpers that several families share. */
#pragma once

#include <float.h>

#include "lib/plan/lower.h"

extern const stage_def stage_resize, stage_hqresize, stage_rrc;
extern const stage_def stage_crop, stage_ccrop, stage_rcrop, stage_pad, stage_padstack, stage_flip;
extern const stage_def stage_bc, stage_brightness, stage_contrast, stage_saturation, stage_hue;
extern const stage_def stage_linear, stage_equalize, stage_clahe;
extern const stage_def stage_color, stage_ycbcr, stage_gray, stage_channels;
extern const stage_def stage_gamma, stage_invert, stage_posterize, stage_solarize;
extern const stage_def stage_autocontrast, stage_threshold, stage_histogram;
extern const stage_def stage_noise, stage_erase;
extern const stage_def stage_gauss, stage_blur, stage_median, stage_adaptive;
extern const stage_def stage_erode, stage_dilate, stage_open, stage_close;
extern const stage_def stage_gradient, stage_tophat, stage_blackhat;
extern const stage_def stage_rotate, stage_affine, stage_perspective, stage_remap;
extern const stage_def stage_conv, stage_sobel, stage_laplacian, stage_sharpness, stage_bilateral;
extern const stage_def stage_jpeg;
extern const stage_def stage_composite;
extern const stage_def stage_nms, stage_boxes;
extern const stage_def stage_normalize, stage_convert, stage_layout, stage_copy;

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
