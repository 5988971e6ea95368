/* A manifest in memory: manifest_read.c fills it in, and the others answer from it. */
#pragma once

#include "lib/source/coco.h"

/* The tar whose members are being checked. */
typedef struct {
    const char *path;
    ARRAY(struct listed_member) members;
    size_t next; /* where the next record's member should be */
} opened_tar;

typedef struct {
    roccv_manifest manifest; /* first, so that a pointer to it is a pointer to this */
    int revision;            /* see MANIFEST_REVISION */
    roccv_pipeline *pipeline;
    ARRAY(roccv_record) records;
    ARRAY(const char *) input_paths;
    byte_buffer listed;
    ARRAY(char *) strings; /* all the text that the rest points to */
    const char *output;    /* the job's folder, file or stack; or NULL */
    size_t rows;           /* of the stack */

    roccv_record **by_name;
    byte_buffer escaped;
    roccv_images *stack; /* once a row of it has been checked */
    opened_tar tar;
    coco_set boxes; /* those that were written, once any has been checked */
} recorded_job;

/* Sorts the records into `by_name`. */
bool recorded_index(recorded_job *recorded, roccv_error *error);

typedef struct {
    uint64_t offset, size;
} byte_range;

/* Finds a record's member, and checks all that lies around it. Ask in the records' order. */
roccv_output_state recorded_find_member(recorded_job *recorded, const roccv_record *record,
                                        byte_range *place, roccv_error *error);

/* Whether `size` bytes of a file, or as many as it has, have the recorded hash. */
roccv_output_state recorded_check_bytes(const char *path, uint64_t offset, uint64_t size,
                                        const char *recorded, roccv_error *error);

static inline roccv_output_state same_if(bool is_same)
{
    return is_same ? ROCCV_OUTPUT_SAME : ROCCV_OUTPUT_CHANGED;
}
