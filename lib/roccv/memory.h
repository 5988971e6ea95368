/** @file
 * Results in memory: of a call on images that the caller holds, and of a loader.
 */
#pragma once

#include <limits.h>

#include "lib/roccv.h"

/** Results that stay in the memory of the CPU or a GPU until their last reference is released.
 * A stream is a hipStream_t or cudaStream_t. Any thread may call these. */
typedef struct roccv_memory roccv_memory;

uint8_t *roccv_memory_data(const roccv_memory *memory);
void roccv_memory_retain(roccv_memory *memory);
void roccv_memory_release(roccv_memory *memory);

/** Makes a stream wait until the results are written. The memory is not written again until the
 * stream has done all that it was given before the last release. Unless the stream is sure to
 * outlast the memory, that takes a wait for the whole device. */
bool roccv_memory_use(roccv_memory *memory, void *stream, bool stream_lasts, roccv_error *error);

/** New memory on the host, holding the bytes that are at `from` in this one. */
roccv_memory *roccv_memory_copy_to_host(const roccv_memory *memory, const void *from, size_t bytes,
                                        roccv_error *error);

/** A job's inputs, listed once, to be read in any order and by any thread. */
typedef struct roccv_inputs roccv_inputs;

typedef struct {
    size_t count; /**< at least 1 */
    roccv_skipped skipped;
    const char *const *classes; /**< by number */
    size_t class_count;
} roccv_inputs_info;

/** Only the job's pipeline, seed and inputs are used, and only the pipeline must outlive the list.
 */
roccv_inputs *roccv_inputs_open(const roccv_job *job, roccv_inputs_info *info, roccv_error *error);
void roccv_inputs_close(roccv_inputs *inputs);

/** `label` may be NULL, and is -1 for an input with no class. */
bool roccv_inputs_describe(roccv_inputs *inputs, size_t index, char name[PATH_MAX], int32_t *label,
                           roccv_error *error);

/** Gives each input a label in place of its class. They must outlive the list. */
void roccv_inputs_relabel(roccv_inputs *inputs, const int32_t *labels);

/** Runs pipelines on images that the caller names or holds, for one thread at a time. */
typedef struct roccv_runner roccv_runner;

/** It is the first that it has of a path, a file's bytes and pixels. */
typedef struct {
    const char *path;
    const void *file;
    size_t file_size;
    image_view pixels;
    bool on_gpu; /**< the pixels are in the memory of the runner's GPU */
} roccv_image;

typedef struct {
    const char *name; /**< decides its draws; or NULL, for the call to name it */
    roccv_image picture;
    const roccv_inputs *inputs; /**< or NULL. If given, its `input` stands for the two above */
    size_t input;
    const roccv_image *masks; /**< of class numbers, on the upright picture */
    size_t mask_count;
    size_t first_object, object_count; /**< among the call's */
    roccv_warnings warnings;           /**< filled in */
} roccv_item;

/** An object is a row of its box's left, top, right and bottom, and each keypoint's x, y and
 * visibility. Once moved, it comes after the number of its result and that of its row. */
enum { ROCCV_BOX_COLUMNS = 4, ROCCV_KEYPOINT_COLUMNS = 3, ROCCV_MOVED_COLUMNS = 2 };

static inline size_t roccv_object_columns(size_t keypoints)
{
    return ROCCV_BOX_COLUMNS + ROCCV_KEYPOINT_COLUMNS * keypoints;
}

