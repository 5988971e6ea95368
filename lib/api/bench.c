/* The images that pipelines are timed on: decoded once, and repeated until they outgrow caches. */
#include "lib/api/bench.h"

#include <stdlib.h>

#include "lib/base/error.h"
#include "lib/base/shape.h"
#include "lib/base/threads.h"
#include "lib/engine/prepass.h"

#define NAME "bench"
#define MOST_SET_BYTES ((size_t)2 << 30)

/* Processors with more cores have more cache. */
enum { LEAST_HOST_MIB = 256, HOST_MIB_PER_THREAD = 16, GPU_CACHES = 8, SET_ALIGNMENT = 256 };

typedef struct {
    roccv_bench *bench;
    roccv_error error;
} image_loader;

static bool keep_image(roccv_bench *bench, const roccv_result *result, roccv_error *error)
{
    image_shape shape = result->pixels.shape;
    bench_image image = {shape, bench->host_pixels.size, bench->paths.size};
    size_t bytes = align_up(view_bytes(view_aligned(NULL, shape)), SET_ALIGNMENT);
    uint8_t *data = buffer_extend(&bench->host_pixels, bytes, error);
    if (!data || !array_append(&bench->images, error, image) ||
        !buffer_append(&bench->paths, result->path, strlen(result->path) + 1, error))
        return false;
    image_view kept = view_aligned(data, shape);
    view_copy(&kept, result->pixels);
    bench->info.images++;
    bench->info.mean_pixels +=
        ((double)shape.width * shape.height - bench->info.mean_pixels) / (double)bench->info.images;
    return true;
}

static bool on_result(void *context, const roccv_result *result)
{
    image_loader *loader = context;
    const roccv_observer *observer = &loader->bench->job->observer;
    if (result->error)
        return !observer->on_result || observer->on_result(observer->context, result);
    loader->bench->info.is_cut_short = loader->bench->host_pixels.size >= MOST_SET_BYTES;
    return !loader->bench->info.is_cut_short && keep_image(loader->bench, result, &loader->error);
}

static bool load_images(roccv_bench *bench, roccv_error *error)
{
    image_loader loader = {bench};
    roccv_job job = *bench->job;
    job.engine = (roccv_engine_options){{ROCCV_DEVICE_CPU}};
    job.observer = (roccv_observer){on_result, &loader, .wants_pixels = true};
    roccv_report report;
    bool loaded = roccv_run(&job, &report, error) || bench->info.is_cut_short;
    bench->info.skipped = report.skipped;
    bench->info.shape = report.shape;
    bench->info.mixed_shapes = report.mixed_shapes;
    bench->set_bytes = bench->host_pixels.size;
    roccv_report_free(&report);
    if (loader.error.status != ROCCV_OK)
        return FAIL(error, loader.error.status, "%s", loader.error.message);
    return loaded && (bench->info.images > 0 || FAIL(error, ROCCV_BAD_INPUT, "no image to time"));
}

/* Enough for `least_bytes`; and within `most_bytes`, for no two of the images under way to be the
 * same memory. */
static size_t sets_needed(const roccv_bench *bench, size_t least_bytes, size_t most_bytes,
                          int under_way)
{
    size_t for_bytes = least_bytes / bench->set_bytes;
    size_t for_images = (size_t)(under_way - 1) / bench->info.images;
    if (for_images > most_bytes / bench->set_bytes)
        for_images = most_bytes / bench->set_bytes;
    return (for_bytes > for_images ? for_bytes : for_images) + 1;
}

static void repeat_set(void *context, size_t repeat, int thread)
{
    (void)thread;
    const roccv_bench *bench = context;
    uint8_t *pixels = bench->host_pixels.data;
    memcpy(pixels + (repeat + 1) * bench->set_bytes, pixels, bench->set_bytes);
}

size_t bench_beyond_host_caches(const roccv_bench *bench)
{
    return (size_t)imax(LEAST_HOST_MIB, HOST_MIB_PER_THREAD * bench->info.engine.threads) << 20;
}

/* However large the batch, a thread has one image at a time. */
static bool repeat_on_host(roccv_bench *bench, roccv_error *error)
{
    const roccv_engine_options *engine = &bench->info.engine;
    bench->set_count = sets_needed(bench, bench_beyond_host_caches(bench), MOST_SET_BYTES,
                                   imin(engine->batch, engine->threads));
    if (!buffer_extend(&bench->host_pixels, (bench->set_count - 1) * bench->set_bytes, error))
        return false;
    threads_share(bench->set_count - 1, bench->info.engine.threads, repeat_set, bench);
    return true;
}

