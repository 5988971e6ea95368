/** @file
 * Results in memory: of a call on images that the caller holds, and of a loader.
 */
#pragma once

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

/** Runs pipelines on images that are already in memory, for one thread at a time. */
typedef struct roccv_runner roccv_runner;

typedef struct {
    const char *name; /**< decides its draws */
    const void *file; /**< an image file's bytes, or NULL for `pixels` */
    size_t file_size;
    image_view pixels;
    bool on_gpu;             /**< the pixels are in the memory of the runner's GPU */
    roccv_warnings warnings; /**< filled in */
} roccv_item;

typedef struct {
    const roccv_job *job; /**< for its pipeline, seed, and options of decoding and the engine */
    int copy;
    roccv_item *items;
    size_t count; /**< at least 1 */
    /** For each view, one for each item, on the runner's device. Give them all, or have them filled
     * in. */
    image_view *results;
    void *stream;       /**< whose work so far must finish before the caller's memory is touched */
    bool returns_early; /**< the stream waits for a GPU's work, and the call does not */
} roccv_call;

roccv_runner *roccv_runner_open(roccv_device device, roccv_error *error);
void roccv_runner_close(roccv_runner *runner);

/** One bad item fails the call. Results that have no place are packed into `*memory`, which is then
 * the caller's to release; if a view's all have one shape, there are no gaps between them. */
bool roccv_runner_call(roccv_runner *runner, const roccv_call *call, roccv_memory **memory,
                       roccv_error *error);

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
    size_t inputs;  /**< of all ranks */
    size_t batches; /**< in an epoch; the same on every rank */
    roccv_skipped skipped;
} roccv_loader_info;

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
    size_t count;
    size_t unlabelled; /**< how many of those have no class */
    const roccv_note *notes;
    size_t note_count;
    const char *gpu_warning; /**< why the CPU stands in for the GPU, the first time; or NULL */
} roccv_batch;

/** The job's device is the CPU or a GPU, its output and observer are not used, and its pipeline
 * must outlive the loader. */
roccv_loader *roccv_loader_open(const roccv_job *job, roccv_loader_options options,
                                roccv_loader_info *info, roccv_error *error);
void roccv_loader_close(roccv_loader *loader);

/** Makes the next batch the first of an epoch, which is free if it would have been anyway. Epoch E
 * draws the copies from E times the job's `repeat`. */
bool roccv_loader_begin(roccv_loader *loader, int epoch, roccv_error *error);

/** Waits for a batch, which is good until the loader's next call unless its memory is retained. */
const roccv_batch *roccv_loader_next(roccv_loader *loader, roccv_error *error);
