#include "lib/ops/ops.h"

const stage_def *const stage_table[] = {
    &stage_resize,     &stage_rrc,  &stage_crop,  &stage_ccrop,      &stage_rcrop,
    &stage_pad,        &stage_flip, &stage_bc,    &stage_brightness, &stage_contrast,
    &stage_saturation, &stage_hue,  &stage_gauss, &stage_normalize,  &stage_convert,
    &stage_layout,     &stage_copy, NULL,
};
