/* A manifest in memory: manifest_read.c fills it in, and the others answer from it. */
#pragma once

#include "lib/roccv/check.h"
#include "lib/sink/sink.h"
#include "lib/source/coco.h"

/* The tar whose members are being checked. */
typedef struct {
    const char *path;
    ARRAY(struct listed_member) members;
    size_t next; /* where the next record's member should be */
} opened_tar;

/* What a manifest says of a result's mask and boxes. What does not apply is NULL or 0. */
typedef struct {
    const char *mask_input, *mask, *boxes_input, *boxes; /* hashes, before and after moving */
    const char *mask_output, *mask_output_hash;
    const char *image_id;          /* in the COCO file that was written, as JSON */
    const char *boxes_output_hash; /* of all that the file says of the result */
} annotation_record;

/* A result's line in a manifest. */
typedef struct {
    const char *name, *input_hash; /* the hash is NULL if the input could not be read */
    int copy;
    const char *error;  /* why it failed, or NULL */
    const char *hash;   /* NULL unless the pixels were computed */
    const char *output; /* the file, stack or tar that holds it, or NULL */
    const char *member; /* of the tar, or NULL */
    int64_t row;        /* of the stack, or -1 */
    /* Of the bytes of its file or member, and of the rest of its sample; or NULL. */
    const char *output_hash, *companions_hash;
    int32_t label; /* if the manifest `has_labels` */
    int axes[3];   /* in C order */
    element_type type;
    bool claimed;
    annotation_record annotations;
} manifest_record;

struct roccv_manifest {
    const char *path;
    roccv_job job;                            /* does the work again, and writes nothing */
    int revision;                             /* see MANIFEST_REVISION */
    const char *boxes_output, *labels_output; /* or NULL */
    bool has_labels;
    bool has_lost_outputs; /* some went to standard output */
    roccv_pipeline *pipeline;
    ARRAY(manifest_record) records;
    ARRAY(const char *) input_paths;
    byte_buffer listed;
    ARRAY(char *) strings; /* all the text that the rest points to */
    const char *output;    /* the job's folder, file or stack; or NULL */
    size_t rows;           /* of the stack */

    manifest_record **by_name;
    byte_buffer escaped;
    roccv_images *stack; /* once a row of it has been checked */
    opened_tar tar;
    coco_set boxes; /* those that were written, once any has been checked */
};

/* Sorts the records into `by_name`. */
bool recorded_index(roccv_manifest *manifest, roccv_error *error);

/* Marks and returns the record of a result of the manifest's job; NULL if it has none. */
manifest_record *recorded_claim(roccv_manifest *manifest, const sample_result *result);

/* Whether the result was made from the recorded bytes. */
bool record_has_input(const manifest_record *record, const sample_result *result);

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
    NO_LONGER_FAILS = 32
};

/* A sum of those, or 0. */
unsigned record_differences(const roccv_manifest *manifest, const manifest_record *record,
                            const sample_result *result);

/* Fills `words` with the faults, corrected since the manifest was written, that account for every
 * difference of a result from its record. False if there are none, or they leave one over. */
bool recorded_correction(const roccv_manifest *manifest, const manifest_record *record,
                         const sample_result *result, char *words, size_t size);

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
output_state recorded_check_labels(const roccv_manifest *manifest, roccv_error *error);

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
