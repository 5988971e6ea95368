/** @file
 * What there is: the stages, and this machine's processors.
 */
#pragma once

#include "lib/roccv.h"

typedef struct {
    char model[128];
    int cores;       /**< that this process may use */
    roccv_cpu level; /**< the best that they run */
} roccv_cpu_info;

roccv_cpu_info roccv_describe_cpu(void);

typedef struct {
    char model[256];
    char architecture[32]; /**< "sm_90", "gfx942" */
    const char *runtime;   /**< "HIP" or "CUDA" */
    size_t memory_bytes;
    bool is_tried; /**< if not, the first result of each kernel is compared with the CPU's */
} roccv_gpu_info;

/** How many GPUs have a number: those of the first vendor that has a usable one. The message tells
 * of any others, or why there are none. This and the next three start the GPU runtime. */
int roccv_count_gpus(roccv_error *passed_over);

/** Fails, with the reason, if there is no such GPU, or the build has no code for it. */
bool roccv_describe_gpu(int index, roccv_gpu_info *info, roccv_error *error);

/** The usable GPU that is `rank` places on from the thread's current one, going round them. */
bool roccv_choose_gpu(int rank, int *index, roccv_error *error);

/** Makes a GPU current for the thread, in every library. Returns what to call it with to undo that.
 */
int roccv_select_gpu(int index);

typedef struct {
    const char *name, *help;
    char values[160];  /**< what it takes, in words */
    char fallback[96]; /**< its default, as it would be typed; empty if it has none */
    bool required, positional;
    const char *joint; /**< what goes between two of its numbers; NULL if it takes none */
} roccv_argument_info;

/** One of the things that a stage gives besides an image. */
typedef struct {
    const char *table; /**< the list of objects that each have it; NULL if it is the image's */
    const char *name, *help;
} roccv_measure_info;

typedef struct {
    const char *name, *summary;
    const char *family; /**< a title; the stages of a family have consecutive indices */
    const char *types;  /**< that it takes: "u8" or "all" */
    const char *reference, *tolerance; /**< what its results match, and how closely on u8 */
    const char *const *examples;       /**< at least one, ending with NULL */
    bool needs_boxes, has_branches;
    bool makes_one_image; /**< it neither leaves the pixels as they are, nor cuts them into tiles */
    int argument_count;
    roccv_argument_info arguments[10];
    int measure_count;
    roccv_measure_info measures[16];
} roccv_stage_info;

int roccv_stage_count(void);

/** The stage's index, whatever the letter case; or -1, with the nearest name in the error. */
int roccv_find_stage(const char *name, roccv_error *error);

bool roccv_describe_stage(int index, roccv_stage_info *info, roccv_error *error);
