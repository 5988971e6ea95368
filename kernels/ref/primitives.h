/* The reference's primitives, and the loads and the store that they share. */
#pragma once

#include "kernels/step.h"

typedef struct {
    float channel[MAX_CHANNELS];
} ref_pixel;

ref_pixel ref_load(const image_view *view, int x, int y);

/* From the step's source, or from its window's border. */
float ref_load_element(const image_step *step, int x, int y, int channel);
ref_pixel ref_load_bordered(const image_step *step, int x, int y);

/* `pixel` is rounded to step_made_type() on the way in. */
void ref_store(const image_step *step, int x, int y, ref_pixel pixel);

/* How PRIMITIVE_RANGE hands in what it has found. */
void ref_widen_range(const image_step *step, int channel, float low, float high);

void ref_point(const image_step *step, void *workspace);
void ref_transpose(const image_step *step, void *workspace);
void ref_pad(const image_step *step, void *workspace);
void ref_combine(const image_step *step, void *workspace);
void ref_overlay(const image_step *step, void *workspace);
void ref_luma_sum(const image_step *step, void *workspace);
void ref_histogram(const image_step *step, void *workspace);
void ref_tone_curves(const image_step *step, void *workspace);
void ref_tone_tiles(const image_step *step, void *workspace);
void ref_threshold_curve(const image_step *step, void *workspace);
void ref_counts(const image_step *step, void *workspace);
void ref_range(const image_step *step, void *workspace);
void ref_profile(const image_step *step, void *workspace);
void ref_noise(const image_step *step, void *workspace);
void ref_fill(const image_step *step, void *workspace);
void ref_to_nv12(const image_step *step, void *workspace);
void ref_from_nv12(const image_step *step, void *workspace);
void ref_stencil(const image_step *step, void *workspace);
void ref_field(const image_step *step, void *workspace);
void ref_warp(const image_step *step, void *workspace);

size_t ref_resample_workspace(const image_step *step);
void ref_resample(const image_step *step, void *workspace);

size_t ref_filter_workspace(const image_step *step);
void ref_filter(const image_step *step, void *workspace);

size_t ref_window_workspace(const image_step *step);
void ref_window(const image_step *step, void *workspace);

size_t ref_jpeg_workspace(const image_step *step);
void ref_jpeg(const image_step *step, void *workspace);

void ref_gray_sums(const image_step *step, void *workspace);
void ref_hog_cells(const image_step *step, void *workspace);
void ref_hog_blocks(const image_step *step, void *workspace);

size_t ref_components_workspace(const image_step *step);
void ref_components(const image_step *step, void *workspace);
void ref_component_rows(const image_step *step, void *workspace);

size_t ref_inpaint_workspace(const image_step *step);
void ref_inpaint(const image_step *step, void *workspace);
