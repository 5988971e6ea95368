/* A job that goes round its inputs for ever on threads of its own, and stacks the results in
 * batches. It runs on from one epoch into the next, so that there is no pause between them. */
#include "lib/api/inputs.h"
#include "lib/base/error.h"
#include "lib/engine/prepass.h"
#include "lib/engine/schedule.h"
#include "lib/sink/batches.h"

enum { USUAL_PREFETCH = 2 };

struct roccv_loader {
    roccv_job request;
    gpu_device gpu; /* with no backend for the CPU */
    epoch_order order;
    batch_sink batches;
    engine_job job;
    job_schedule schedule;

    pthread_t thread;
    bool is_running, has_done_prepass, has_told_distrust;
    int next_epoch; /* of the batch that is to be taken next */
    size_t next_batch;
};

static void *run(void *context)
{
    roccv_loader *loader = context;
    job_schedule *schedule = &loader->schedule;
    roccv_error error;
    loader->has_done_prepass =
        loader->has_done_prepass || job_prepass(&loader->job, loader->order.all, &error);
    if (!loader->has_done_prepass)
        schedule_abandon(schedule, &error);
    else if (loader->gpu.backend)
        schedule_run_on_gpu(schedule, &loader->gpu);
    else
        schedule_run_on_cpu(schedule);
    batch_sink_end(&loader->batches, &schedule->error);
    return NULL;
}

static void stop(roccv_loader *loader)
{
    static const roccv_error stopped = {ROCCV_BAD_USAGE, "the loader has been stopped"};
    if (!loader->is_running)
        return;
    schedule_abandon(&loader->schedule, &stopped);
    batch_sink_end(&loader->batches, &stopped);
    pthread_join(loader->thread, NULL);
    loader->is_running = false;
    batch_sink_reset(&loader->batches);
}

bool roccv_loader_begin(roccv_loader *loader, int epoch, roccv_error *error)
{
    /* Half of the copy numbers are kept for the epochs that it may run on into. */
    int last = INT32_MAX / 2 / loader->job.copies / loader->order.options.repeats;
    if (epoch < 0 || epoch > last)
        return FAIL(error, ROCCV_BAD_USAGE, "the epoch must be from 0 to %d, not %d", last, epoch);
    if (loader->is_running && loader->next_epoch == epoch && loader->next_batch == 0)
        return true;
    stop(loader);
    if (loader->order.batches == 0)
        return true;
    loader->job.source = epochs_from(&loader->order, epoch);
    schedule_begin(&loader->schedule);
    loader->next_epoch = epoch;
    loader->next_batch = 0;
    int failure = pthread_create(&loader->thread, NULL, run, loader);
    loader->is_running = failure == 0;
    return loader->is_running ||
           FAIL(error, ROCCV_MACHINE_FAILED, "cannot start a thread: %s", strerror(failure));
}

const roccv_batch *roccv_loader_next(roccv_loader *loader, roccv_error *error)
{
    if (!loader->is_running) {
        error_set(error, ROCCV_BAD_USAGE, "no epoch has begun");
        return NULL;
    }
    roccv_batch *batch = batch_sink_take(&loader->batches, error);
    if (!batch) {
        stop(loader);
        return NULL;
    }
    if (loader->schedule.gpu_is_wrong && loader->job.engine.cpu_stands_in &&
        !loader->has_told_distrust) {
        batch->gpu_warning = loader->schedule.distrust.message;
        loader->has_told_distrust = true;
    }
    loader->next_batch = (loader->next_batch + 1) % loader->order.batches;
    loader->next_epoch += loader->next_batch == 0;
    return batch;
}

static bool open_job(roccv_loader *loader, sample_source inputs, roccv_loader_options options,
                     roccv_error *error)
{
    engine_job *job = &loader->job;
    job_prepare(job, &loader->request);
    loader->batches = (batch_sink){&loader->gpu,
                                   &loader->order,
                                   &loader->request.decode,
                                   (size_t)(options.prefetch ? options.prefetch : USUAL_PREFETCH),
                                   job->views,
                                   job->has_measures};
    job->sinks.needs |= NEEDS_MEASURES;
    if (!pipeline_check_untiled(loader->request.pipeline, error) ||
        !batch_sink_open(&loader->batches, &job->sinks, error) ||
        !epochs_open(&loader->order, inputs, options, job->seed, job->copies, error))
        return false;
    /* The first batch of a small set should not wait for several epochs to be decoded. */
    if (loader->order.results < (size_t)job->engine.batch)
        job->engine.batch = imax((int)loader->order.results, 1);
    return schedule_open(&loader->schedule, job, error);
}

static void destroy(roccv_loader *loader)
{
    stop(loader);
    int previous = gpu_select(&loader->gpu, loader->gpu.index);
    sinks_close(&loader->job.sinks);
    gpu_select(&loader->gpu, previous);
    schedule_close(&loader->schedule);
    epochs_close(&loader->order);
    free(loader);
}

roccv_loader *roccv_loader_open(const roccv_job *job, roccv_inputs *inputs,
                                roccv_loader_options options, size_t *batches, roccv_error *error)
{
    roccv_device device = job->engine.device;
    gpu_device gpu = {0};
    if (device.kind == ROCCV_DEVICE_GPU && !gpu_device_open(&gpu, device.index, error))
        return NULL;
    roccv_loader *loader = allocate_zeroed(sizeof *loader, error);
    if (!loader)
        return NULL;
    loader->gpu = gpu;
    loader->request = (roccv_job){job->pipeline, job->seed, job->repeat, .decode = job->decode,
                                  .engine = job->engine};
    roccv_default_to_rgb(&loader->request.decode);

    int previous = gpu_select(&gpu, gpu.index);
    bool opened = open_job(loader, files_source(&inputs->files), options, error);
    gpu_select(&gpu, previous);
    if (!opened) {
        destroy(loader);
        return NULL;
    }
    *batches = loader->order.batches;
    return loader;
}

void roccv_loader_close(roccv_loader *loader)
{
    if (pool_is_ours(loader->batches.pool))
        destroy(loader);
}
