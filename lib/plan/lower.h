/* What a stage's lower() is written with.
 *
 * Each emit_ function applies one primitive to the current image, and its result becomes the
 * current image. Emit the simplest steps that are right: the planner fuses them. After a failure
 * they all do nothing, so a stage has no errors to pass on. */
#pragma once

#include "lib/plan/plan.h"

image_shape plan_shape(const image_plan *plan);

/* For a stage that uses an image twice: note it, and later make it the current one again. */
plan_value plan_current(const image_plan *plan);
void plan_resume(image_plan *plan, plan_value image);

image_shape plan_shape_of(const image_plan *plan, plan_value image);

/* The image that an ARG_FILE names, upright and interleaved, in the type that its file has. It can
 * be a step's second source as it is, or be made current and worked on first. If it cannot be read,
 * the plan fails and the current image stands in for it. Messages name it by plan_side_path(). */
plan_value plan_side_image(image_plan *plan, stage_arg file);
const char *plan_side_path(const image_plan *plan, plan_value image);

/* The same, for an image that is read already. */
plan_value plan_add_side(image_plan *plan, const side_image *side);

/* Makes a part of another sample the current image, upright. NULL if the plan has failed. */
plan_partner *plan_add_partner(image_plan *plan, const input_sample *sample,
                               const sample_part *part);

/* The boxes on the current image. A stage may reorder them, and keep only the first few. */
roccv_box *plan_boxes(image_plan *plan, size_t *count);
void plan_keep_boxes(image_plan *plan, size_t count);

/* If not, a stage need not add its findings, nor emit what only they need. */
bool plan_wants_measures(const image_plan *plan);

/* Set its first six, with only the layout of its `source`. */
void plan_add_finding(image_plan *plan, plan_finding finding);

/* For its name. */
input_entry plan_input(image_plan *plan);

/* The largest width and height that reach this stage in the whole job. */
image_shape plan_largest_shape(image_plan *plan);

/* Full intensity in the current image. A widened u16 image keeps its 65535. */
float plan_white(const image_plan *plan);

/* A pixel value from an argument, as the current image holds it. */
float plan_pixel_value(const image_plan *plan, double value);

/* Fails this input. */
__attribute__((format(printf, 2, 3))) void plan_reject(image_plan *plan, const char *format, ...);

/* Gives it no result, though that is no fault. */
__attribute__((format(printf, 3, 4))) void plan_leave_out(image_plan *plan, roccv_reason reason,
                                                          const char *format, ...);

/* For a stage whose steps depend on the pixels: computes now, on the host, what prepare() makes of
 * the current image. That returns the reduction whose counters are wanted, or 0 if the image is.
 * The plan stays as it was. The result is good until the next look; it is NULL after a failure, and
 * where only a plan's shape is tried. */
const plan_finding *plan_look(image_plan *plan, int (*prepare)(image_plan *plan));

/* Applies another stage, from one that DRAWS_STAGES. Arguments left zeroed take their defaults. */
void plan_stage(image_plan *plan, const stage_def *stage, const stage_arg args[MAX_STAGE_ARGS]);

#define STAGE_ARGS(...) ((const stage_arg[MAX_STAGE_ARGS]){__VA_ARGS__})

/* Draws and applies the stages of one branch. Each `turn` has draws of its own. */
void plan_branch(image_plan *plan, stage_arg branches, int branch, int turn);

/* Applies lower_part() to the current image once for each weight, and adds up the results. A replay
 * has them as the branches of a group. */
void plan_blend(image_plan *plan, stage_arg weights,
                void (*lower_part)(image_plan *plan, const stage_arg *args, int part),
                const stage_arg *args);

/* The stage's next random numbers. Pixels for a seed depend on the order of these calls. */
float draw_between(image_plan *plan, float low, float high);
int draw_below(image_plan *plan, int count);
uint64_t draw_bits(image_plan *plan);
float draw_normal(image_plan *plan);
/* The logarithm, since a small shape gives numbers that no double holds. */
double draw_log_gamma(image_plan *plan, double shape);
/* An index, of which some must have a weight above 0. */
int draw_weighted(image_plan *plan, const double *weights, int count);

/* Costs nothing. `rect` lies inside the image. */
void emit_crop(image_plan *plan, image_rect rect);

void emit_flip(image_plan *plan, bool horizontal, bool vertical);
void emit_transpose(image_plan *plan);
/* `orientation` is EXIF's. */
void emit_upright(image_plan *plan, int orientation);
void emit_layout(image_plan *plan, bool planar);

/* The part `rect` of the image and its endless border. */
void emit_pad(image_plan *plan, image_rect rect, image_border border);

