/** @file
 * Looking at data: its statistics, whether it is as a manifest records, and how two sets differ.
 */
#pragma once

#include "lib/roccv.h"

/** Counts the formats and sizes of a job's results, and finds their mean and deviation. Returns
 * that as the JSON of `roccv stats`, to free(); or NULL. Either way, free the report afterwards. */
char *roccv_stats(const roccv_job *job, roccv_report *report, roccv_error *error);

typedef struct roccv_manifest roccv_manifest;

/** The manifest's paths are taken from `root`, or from its own folder if that is NULL. */
roccv_manifest *roccv_manifest_read(const char *path, const char *root, roccv_error *error);

/** A manifest holds no command. Give its job's again, as roccv_expand_inputs() has left them,
 * before it is verified. They must outlive it. */
bool roccv_manifest_give_commands(roccv_manifest *manifest, const roccv_input_options *given,
                                  roccv_error *error);

/** Does the work again, and writes nothing. */
roccv_job roccv_manifest_job(const roccv_manifest *manifest);

void roccv_manifest_free(roccv_manifest *manifest);

typedef enum {
    ROCCV_RESULT_CHANGED,
    ROCCV_INPUT_CHANGED,
    ROCCV_INPUT_MISSING,
    ROCCV_INPUT_ADDED,
    ROCCV_OUTPUT_CHANGED,
    ROCCV_OUTPUT_MISSING,
    ROCCV_FINDING_KINDS
} roccv_finding_kind;

typedef struct {
    roccv_finding_kind kind;
    char *text; /**< the name of what it is about, and any details */
} roccv_finding;

/** All is as recorded if there are no findings. */
typedef struct {
    roccv_finding *findings;
    size_t finding_count, counts[ROCCV_FINDING_KINDS];
    size_t corrected; /**< changed results that a fault, since corrected, accounts for */
    size_t matches, same_failures, same_outputs;
    size_t
        lossy_outputs; /**< that decode to the right size, of which an old manifest tells no more */
} roccv_verdict;

/** Runs the manifest's job, once, with any engine options and observer; and with `outputs`, reads
 * back the files that it wrote. Either way, free the verdict and the report afterwards. */
bool roccv_verify(roccv_manifest *manifest, const roccv_job *job, bool outputs,
                  roccv_verdict *verdict, roccv_report *report, roccv_error *error);

void roccv_verdict_free(roccv_verdict *verdict);

/** All that is in a file or folder, to be read whole and in any order. A stack's rows, a tar's
 * members and the tensors of a safetensors file each count as one. */
typedef struct roccv_images roccv_images;

/** What its name or header says that it is. */
typedef enum {
    ROCCV_CONTENT_PICTURE, /**< damaged, if it cannot be read */
    ROCCV_CONTENT_ARRAY,   /**< an image if it can be read, and otherwise bytes */
    ROCCV_CONTENT_BYTES
} roccv_content;

typedef struct {
    const char *path;
    const char *file; /**< the path below the folder, if any; then ":" and a member or tensor */
    int64_t row;      /**< of a stack, or -1 */
    size_t position;  /**< among the members of its tar, or 0 */
    roccv_content content;
} roccv_image_place;

/** Arrays are read as HWC if they can be, and else as CHW. */
roccv_images *roccv_images_open(const char *path, const roccv_decode_options *options,
                                roccv_error *error);

size_t roccv_images_count(const roccv_images *images);

/** How many hidden files and folders were left out, roccv's own records apart. */
size_t roccv_images_hidden(const roccv_images *images);

/** They are in byte order of `file`, and then by row. */
roccv_image_place roccv_images_place(const roccv_images *images, size_t index);

typedef struct {
    char text[56];
} roccv_digest;

/** Hashes the bytes of the whole file, member or tensor. */
bool roccv_images_hash(const roccv_images *images, size_t index, roccv_digest *digest,
                       roccv_error *error);

typedef struct {
    image_view pixels; /**< packed and upright; good until the next is read */
    const char *warning;
} roccv_image;

bool roccv_images_read(roccv_images *images, size_t index, roccv_image *image, roccv_error *error);

void roccv_images_close(roccv_images *images);

/** Elements agree if |a - b| <= absolute + relative * |b|. */
typedef struct {
    double absolute, relative;
} roccv_tolerance;

typedef struct {
    int x, y, channel;
    double a, b;
} roccv_element_pair;

/** How two images differ, in their own units. NaN against a number is infinitely far. */
typedef struct {
    uint64_t elements, beyond; /**< in all, and outside the tolerance */
    double largest, sum;
    double squares; /**< the sum of the squared differences, as fractions of black to white */
    roccv_element_pair worst; /**< the first element to differ by `largest` */
} roccv_difference;

/** The images have one size, channel count and type, in any layout. */
roccv_difference roccv_compare(const image_view *a, const image_view *b, roccv_tolerance tolerance);

/** Whether both images lie between black and white, and the tolerance would take one for the other.
 */
bool roccv_tolerance_is_blind(const image_view *a, const image_view *b, roccv_tolerance tolerance);

/** Paints an RGB u8 `map` of their size: black where they are equal, blue within the tolerance,
 * and beyond it red, rising to yellow at the largest difference. */
void roccv_heat_map(const image_view *a, const image_view *b, roccv_tolerance tolerance,
                    const image_view *map);