static bool repeat_on_gpu(roccv_bench *bench, roccv_error *error)
{
    const gpu_properties *gpu = &bench->gpu.properties;
    bench->set_count = sets_needed(bench, GPU_CACHES * gpu->cache_bytes, gpu->memory_bytes / 2,
                                   GPU_QUEUES * bench->info.engine.batch);
    size_t total = bench->set_count * bench->set_bytes;
    gpu_buffer *pixels = &bench->gpu_pixels;
    gpu_executor executor;
    bool ok = gpu_executor_open(&executor, &bench->gpu, NULL, error) &&
              gpu_buffer_reserve(&bench->gpu, pixels, total, error) &&
              gpu_transfer(&executor, GPU_UPLOAD, pixels->data, bench->host_pixels.data,
                           bench->set_bytes, error);
    for (size_t done = bench->set_bytes; ok && done < total; done *= 2)
        ok = gpu_transfer(&executor, GPU_COPY, pixels->data + done, pixels->data,
                          done < total - done ? done : total - done, error);
    ok = ok && gpu_wait(&executor, 0, error);
    gpu_executor_close(&executor);
    buffer_free(&bench->host_pixels);
    return ok;
}

roccv_bench *roccv_bench_open(const roccv_job *job, roccv_bench_info *info, roccv_error *error)
{
    roccv_bench *bench = allocate_zeroed(sizeof *bench, error);
    if (!bench)
        return NULL;
    bench->job = job;
    bench->info.engine = engine_resolve(job->engine);
    bool opened = job->engine.device.kind == ROCCV_DEVICE_GPU
                      ? gpu_device_open(&bench->gpu, job->engine.device.index, error) &&
                            load_images(bench, error) && repeat_on_gpu(bench, error)
                      : load_images(bench, error) && repeat_on_host(bench, error);
    if (!opened) {
        roccv_bench_close(bench);
        return NULL;
    }
    *info = bench->info;
    return bench;
}

void roccv_bench_close(roccv_bench *bench)
{
    gpu_buffer_free(&bench->gpu, &bench->gpu_pixels);
    buffer_free(&bench->host_pixels);
    buffer_free(&bench->paths);
    array_free(&bench->images);
    free(bench);
}

image_view bench_view(const roccv_bench *bench, size_t number)
{
    const bench_image *image = &bench->images.items[number % bench->images.count];
    size_t set = (bench->first_set + number / bench->info.images) % bench->set_count;
    uint8_t *pixels = bench->gpu.backend ? bench->gpu_pixels.data : bench->host_pixels.data;
    return view_aligned(pixels + set * bench->set_bytes + image->offset, image->shape);
}

void bench_name_fault(const roccv_bench *bench, size_t number, roccv_error *error)
{
    size_t path = bench->images.items[number % bench->images.count].path;
    if (error->status == ROCCV_BAD_INPUT)
        error_prefix(error, "%s", (const char *)bench->paths.data + path);
}

static bool image_at(void *state, size_t index, input_sample *sample, roccv_error *error)
{
    (void)error;
    const bench_images *images = state;
    size_t number = images->first + index;
    sample_begin(sample, (input_entry){.name = NAME}, index,
                 (part_origin){FROM_PIXELS, images->bench->gpu.backend != NULL,
                               .pixels = bench_view(images->bench, number)});
    sample->first_copy = (int)(number % INT32_MAX);
    return true;
}

sample_source bench_source(bench_images *images, size_t count)
{
    return (sample_source){images, count, image_at};
}

bool bench_plan(const roccv_bench *bench, const plan_options *options, size_t number,
                image_plan *plan, roccv_error *error)
{
    uint64_t key = plan_key(bench->job->seed, NAME, number % INT32_MAX);
    return plan_image(plan, options, bench_view(bench, number).shape, 1, key, error);
}

size_t bench_traffic(const image_plan *plan)
{
    image_rect region = plan->input_region;
    return shape_bytes(shape_resized(plan_node_at(plan, 0)->shape, region.width, region.height)) +
           shape_bytes(plan->result);
}

/* Plans every image once, which also finds any that the pipeline does not take. */
static bool mean_traffic(const roccv_bench *bench, const plan_options *planning, double *bytes,
                         roccv_error *error)
{
    image_plan plan = {0};
    size_t planned = 0;
    for (; planned < bench->info.images && bench_plan(bench, planning, planned, &plan, error);
         planned++)
        *bytes += (double)bench_traffic(&plan) / (double)bench->info.images;
    plan_free(&plan);
    if (planned < bench->info.images)
        bench_name_fault(bench, planned, error);
    return planned == bench->info.images;
}

bool roccv_bench_time(roccv_bench *bench, const roccv_trial *trial, roccv_timing *timing,
                      roccv_error *error)
{
    *timing = (roccv_timing){0};
    if (trial->trace)
        *trial->trace = (roccv_report){0};
    engine_job job = {.engine = bench->info.engine};
    if (trial->pipeline) {
        job_prepare(&job,
                    &(roccv_job){trial->pipeline, bench->job->seed, .decode = bench->job->decode,
                                 .engine = bench->info.engine, .annotations.samples_boxes = true});
        if (!job_prepass(&job, bench_source(&(bench_images){bench}, bench->info.images), error))
            return false;
    }
    double bytes = 0;
    if (trial->pipeline && !mean_traffic(bench, &job.planning, &bytes, error))
        return false;
    return trial->from_files ? bench_time_files(bench, trial, bytes, timing, error)
                             : bench_time_resident(bench, trial, &job, timing, error);
}
