/* Where YOLO's text files go, if --boxes-out names a folder. */
#pragma once

#include "lib/sink/destination.h"

/* It does if it is one, or is nothing yet and does not look like a file's name. */
bool yolo_is_output(const roccv_output_options *options);

/* Adds the folder and its ledger to a plan, if the options name one. */
bool yolo_place_open(destination *plan, const roccv_output_options *options, roccv_error *error);

/* Of a result's file, which is named after its picture so that a trainer pairs the two. */
bool yolo_path_of(const destination *plan, const input_sample *sample, result_number number,
                  char *path, roccv_error *error);

bool yolo_data_path(const destination *plan, char *path, roccv_error *error);
