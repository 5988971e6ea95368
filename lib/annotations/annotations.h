/* The masks and boxes that --masks and --boxes add to samples. */
#pragma once

#include "lib/annotations/mask_place.h"
#include "lib/annotations/yolo.h"

typedef struct {
    const roccv_annotation_options *options;
    mask_place masks;
    coco_set boxes;
    yolo_folder yolo;
} annotation_files;

/* Whether the job's boxes are those that a stage traces. */
bool annotations_are_traced(const roccv_job *request);

/* Refuses options that make no sense together. From now on no output may replace these files. */
bool annotations_open(annotation_files *files, const roccv_job *request, input_list *inputs,
                      roccv_error *error);

/* This also gives the options to the masks and depth maps that the sample has already. */
bool annotations_add_mask(const annotation_files *files, input_sample *sample, roccv_error *error);

/* The sample's picture is open. */
bool annotations_add_boxes(const annotation_files *files, input_sample *sample, roccv_error *error);

/* For work that carries no boxes: refuses a pipeline that needs them. */
bool annotations_do_without(const roccv_pipeline *pipeline, roccv_error *error);
