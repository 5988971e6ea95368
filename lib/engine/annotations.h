/* What a job, a worker and a task hold for --masks and --boxes. */
#pragma once

#include "lib/device/cpu_executor.h"
#include "lib/sink/coco_write.h"
#include "lib/source/mask_file.h"

typedef struct {
    mask_place masks;
    char committed_mask[PATH_MAX];
    coco_receipt committed_boxes;
    coco_set boxes;
    coco_writer writer;
} job_annotations;

typedef struct {
    mask_file file;
    image_plan plan;
    cpu_executor executor;
    timeline unreported; /* of its steps, which belong to no stage */
} mask_worker;

typedef struct {
    const coco_image *image;
    content_hash mask_hash, boxes_hash; /* of what was read */
    bool mask_is_unscaled;
} task_annotations;

typedef struct {
    byte_buffer memory; /* of the mask, until it is written or the observer has seen it */
    image_shape mask_shape;
    bool mask_is_written;
    content_hash mask_hash, mask_output_hash, boxes_hash;
} draw_annotations;