typedef struct {
    const roccv_job *job; /**< for its pipeline, seed, and options of decoding and the engine */
    int copy;
    roccv_item *items;
    size_t count; /**< at least 1 */
    /** Items with no name are called this, and then numbered from `first_number` unless that is
     * negative. */
    const char *name_stem;
    long long first_number;
    /** For each view, one for each item, on the runner's device. Give them all, or have them filled
     * in. */
    image_view *results;
    void *stream;       /**< whose work so far must finish before the caller's memory is touched */
    bool returns_early; /**< the stream waits for a GPU's work, and the call does not */
    void *const *producer; /**< or NULL; another stream whose work so far must finish too */

    /** For each view, one for each mask of each item. They are filled in, as `results` must be. */
    image_view *moved_masks;
    int mask_fill;
    const double *objects; /**< or NULL */
    size_t keypoint_count; /**< of each */
    const int64_t *twins;  /**< for each keypoint, the one that a mirror makes of it; or NULL */

    bool takes_measures; /**< so that the call waits for a GPU */

    /* These two are filled in. */
    uint64_t ticket; /**< or 0; until it has finished, the inputs and results must stay */
    /** The stream is capturing a graph, so the call has not waited. The pipeline must stay for as
     * long as the graph, and the memory of results and scratch is never freed. */
    bool is_captured;
} roccv_call;

roccv_runner *roccv_runner_open(roccv_device device, roccv_error *error);
void roccv_runner_close(roccv_runner *runner);

/** One bad item fails the call. Results that have no place are packed into `*memory`, which is then
 * the caller's to release; if a view's all have one shape, there are no gaps between them. */
bool roccv_runner_call(roccv_runner *runner, roccv_call *call, roccv_memory **memory,
                       roccv_error *error);

/** Whether the GPU is done with a call that returned early, and so with all before it. */
bool roccv_runner_has_finished(roccv_runner *runner, uint64_t ticket, bool waits);

/** The objects that the last call has left, item by item. They are good until the next. */
const double *roccv_runner_moved(const roccv_runner *runner, size_t *numbers);

/** Its measures likewise, if it took them: a list in JSON, with an object for each view of each
 * item.
 */
const char *roccv_runner_measures(const roccv_runner *runner);

/** Why the CPU stood in for the GPU in the last call, or NULL. */
const char *roccv_runner_warning(const roccv_runner *runner);

/** Makes a job's results in batches, ahead of its caller, who is one thread at a time. */
typedef struct roccv_loader roccv_loader;

typedef struct {
    int batch;       /**< 0 for ROCCV_DEFAULT_BATCH */
    int prefetch;    /**< batches to have ready; 0 for 2 */
    int rank, world; /**< each epoch's inputs are dealt to `world` loaders; 0 for 1 */
    int repeats; /**< an epoch deals each input this many times in a row, and so reaches only that
                    share of them; 0 for 1 */
    bool shuffle;
    bool drop_last; /**< leave out what does not make a full batch on every rank */
} roccv_loader_options;

typedef struct {
    const char *name;
    roccv_error cause;   /**< a warning has the status ROCCV_OK */
    const char *warning; /**< about an input: its text, and then the cause only names the input */
} roccv_note;

/** It lacks the results that failed, and so may be empty. */
typedef struct {
    roccv_memory *memory; /**< which holds the results and the labels */
    image_view *firsts;   /**< for each view: packed, and followed by the others */
    int views;
    int64_t *labels;
    const char *const *names;
    const size_t *indices; /**< among the inputs */
    size_t count;
    size_t unlabelled;    /**< how many of those have no class */
    const char *measures; /**< a list in JSON, with an object for each view of each row; or NULL */
    const roccv_note *notes;
    size_t note_count;
    const char *gpu_warning; /**< why the CPU stands in for the GPU, the first time; or NULL */
} roccv_batch;

/** The job's device is the CPU or a GPU, and its output and observer are not used. Its pipeline and
 * the inputs must outlive the loader. An epoch has as many `batches` on every rank. */
roccv_loader *roccv_loader_open(const roccv_job *job, roccv_inputs *inputs,
                                roccv_loader_options options, size_t *batches, roccv_error *error);
void roccv_loader_close(roccv_loader *loader);

/** Makes the next batch the first of an epoch, which is free if it would have been anyway. Epoch E
 * draws the copies from E times the job's `repeat`. */
bool roccv_loader_begin(roccv_loader *loader, int epoch, roccv_error *error);

/** Waits for a batch, which is good until the loader's next call unless its memory is retained. */
const roccv_batch *roccv_loader_next(roccv_loader *loader, roccv_error *error);
