/* Has a GPU encode the results of a batch that are to be written as JPEG, so that only their scans
 * cross the bus. */
#pragma once

#include "lib/device/gpu_executor.h"
#include "lib/sink/sink.h"

/* Set `downloaded.on_host`, and zero the rest. */
typedef struct {
    int quality; /* that `coding` is for, or 0 */
    jpeg_coding coding;
    ARRAY(result_part *) parts;
    ARRAY(image_view) images;
    gpu_scans scans;
    gpu_buffer downloaded;
} gpu_encoder;

/* The GPU's memory that encoding it takes. */
size_t encoder_scratch_bytes(const result_part *part);

/* Follows the launch of `items`, which make `parts`. It returns before the work is done. */
bool encoder_launch(gpu_encoder *encoder, gpu_executor *executor, const gpu_item *items,
                    result_part *const *parts, size_t count, roccv_error *error);

/* After a wait: gives each of its `parts` a `scan` on the host. If the GPU turns out to encode
 * wrongly and the CPU may stand in, it is left with no parts. */
bool encoder_collect(gpu_encoder *encoder, gpu_executor *executor, roccv_error *error);

void encoder_close(gpu_encoder *encoder, const gpu_device *gpu);
