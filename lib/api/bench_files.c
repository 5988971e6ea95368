/* Times a whole job, going round its inputs as often as it takes. */
#include <stdlib.h>

#include "lib/api/bench.h"
#include "lib/base/error.h"

enum { FIRST_STEPS = 8, MOST_STEPS = 1 << 20 };

typedef struct {
    const roccv_trial *trial;
    size_t batch, warm_up_batches, images;
    double first_batch_end;
    bench_record record;
    bool finished;
} stopwatch;

static bool on_result(void *context, const roccv_result *result)
{
    stopwatch *watch = context;
    if (result->error || ++watch->images % watch->batch != 0)
        return true;
    double now = roccv_clock();
    size_t batches = watch->images / watch->batch;
    if (batches == 1)
        watch->first_batch_end = now;
    if (batches < watch->warm_up_batches)
        return true;
    bench_record *record = &watch->record;
    record->units = batches - watch->warm_up_batches;
    record->ends[record->units] = now;
    watch->finished = record->units == (size_t)watch->trial->steps ||
                      (record->units > 0 && now - record->ends[0] > watch->trial->seconds);
    return !watch->finished;
}

/* Workers run ahead of the results, both when the timing begins and when it ends. They would not if
 * the inputs ran out, which would flatter the rate: so there are more than are needed. */
static bool list_paths(const roccv_bench *bench, const stopwatch *watch, byte_buffer *paths,
                       roccv_error *error)
{
    const roccv_input_options *inputs = &bench->job->inputs;
    size_t batches = watch->warm_up_batches + watch->trial->steps + MOST_GPU_QUEUES;
    size_t wanted = batches * watch->batch + bench->info.engine.threads;
    for (size_t listed = 0; listed < wanted; listed += bench->info.images)
        if (!buffer_append(paths, inputs->paths, inputs->path_count * sizeof(char *), error))
            return false;
    return true;
}

static bool run_job(const roccv_bench *bench, stopwatch *watch, const byte_buffer *paths,
                    roccv_error *error)
{
    roccv_job job = *bench->job;
    job.annotations.samples_boxes = true;
    job.pipeline = watch->trial->pipeline;
    job.inputs.paths = (const char *const *)paths->data;
    job.inputs.path_count = paths->size / sizeof(char *);
    job.output = (roccv_output_options){watch->trial->format ? "/dev/null" : NULL,
                                        .format = watch->trial->format};
    job.engine.trace = watch->trial->trace != NULL;
    job.observer = (roccv_observer){on_result, watch};
    roccv_report unwanted = {0};
    if (roccv_run(&job, job.engine.trace ? watch->trial->trace : &unwanted, error))
        error_set(error, ROCCV_BAD_INPUT, "too many of the augmented copies fail");
    roccv_report_free(&unwanted);
    return watch->finished;
}

static bool time_steps(const roccv_bench *bench, const roccv_trial *trial, double bytes_per_image,
                       roccv_timing *timing, roccv_error *error)
{
    int batch = bench->info.engine.batch;
    /* Each of a GPU's queues pins its memory in its first batch. */
    size_t lanes =
        (size_t)(bench->gpu.backend ? GPU_QUEUES : ceil_div(bench->info.engine.threads, batch));
    stopwatch watch = {trial, (size_t)batch, lanes,
                       .record = {calloc((size_t)trial->steps + 1, sizeof(double)),
                                  .units_per_batch = 1, .lanes = lanes}};
    byte_buffer paths = {0};
    double began = roccv_clock();
    bool timed = (watch.record.ends || FAIL_NO_MEMORY(error)) &&
                 list_paths(bench, &watch, &paths, error) && run_job(bench, &watch, &paths, error);
    watch.record.bytes = bytes_per_image * (double)watch.record.units * batch;
    timed = timed && bench_summarise(&watch.record, batch, timing, error);
    timing->start_up_seconds = watch.first_batch_end - began;
    free(watch.record.ends);
    buffer_free(&paths);
    return timed;
}

/* The inputs are listed beforehand, so a trial that may take any number of steps is run until it
 * has had enough of them. */
bool bench_time_files(const roccv_bench *bench, const roccv_trial *trial, double bytes_per_image,
                      roccv_timing *timing, roccv_error *error)
{
    roccv_trial attempt = *trial;
    attempt.steps = trial->steps ? trial->steps : FIRST_STEPS;
    while (time_steps(bench, &attempt, bytes_per_image, timing, error)) {
        double due = trial->seconds * timing->images_per_s / bench->info.engine.batch;
        if (trial->steps || (double)timing->steps >= due || timing->steps < (size_t)attempt.steps ||
            attempt.steps == MOST_STEPS)
            return true;
        attempt.steps = (int)fmin(2 * due, MOST_STEPS);
    }
    return false;
}
