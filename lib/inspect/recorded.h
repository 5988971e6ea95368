/* A manifest in memory: manifest_read.c fills it in, and manifest_match.c answers from it. */
#pragma once

#include "lib/io/coco.h"

/* The tar whose members are being checked. */
typedef struct {
    const char *path;
    roccv_images *images;
    size_t next; /* where the next member is likeliest to be */
} opened_tar;

typedef struct {
    roccv_manifest manifest; /* first, so that a pointer to it is a pointer to this */
    roccv_pipeline *pipeline;
    byte_buffer records, input_paths, listed;
    byte_buffer strings; /* pointers to all the text that the rest points to */
    const char *output;  /* the job's folder, file or stack; or NULL */
    size_t rows;         /* of the stack */

    roccv_record **by_name;
    byte_buffer escaped;
    roccv_images *stack; /* once a row of it has been checked */
    opened_tar tars[2];  /* as it is read for colour results, and for grey ones */
    coco_set boxes;      /* those that were written, once any has been checked */
} recorded_job;

/* Sorts the records into `by_name`. */
bool recorded_index(recorded_job *recorded, roccv_error *error);
