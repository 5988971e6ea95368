/* Timing pipelines: the images (bench.c), the work (bench_resident.c, bench_files.c), and what is
 * made of the times (bench_summary.c). */
#pragma once

#include "lib/engine/at_once.h"
#include "lib/roccv/bench.h"

typedef struct {
    image_shape shape;
    size_t offset; /* in each set */
    size_t path;   /* in `paths` */
} bench_image;

/* The pixels are `set_count` equal sets, each holding every image once. */
struct roccv_bench {
    const roccv_job *job;
    roccv_bench_info info;
    gpu_device gpu; /* has no backend on the CPU */
    ARRAY(bench_image) images;
    byte_buffer paths, host_pixels;
    gpu_buffer gpu_pixels;
    size_t set_bytes, set_count;
    size_t first_set; /* of the next trial: the one that was read longest ago */
};

/* So many bytes that none is still in a cache when its turn comes again. */
size_t bench_beyond_host_caches(const roccv_bench *bench);

/* Any number is good: they go round the sets. */
image_view bench_view(const roccv_bench *bench, size_t number);

/* Puts the path of that image's file before the message of its fault. */
void bench_name_fault(const roccv_bench *bench, size_t number, roccv_error *error);

/* A source of images from number `first` on. Each has the draw of its number. */
typedef struct {
    const roccv_bench *bench;
    size_t first;
} bench_images;

sample_source bench_source(bench_images *images, size_t count);

/* Makes draw `number`, which is for the image of the same number. */
bool bench_plan(const roccv_bench *bench, const plan_options *options, size_t number,
                image_plan *plan, roccv_error *error);

/* The bytes that a plan must read and write, however it goes about it. */
size_t bench_traffic(const image_plan *plan);

/* What was done in a trial. A unit is an image, or a whole batch. */
typedef struct {
    double *ends;  /* when the timing began, and then when each unit ended, in any order */
    double *costs; /* NULL, or each unit's share of the time, had nothing else been running */
    size_t units, units_per_batch;
    size_t lanes; /* how many units were under way at once */
    bool units_are_alike;
    double bytes;
} bench_record;

/* There is at least one batch. It reorders the record's arrays. */
bool bench_summarise(const bench_record *record, int batch, roccv_timing *timing,
                     roccv_error *error);

bool bench_time_resident(roccv_bench *bench, const roccv_trial *trial, const engine_job *job,
                         roccv_timing *timing, roccv_error *error);
bool bench_time_files(const roccv_bench *bench, const roccv_trial *trial, double bytes_per_image,
                      roccv_timing *timing, roccv_error *error);
