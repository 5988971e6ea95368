/* Never trusting an untried GPU. The CPU gives the same bytes, so the first result to pass through
 * each kernel is compared with the CPU's, before anyone sees it.
 *
 * A kernel that is wrong sets the executor's `distrust`. That is also the error of these functions,
 * unless the CPU may stand in. */
#pragma once

#include "lib/codec/codec.h"
#include "lib/device/gpu_executor.h"

/* Launches the executor's steps, which are those of `items`, if all their kernels are right. */
bool untried_launch(gpu_executor *executor, const gpu_item *items, size_t count,
                    roccv_error *error);

/* A file that the GPU has decoded, and not refused. */
typedef struct {
    const gpu_jpeg *jpeg;
    const uint8_t *file; /* on the host */
    image_rect wanted;
    const roccv_decode_options *options;
} decoded_file;

/* Sets `needs_cpu` if the CPU is to decode the file after all. */
bool untried_check_decode(gpu_executor *executor, decoded_file decoded, bool *needs_cpu,
                          roccv_error *error);

/* The same for a `scan` that the GPU has made of `pixels`, which are still there. */
bool untried_check_encode(gpu_executor *executor, encode_request encoded, bool *needs_cpu,
                          roccv_error *error);
