/* The tuned kernels. To add one, declare it here and enter it in table.c. */
#pragma once

#include "kernels/cpu/codecs.h"
#include "kernels/cpu/tuned/level.h"

void LEVELED(point)(const image_step *step, void *workspace);
void LEVELED(transpose)(const image_step *step, void *workspace);
void LEVELED(pad)(const image_step *step, void *workspace);
void LEVELED(luma_sum)(const image_step *step, void *workspace);
void LEVELED(combine)(const image_step *step, void *workspace);
void LEVELED(overlay)(const image_step *step, void *workspace);

size_t LEVELED(resample_workspace)(const image_step *step);
void LEVELED(resample)(const image_step *step, void *workspace);

size_t LEVELED(filter_workspace)(const image_step *step);
void LEVELED(filter)(const image_step *step, void *workspace);

size_t LEVELED(box_workspace)(const image_step *step);
void LEVELED(box)(const image_step *step, void *workspace);

size_t LEVELED(median_workspace)(const image_step *step);
void LEVELED(median)(const image_step *step, void *workspace);

size_t LEVELED(morphology_workspace)(const image_step *step);
void LEVELED(morphology)(const image_step *step, void *workspace);

void LEVELED(histogram)(const image_step *step, void *workspace);
void LEVELED(range)(const image_step *step, void *workspace);
void LEVELED(field)(const image_step *step, void *workspace);
void LEVELED(noise)(const image_step *step, void *workspace);
void LEVELED(profile)(const image_step *step, void *workspace);
void LEVELED(fill)(const image_step *step, void *workspace);
void LEVELED(to_nv12)(const image_step *step, void *workspace);
void LEVELED(from_nv12)(const image_step *step, void *workspace);

size_t LEVELED(tone_tiles_workspace)(const image_step *step);
void LEVELED(tone_tiles)(const image_step *step, void *workspace);

size_t LEVELED(jpeg_workspace)(const image_step *step);
void LEVELED(jpeg)(const image_step *step, void *workspace);

size_t LEVELED(stencil_workspace)(const image_step *step);
void LEVELED(stencil)(const image_step *step, void *workspace);

void LEVELED(warp)(const image_step *step, void *workspace);

void LEVELED(gray_sums)(const image_step *step, void *workspace);

size_t LEVELED(components_workspace)(const image_step *step);
void LEVELED(components)(const image_step *step, void *workspace);

size_t LEVELED(component_rows_workspace)(const image_step *step);
void LEVELED(component_rows)(const image_step *step, void *workspace);

size_t LEVELED(hog_cells_workspace)(const image_step *step);
void LEVELED(hog_cells)(const image_step *step, void *workspace);

void LEVELED(run_lanes)(const lane_codes *codes, lane_text text, lane_stretch *stretch);
size_t LEVELED(canvas_bytes)(const jpeg_canvas *canvas);
bool LEVELED(paint_mcus)(const jpeg_canvas *canvas, const int16_t *blocks, int row);

void LEVELED(unfilter)(const uint8_t *filtered, const image_view *pixels);
