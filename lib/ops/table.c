#include "lib/ops/ops.h"

const stage_def *const stage_table[] = {
    &stage_resize,       &stage_hqresize,   &stage_rrc,
    &stage_crop,         &stage_ccrop,      &stage_rcrop,
    &stage_pad,          &stage_padstack,   &stage_flip,
    &stage_rotate,       &stage_affine,     &stage_perspective,
    &stage_remap,        &stage_bc,         &stage_brightness,
    &stage_contrast,     &stage_saturation, &stage_hue,
    &stage_linear,       &stage_equalize,   &stage_clahe,
    &stage_autocontrast, &stage_gamma,      &stage_invert,
    &stage_posterize,    &stage_solarize,   &stage_threshold,
    &stage_histogram,    &stage_color,      &stage_ycbcr,
    &stage_gray,         &stage_channels,   &stage_noise,
    &stage_erase,        &stage_gauss,      &stage_blur,
    &stage_median,       &stage_bilateral,  &stage_sharpness,
    &stage_conv,         &stage_sobel,      &stage_laplacian,
    &stage_adaptive,     &stage_erode,      &stage_dilate,
    &stage_open,         &stage_close,      &stage_gradient,
    &stage_tophat,       &stage_blackhat,   &stage_jpeg,
    &stage_composite,    &stage_normalize,  &stage_convert,
    &stage_layout,       &stage_copy,       NULL,
};
