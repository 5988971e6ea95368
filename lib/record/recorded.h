/* A manifest that has been read: manifest_read.c checks it and spools its lines, and the others
 * answer from those, so that its length costs no memory. */
#pragma once

#include "lib/annotations/coco.h"
#include "lib/base/table.h"
#include "lib/roccv/check.h"
#include "lib/sink/sink.h"

/* The tar whose members are being checked. */
typedef struct {
    char path[PATH_MAX]; /* empty if there is none */
    ARRAY(struct listed_member) members;
    size_t next; /* where the next record's member should be */
} opened_tar;

/* What a manifest says of a result's mask and boxes. What does not apply is NULL or 0. */
typedef struct {
    const char *mask_input, *mask, *boxes_input, *boxes; /* hashes, before and after moving */
    const char *measures;                                /* a hash too */
    const char *mask_output, *mask_output_hash;
    const char *image_id;          /* in the COCO file that was written, as JSON */
    const char *boxes_file;        /* or else its own file, in YOLO's format */
    const char *boxes_output_hash; /* of all that the file says of the result */
} annotation_record;

typedef ARRAY(char *) text_list;

typedef struct {
    const char *path, *hash;
} recorded_file;

/* A result's line in a manifest. Zero it once, and record_free() it. */
typedef struct {
    size_t index;
    text_list strings; /* that the rest points to */
    ARRAY(recorded_file) sidecars;
    const char *name, *input_hash; /* the hash is NULL if the input could not be read */
    int copy, view;
    const char *error;  /* why it failed, or NULL */
    const char *hash;   /* NULL unless the pixels were computed */
    const char *output; /* the file, stack or tar that holds it, or NULL */
    const char *member; /* of the tar, or NULL */
    int64_t row;        /* of the stack, or -1 */
    /* Of the bytes of its file or member, and of the rest of its sample; or NULL. */
    const char *output_hash, *companions_hash;
    const char *carried_hash; /* of what was carried along, as it was read; or NULL */
    int32_t label;            /* if the manifest `has_labels` */
    int axes[3];              /* in C order */
    element_type type;
    bool claimed;
    annotation_record annotations;
} manifest_record;

typedef struct {
    uint64_t offset, size; /* among the lines */
    uint64_t name, input;  /* hashes */
    uint64_t previous; /* one past the index of the last with the same name, copy and view; or 0 */
    uint64_t is_claimed;
} line_place;

/* One image of a fresh result, which one line stands for. */
typedef struct {
    const sample_result *result;
    const result_part *image;
} made_image;

struct roccv_manifest {
    char root[PATH_MAX]; /* that its paths lead from: empty, or ending with a slash */
    const char *path;
    roccv_job job;                            /* does the work again, and writes nothing */
    int revision;                             /* see MANIFEST_REVISION */
    const char *boxes_output, *labels_output; /* or NULL */
    roccv_output_options written;             /* all that the job was told of its outputs */
    roccv_profile profile;                    /* likewise */
    bool has_labels;
    bool has_lost_outputs; /* some went to standard output */
    roccv_pipeline *pipeline;
    ARRAY(const char *) input_paths, classes;
    ARRAY(bool) are_commands;
    size_t commands; /* how many inputs are commands that have yet to be given again */
    byte_buffer listed;
    text_list strings;  /* all the text that the rest points to */
    const char *output; /* the job's folder, file or stack; or NULL */
    size_t count, rows,
        coco_images; /* of records; and of those in the first stack, or a COCO file */

    byte_spool lines, places;
    hash_table by_name; /* one past the index of the last record with a name, copy and view */
    size_t next;        /* the record after the last that was claimed */
    byte_buffer line, escaped;
    manifest_record spare;
    bool stacks_views;               /* apart */
    roccv_images *stacks[MAX_VIEWS]; /* once a row of each has been checked */
    opened_tar tar;
    ARRAY(recorded_file) fonts;
    coco_set boxes; /* those that were written, once any has been checked */
};

/* Which of the job's stacks holds a row. */
static inline int record_stack(const roccv_manifest *manifest, const manifest_record *record)
{
    return manifest->stacks_views ? record->view : 0;
}

bool record_parse(roccv_manifest *manifest, const char *line, manifest_record *record,
                  roccv_error *error);
void record_free(manifest_record *record);

/* Keeps the line that a record was parsed from; and parses it again. */
bool recorded_add(roccv_manifest *manifest, const manifest_record *record, const char *line,
                  roccv_error *error);
bool recorded_read(roccv_manifest *manifest, size_t index, manifest_record *record,
                   roccv_error *error);

/* Marks and reads the record of an image of the manifest's job, if it has one. */
bool recorded_claim(roccv_manifest *manifest, made_image made, manifest_record *record,
                    bool *is_found, roccv_error *error);

/* Whether the image was made from the recorded bytes. */
bool record_has_input(const manifest_record *record, made_image made);

/* ": its mask" or ": its boxes", if the result was made from others than the recorded ones; or
 * NULL. */
const char *record_changed_part(const manifest_record *record, const sample_result *result);

/* Whether pixels of this shape and hash are the recorded ones. */
bool record_matches(const manifest_record *record, image_shape shape, const char *hash);

/* The ways in which a result can differ from its record. */
enum {
    PIXELS_DIFFER = 1, /* or their shape or type */
    MASK_DIFFERS = 2,
    BOXES_DIFFER = 4,
    LABEL_DIFFERS = 8,
    NOW_FAILS = 16,
    NO_LONGER_FAILS = 32,
    MEASURES_DIFFER = 64
};

/* A sum of those, or 0. */
unsigned record_differences(const roccv_manifest *manifest, const manifest_record *record,
                            made_image made);

/* Fills `words` with the faults, corrected since the manifest was written, that account for every
 * difference of a result from its record. False if there are none, or they leave one over. */
bool recorded_correction(const roccv_manifest *manifest, const manifest_record *record,
                         made_image made, char *words, size_t size);

typedef enum {
    OUTPUT_SAME,
    OUTPUT_LOSSY, /* it decodes to the right size, and an old manifest tells no more */
    OUTPUT_CHANGED,
    OUTPUT_MISSING,
    OUTPUT_UNREADABLE /* the error says why */
} output_state;

/* Reads back the output of a record that has one. Call it in the records' order. */
output_state recorded_check_output(roccv_manifest *manifest, const manifest_record *record,
                                   roccv_error *error);

/* The same for a record that has a `mask_output`, and for one of a job with a `boxes_output`. */
output_state recorded_check_mask(const manifest_record *record, roccv_error *error);
output_state recorded_check_boxes(roccv_manifest *manifest, const manifest_record *record,
                                  roccv_error *error);

/* The same for the whole `labels_output` of a job that has one. */
output_state recorded_check_labels(roccv_manifest *manifest, roccv_error *error);

typedef struct {
    uint64_t offset, size;
} byte_range;

/* Finds a record's member, and checks all that lies around it. Ask in the records' order. */
output_state recorded_find_member(roccv_manifest *manifest, const manifest_record *record,
                                  byte_range *place, roccv_error *error);

/* Whether `size` bytes of a file, or as many as it has, have the recorded hash. */
output_state recorded_check_bytes(const char *path, uint64_t offset, uint64_t size,
                                  const char *recorded, roccv_error *error);

static inline output_state same_if(bool is_same)
{
    return is_same ? OUTPUT_SAME : OUTPUT_CHANGED;
}
