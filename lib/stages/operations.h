/* The operations that the augmentation policies choose from. Each is some stage, applied. */
#pragma once

#include "lib/stages/sampling.h"

/* In torchvision's order, which puts those that have a sign together. */
typedef enum {
    OP_IDENTITY,
    OP_SHEAR_X, /* by a slope, about the top left corner */
    OP_SHEAR_Y,
    OP_TRANSLATE_X, /* by pixels */
    OP_TRANSLATE_Y,
    OP_ROTATE,
    OP_BRIGHTNESS, /* these four by a factor */
    OP_COLOR,
    OP_CONTRAST,
    OP_SHARPNESS,
    OP_POSTERIZE,
    OP_SOLARIZE, /* from a level of u8 */
    OP_AUTOCONTRAST,
    OP_EQUALIZE,
    OP_INVERT,
    OP_SOLARIZE_ADD,
    OP_COUNT
} policy_op;

/* `sampling` points to SAMPLING_ARGS. */
void plan_operation(image_plan *plan, policy_op op, double amount, const stage_arg *sampling);

/* How far torchvision's operations go in the last of a policy's bins. */
typedef struct {
    int bins;
    float shear, degrees, enhancement;
    double pixels, share; /* of a translation: so many, and so much of the side */
    int most_bits, fewest_bits;
} policy_space;

/* Applies an operation with the magnitude of one bin, and a random sign. */
void plan_binned_operation(image_plan *plan, const policy_space *space, policy_op op, int bin,
                           const stage_arg *sampling);

/* Two arguments: `filter`, and after it `value`. */
#define POLICY_ARGS(filter)                                                                       \
    SAMPLING_FILTER_ARG(filter),                                                                  \
    {                                                                                             \
        "value", "the colour of what a warp uncovers", ARG_CHANNELS, ANY_NUMBER, .is_color = true \
    }
