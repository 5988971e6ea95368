/* Writing boxes as YOLO's text files. */
#pragma once

#include "lib/annotations/yolo.h"

typedef struct yolo_writer {
    coco_set *set; /* that the boxes are from */
    yolo_layout layout;
} yolo_writer;

/* Settles what the lines are to be. `read` is the layout of the files that were read, or zeroed. */
bool yolo_writer_open(yolo_writer *writer, coco_set *set, yolo_layout read, roccv_yolo_task task,
                      roccv_error *error);

/* Whether the set has shapes or crowds that the lines cannot hold. */
bool yolo_writer_drops_shapes(const yolo_writer *writer);

/* Appends the lines of one image. */
bool yolo_print_boxes(const yolo_writer *writer, const roccv_box *boxes, size_t count,
                      image_shape size, byte_buffer *text, roccv_error *error);

/* Appends the data set's YAML file. `pictures` leads to their folder from that file, or is NULL. */
bool yolo_print_data(const yolo_writer *writer, const char *pictures, byte_buffer *text,
                     roccv_error *error);
