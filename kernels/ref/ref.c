#include "kernels/ref/ref.h"

#include "kernels/ref/primitives.h"

static const struct {
    void (*run)(const image_step *step, void *workspace);
    size_t (*workspace_bytes)(const image_step *step);
} primitives[PRIMITIVE_COUNT] = {
    [PRIMITIVE_POINT] = {ref_point, NULL},
    [PRIMITIVE_TRANSPOSE] = {ref_transpose, NULL},
    [PRIMITIVE_PAD] = {ref_pad, NULL},
    [PRIMITIVE_RESAMPLE] = {ref_resample, ref_resample_workspace},
    [PRIMITIVE_FILTER] = {ref_filter, ref_filter_workspace},
    [PRIMITIVE_LUMA_SUM] = {ref_luma_sum, NULL},
    [PRIMITIVE_BOX] = {ref_window, ref_window_workspace},
    [PRIMITIVE_MEDIAN] = {ref_window, ref_window_workspace},
    [PRIMITIVE_ERODE] = {ref_window, ref_window_workspace},
    [PRIMITIVE_DILATE] = {ref_window, ref_window_workspace},
    [PRIMITIVE_COMBINE] = {ref_combine, NULL},
    [PRIMITIVE_OVERLAY] = {ref_overlay, NULL},
    [PRIMITIVE_HISTOGRAM] = {ref_histogram, NULL},
    [PRIMITIVE_TONE_CURVES] = {ref_tone_curves, NULL},
    [PRIMITIVE_TONE_TILES] = {ref_tone_tiles, NULL},
    [PRIMITIVE_THRESHOLD_CURVE] = {ref_threshold_curve, NULL},
    [PRIMITIVE_COUNTS] = {ref_counts, NULL},
    [PRIMITIVE_RANGE] = {ref_range, NULL},
    [PRIMITIVE_NOISE] = {ref_noise, NULL},
    [PRIMITIVE_FILL] = {ref_fill, NULL},
    [PRIMITIVE_TO_NV12] = {ref_to_nv12, NULL},
    [PRIMITIVE_FROM_NV12] = {ref_from_nv12, NULL},
    [PRIMITIVE_JPEG] = {ref_jpeg, ref_jpeg_workspace},
    [PRIMITIVE_STENCIL] = {ref_stencil, NULL},
    [PRIMITIVE_WARP] = {ref_warp, NULL},
    [PRIMITIVE_PROFILE] = {ref_profile, NULL},
    [PRIMITIVE_FIELD] = {ref_field, NULL},
    [PRIMITIVE_GRAY_SUMS] = {ref_gray_sums, NULL},
    [PRIMITIVE_COMPONENTS] = {ref_components, ref_components_workspace},
    [PRIMITIVE_COMPONENT_ROWS] = {ref_component_rows, NULL},
    [PRIMITIVE_HOG_CELLS] = {ref_hog_cells, NULL},
    [PRIMITIVE_HOG_BLOCKS] = {ref_hog_blocks, NULL},
    [PRIMITIVE_INPAINT] = {ref_inpaint, ref_inpaint_workspace},
};

size_t ref_workspace_bytes(const image_step *step)
{
    size_t (*measure)(const image_step *) = primitives[step->primitive].workspace_bytes;
    return measure ? measure(step) : 0;
}

void ref_run(const image_step *step, void *workspace)
{
    primitives[step->primitive].run(step, workspace);
}
