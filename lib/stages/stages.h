/* The stages, and the arguments and helpers that several families share. */
#pragma once

#include <float.h>

#include "lib/plan/lower.h"

/* Each is stage_NAME. They are listed to users in this order, under their families' titles. */
// clang-format off
#define STAGES(FAMILY, X) \
    FAMILY("Resizing") \
        X(resize) X(hqresize) X(rrc) X(scalejitter) X(bucket) \
    FAMILY("Cropping and padding") \
        X(crop) X(ccrop) X(rcrop) X(ioucrop) X(tile) X(trim) X(pad) X(padstack) X(zoomout) \
    FAMILY("Flipping, rotating and warping") \
        X(flip) X(rot90) X(rotate) X(deskew) X(translate) X(shear) X(affine) X(raffine) \
        X(tvaffine) X(perspective) X(rperspective) X(remap) X(elastic) \
    FAMILY("Brightness, contrast and colour") \
        X(bc) X(brightness) X(contrast) X(saturation) X(hue) X(hsv) X(linear) X(gamma) \
        X(invert) X(posterize) X(solarize) X(equalize) X(clahe) X(autocontrast) \
    FAMILY("Colour spaces and channels") \
        X(color) X(ycbcr) X(gray) X(channels) \
    FAMILY("Filters") \
        X(gauss) X(blur) X(median) X(bilateral) X(sharpness) X(conv) X(sobel) X(laplacian) \
        X(inpaint) \
    FAMILY("Thresholds and morphology") \
        X(threshold) X(adaptive) X(erode) X(dilate) X(open) X(close) X(gradient) X(tophat) \
        X(blackhat) X(despeckle) \
    FAMILY("Noise and distortion") \
        X(noise) X(erase) X(jpeg) \
    FAMILY("Augmentation policies") \
        X(randaugment) X(trivialaugment) X(autoaugment) X(augmix) X(mosaic) \
    FAMILY("Combining stages") \
        X(group) X(oneof) X(someof) X(views) \
    FAMILY("Bounding boxes") \
        X(sanitize) X(nms) X(boxes) \
    FAMILY("Drawing") \
        X(composite) X(text) X(line) X(arrow) X(circle) X(polygon) \
    FAMILY("Measuring") \
        X(measure) X(require) X(histogram) X(components) X(contours) X(minarearect) X(hog) \
    FAMILY("Types and layouts") \
        X(normalize) X(convert) X(layout) X(copy)
// clang-format on

#define NO_TITLE(title)
#define DECLARE_STAGE(name) extern const stage_def stage_##name;
STAGES(NO_TITLE, DECLARE_STAGE)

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

enum { SEEDS = 1000000000 };
#define SEED_ARG(what)                                                                          \
    {                                                                                           \
        "seed", "gives every image the same " what "; drawn for each unless given", ARG_NUMBER, \
            WHOLE(0, SEEDS - 1), .presence = OPTIONAL                                           \
    }

static inline stage_arg seed_of(image_plan *plan, stage_arg seed)
{
    return keyed(number_arg(seed.given ? seed.number : draw_below(plan, SEEDS)));
}

/* For a stage that makes its draws, and then applies a copy of itself that is given them, which is
 * what a replay records. */
static inline void plan_drawn_copy(image_plan *plan, const stage_def *stage,
                                   void (*lower)(image_plan *, const stage_arg *),
                                   const stage_arg *args)
{
    stage_def copy = *stage;
    copy.mode = TAKES_U8_OR_F32;
    copy.lower = lower;
    plan_stage(plan, &copy, args);
}

/* The arguments of the stages that others apply. */
enum { CROP_SIZE, CROP_X, CROP_Y, CROP_KEEP };
enum { KEEP_OVERLAPS, KEEP_CENTERS };
enum { PAD_AMOUNT, PAD_TO, PAD_MULTIPLE, PAD_ALIGN, PAD_BORDER, PAD_VALUE };
enum { EQUALIZE_ON, EQUALIZE_MATCH };
enum { EQUALIZE_OPENCV, EQUALIZE_PILLOW };

/* Applies `crop`. `keep` is its argument, and may be zeroed. */
void plan_crop(image_plan *plan, image_rect rect, stage_arg keep);

float intersection_over_union(const roccv_box *a, const roccv_box *b);

/* Strictly so. */
bool box_is_centred_in(const roccv_box *box, image_rect rect);

/* `resize` to an exact size, unrecorded. Returns the resampling that masks and boxes follow. */
resample_params emit_resize(image_plan *plan, int width, int height, bool antialias);

void emit_pillow_resize(image_plan *plan, int width, int height, resample_filter filter);

void emit_interleaved(image_plan *plan);

/* From black and white to 0 and 255. */
void emit_as_bytes(image_plan *plan);

/* One interleaved channel of u8, that is 0 just where all the image's colours are. */
void emit_nonzero(image_plan *plan);

/* The same of an ARG_FILE, which must have one channel, and the current image's size. */
plan_value plan_side_mask(image_plan *plan, stage_arg file);

enum { SKIP_FOURTH_CHANNEL = 1 << 3 };

/* For a per-channel operation: an array's fourth channel is like the others, but alpha is not. */
static inline uint8_t skip_alpha(const image_plan *plan)
{
    return plan_shape(plan).alpha ? SKIP_FOURTH_CHANNEL : 0;
}

/* As the stage `color` does. */
void emit_to_lab(image_plan *plan);
void emit_from_lab(image_plan *plan);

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
