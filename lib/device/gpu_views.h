/* Moving single images between a GPU and the host, whatever their strides. These are slow, and are
 * for checking a GPU. */
#pragma once

#include "lib/device/gpu_executor.h"

/* Opens `aside`, which is untimed, and returns once `executor` has done all its work so far. Close
 * `aside` even if this fails. */
bool gpu_step_aside(const gpu_executor *executor, gpu_executor *aside, roccv_error *error);

/* Both wait until they are done. Fetching puts the extent in `memory`, and points `view` there. */
bool gpu_fetch(gpu_executor *executor, image_view *view, byte_buffer *memory, roccv_error *error);
bool gpu_put(gpu_executor *executor, image_view to, uint8_t *packed, roccv_error *error);

/* Puts zero for each NaN and infinity of an image on the host, and returns whether it had any. */
bool view_make_finite(const image_view *view);

/* Whether two images on the host have the same bits. Any NaN is as good as another. */
bool views_agree(const image_view *a, const image_view *b);
