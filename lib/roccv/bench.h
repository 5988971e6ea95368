/** @file
 * Timing pipelines.
 */
#pragma once

#include "lib/roccv.h"

/** Inputs that are decoded once and kept in a device's memory, to time pipelines on. */
typedef struct roccv_bench roccv_bench;

typedef struct {
    image_shape shape; /**< of the first image */
    bool mixed_shapes;
    bool is_cut_short;     /**< there were more inputs than are kept */
    roccv_skipped skipped; /**< files in folders that are no images */
    size_t images;         /**< distinct ones; they are repeated until they outgrow the caches */
    double mean_pixels;    /**< of one of them */
    roccv_engine_options engine; /**< with the defaults filled in */
} roccv_bench_info;

/** Keeps the job's results, up to 2 GiB of them, as the images to time on. The job's device is the
 * CPU or a GPU, and its observer hears of the inputs that fail. It must outlive the bench. */
roccv_bench *roccv_bench_open(const roccv_job *job, roccv_bench_info *info, roccv_error *error);

void roccv_bench_close(roccv_bench *bench);

typedef struct {
    const roccv_pipeline *pipeline; /**< NULL for a plain copy */
    bool from_files;                /**< read and decode the job's inputs each time */
    const char *format;             /**< and encode the results as this, unless it is NULL */
    int steps;                      /**< the most batches to time after warming up; 0 for any */
    double seconds;                 /**< after which no more are begun */
    roccv_report *trace;            /**< NULL, or where to put spans. They cost time. Free it. */
} roccv_trial;

enum { ROCCV_MOST_SAMPLES = 1000 };

typedef struct {
    size_t steps;
    double images_per_s;
    double bytes_per_s;    /**< those of the input that are needed, plus those of the result */
    double p50_ms, p95_ms; /**< from one batch's end to the next's */
    double peak_ratio;     /**< the rate of the work that was least disturbed, over images_per_s */
    double noise_pct;      /**< how far the two halves of the trial differ on that rate */
    double peak_margin;    /**< a repeat's rate is mostly within this factor of that one */
    double start_up_seconds; /**< from files: until the first batch was done */
    size_t sample_count;
    double samples_ms[ROCCV_MOST_SAMPLES]; /**< the batches' times in order, or an even choice */
} roccv_timing;

/** Fails with ROCCV_BAD_INPUT if the pipeline does not take the images. */
bool roccv_bench_time(roccv_bench *bench, const roccv_trial *trial, roccv_timing *timing,
                      roccv_error *error);