/* Each image, with its endless border, fills the place of its piece, over those before it. Together
 * the places cover the result, from (0, 0). Masks and boxes follow the first image. */
void emit_join(image_plan *plan, const plan_value *images, const plan_piece *pieces, int count,
               image_border border);

/* The result has the operation's type. Its `white` is filled in. */
void emit_point(image_plan *plan, point_op op);

/* The same, for an operation that reads what a reduction has counted. */
void emit_point_with(image_plan *plan, point_op op, int reduction);

/* scale * x + offset, rounded to `type`. */
void emit_linear(image_plan *plan, element_type type, float scale, float offset);

/* Channel c of the result is channel order[c], or SELECT_WHITE; as the fourth, that is alpha. */
void emit_select(image_plan *plan, const int *order, int channels);

/* Of a colour image. `channels` is the image's own count, or 1 for the first row alone. */
void emit_matrix(image_plan *plan, color_matrix matrix, int channels);

/* From and to three channels of u8, whose sides are even. */
void emit_to_nv12(image_plan *plan, color_matrix matrix);
void emit_from_nv12(image_plan *plan, color_matrix matrix);

/* Of an interleaved image of the samples that the profile describes, with or without alpha. */
void emit_to_srgb(image_plan *plan, const srgb_conversion *conversion);

/* OpenCV's RGB2GRAY, unless the image is grey already. */
void emit_gray(image_plan *plan);

void emit_noise(image_plan *plan, noise_params noise);
void emit_fill(image_plan *plan, fill_params fill);

/* The histogram of each channel of u8, as an image that no stage takes. `mask` is NULL, or one
 * channel of u8 of the same size, whose zeros are not counted. */
void emit_counts(image_plan *plan, const plan_value *mask);

void emit_resample(image_plan *plan, resample_params resample);

/* The anchor, the place in the window that lies on the result's pixel, is (width / 2, height / 2)
 * unless it is given. */
void emit_window(image_plan *plan, step_primitive primitive, window_params window);
void emit_box_comparison(image_plan *plan, window_params window, combine_params comparison);
void emit_window_at(image_plan *plan, step_primitive primitive, window_params window, int anchor_x,
                    int anchor_y, const void *constants, size_t bytes);
void emit_filter(image_plan *plan, window_params window, const float *across, const float *down);

/* `constants` has a float for each place in the window, or two windows of them for a magnitude. */
void emit_stencil(image_plan *plan, window_params window, stencil_params stencil,
                  const float *constants);

/* Matrices by rows, between places in which pixel (0, 0) is centred on the origin. */
typedef struct {
    double forward[9];  /* from the image to the result */
    double backward[9]; /* its inverse */
    int width, height;  /* of the result */
} warp_transform;

/* The window's side is 1 for the nearest pixel, 2 for linear and 4 for cubic. */
void emit_warp(image_plan *plan, const warp_transform *transform, window_params window);

/* The same, where `map` has two f32 channels, and gives the result its size. */
void emit_remap(image_plan *plan, plan_value map, warp_params warp, window_params window);

/* The same, by a map of offsets that is made on the device. */
void emit_displacement(image_plan *plan, field_params field, window_params window);

/* `other` has the current image's shape. */
void emit_combine(image_plan *plan, plan_value other, combine_params combination);

/* `image` fills `place`, which lies within the current image, and `mask` is NULL or has its size.
 * Both are interleaved, and of the current image's type. */
void emit_overlay(image_plan *plan, const plan_value *image, const plan_value *mask,
                  image_rect place);

/* Of colour. Their shapes follow them. */
void emit_patches(image_plan *plan, byte_span patches, int count);

/* These take one interleaved channel of u8. The second returns the node that counts the labels. */
void emit_despeckled(image_plan *plan, components_params components);
int emit_labels(image_plan *plan, components_params components);
void emit_component_rows(image_plan *plan, int labels);

/* These too take an interleaved image. */
void emit_hog_cells(image_plan *plan, hog_params hog, const hog_vector *starts);
void emit_hog_blocks(image_plan *plan, hog_params hog);
void emit_inpaint(image_plan *plan, plan_value mask, inpaint_params inpaint);

/* The image is interleaved. */
void emit_jpeg(image_plan *plan, jpeg_params jpeg, const uint8_t steps[2 * JPEG_COEFFICIENTS]);

void emit_tone_tiles(image_plan *plan, tone_params tone, int curves);

/* These return their reduction, and the current image stays. */
int emit_tone_curves(image_plan *plan, tone_params tone);
int emit_threshold_curve(image_plan *plan, threshold_params threshold);
int emit_range(image_plan *plan);
int emit_luma_sum(image_plan *plan, float scale);
int emit_gray_sums(image_plan *plan);
