/* A COCO file while it is being read: coco_read.c parses it, and coco_index.c joins the parts. */
#pragma once

#include "lib/annotations/coco.h"
#include "lib/base/json_scan.h"

/* What makes one image unusable. */
typedef struct {
    const char *place, *cause; /* both NULL if there is nothing */
    size_t image;
} coco_fault;

typedef struct {
    roccv_box box;
    json_span id, image_id; /* zeroed if it has none */
    coco_fault fault;
    size_t image; /* SIZE_MAX if it has none */
    uint64_t digest;
} parsed_annotation;

typedef struct {
    coco_set *set;
    const char *file; /* its first byte */
    json_scanner json;
    ARRAY(parsed_annotation) annotations;
    ARRAY(coco_fault) faults;
    ARRAY(const char *) places; /* where each image is in the file */
    byte_buffer compact;
    roccv_error *error;
} coco_reader;

/* Of a value that was taken. 7, 7.0 and "7" are one id. */
json_span coco_plain_id(json_span id);
uint64_t coco_hash_id(json_span id);

/* A class that is no whole number gets one. */
int64_t coco_category_of(json_span id);

void coco_read_categories(coco_reader *reader, json_span value);

/* Sorts the keys, gives the images their boxes and faults, and settles the annotations' ids. */
bool coco_index(coco_reader *reader);
