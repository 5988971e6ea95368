/* Measuring the rows of a sweep, one setup at a time. */
#include "cli/bench/sweep.h"

#include <stdlib.h>

enum { TRACED_STEPS = 12, SYNTHETIC_IMAGES = 2, SYNTHETIC_CPU_BATCH = 8, SYNTHETIC_GPU_BATCH = 64 };
#define MOST_COPY_SECONDS 0.1

/* One value of each axis, and what has been made of them. */
typedef struct {
    sweep_value values[AXIS_COUNT];
    roccv_bench *bench;
    roccv_bench_info info;
    roccv_timing copy;
} sweep_setup;

int sweep_open(sweep_state *sweep, const sweep_settings *settings)
{
    size_t count = (size_t)settings->candidates.count;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        count *= (size_t)imax(settings->axes[axis].count, 1);
    bool data_on_stdout =
        roccv_is_standard_output(settings->json) || roccv_is_standard_output(settings->trace);
    *sweep = (sweep_state){settings, calloc(count, sizeof(sweep_row)), .first_pass = true,
                           .table = data_on_stdout ? stderr : stdout};
    if (!sweep->rows)
        return complain(ROCCV_MACHINE_FAILED, "out of memory");
    for (; sweep->row_count < count; sweep->row_count++)
        sweep->rows[sweep->row_count].wanted = true;
    return ROCCV_OK;
}

void sweep_close(sweep_state *sweep)
{
    for (size_t i = 0; i < sweep->row_count; i++)
        roccv_pipeline_free(sweep->rows[i].pipeline);
    free(sweep->rows);
}

static roccv_trial trial_of(const sweep_settings *settings, const roccv_pipeline *pipeline)
{
    return (roccv_trial){pipeline, settings->from_files, settings->steps, settings->seconds};
}

/* A trial of its own, so that the cost of tracing is in no figure. */
static bool trace_row(sweep_state *sweep, const sweep_setup *setup, const sweep_row *row,
                      roccv_error *error)
{
    roccv_report report;
    roccv_trial trial = trial_of(sweep->settings, row->pipeline);
    trial.steps = imin(trial.steps, TRACED_STEPS);
    trial.trace = &report;
    bool traced = roccv_bench_time(setup->bench, &trial, &(roccv_timing){0}, error);
    if (traced)
        trace_add(&sweep->trace, title_of(row).text, &report);
    roccv_report_free(&report);
    return traced;
}

static bool time_row(const sweep_state *sweep, const sweep_setup *setup, sweep_row *row,
                     roccv_error *error)
{
    roccv_trial trial = trial_of(sweep->settings, row->pipeline);
    roccv_timing timing;
    if (!roccv_bench_time(setup->bench, &trial, &timing, error))
        return false;
    if (peak_rate(&timing) > peak_rate(&row->timing)) {
        row->timing = timing;
        row->copy = setup->copy;
    }
    return true;
}

static bool try_pipeline(const sweep_state *sweep, const sweep_setup *setup, const char *text,
                         sweep_row *row, roccv_error *error)
{
    roccv_pipeline_free(row->pipeline);
    row->pipeline = roccv_pipeline_parse(text, error);
    if (!row->pipeline || !time_row(sweep, setup, row, error))
        return false;
    row->text = text;
    row->setup = setup->info;
    return true;
}

/* False is for a fault that ends the sweep. */
static bool first_timing(sweep_state *sweep, const sweep_setup *setup, sweep_candidate candidate,
                         sweep_row *row, roccv_error *error)
{
    const char *const *texts = candidate.examples ? candidate.examples : &candidate.text;
    if (!try_pipeline(sweep, setup, texts[0], row, error)) {
        roccv_error first = *error;
        for (int i = 1; candidate.examples && texts[i] && error->status != ROCCV_MACHINE_FAILED;
             i++)
            if (try_pipeline(sweep, setup, texts[i], row, error))
                break;
        if (!row->text) {
            if (error->status == ROCCV_MACHINE_FAILED)
                return false;
            complain(ROCCV_BAD_INPUT, "left out %s on %s: %s", candidate.text,
                     roccv_shape_text(setup->info.shape).text, first.message);
            sweep->status = candidate.examples ? sweep->status : ROCCV_BAD_INPUT;
            return true;
        }
    }
    if (sweep->settings->rounds == 1)
        print_row(sweep, row);
    return !sweep->settings->trace || trace_row(sweep, setup, row, error);
}

static bool measure_rows(sweep_state *sweep, sweep_setup *setup, sweep_row *rows,
                         roccv_error *error)
{
    const sweep_settings *settings = sweep->settings;
    roccv_trial copy = {.steps = settings->steps,
                        .seconds = fmin(settings->seconds, MOST_COPY_SECONDS)};
    bool ok = roccv_bench_time(setup->bench, &copy, &setup->copy, error);
    for (int i = 0; ok && i < settings->candidates.count; i++)
        if (sweep->first_pass)
            ok = first_timing(sweep, setup, settings->candidates.items[i], &rows[i], error);
        else if (rows[i].wanted && rows[i].text)
            for (int trial = 0; ok && trial < sweep->trials; trial++)
                ok = time_row(sweep, setup, &rows[i], error);
    return ok;
}

static bool name_failure(void *context, const roccv_result *result)
{
    sweep_state *sweep = context;
    sweep->status = complain(ROCCV_BAD_INPUT, "%s: %s", result->path, result->error);
    return true;
}

/* The stages that turn the inputs into the images of a setup. */
static roccv_pipeline *preparation(const sweep_settings *settings, const sweep_value *values,
                                   roccv_error *error)
{
    char resize[32] = "", convert[32] = "", text[96];
    sweep_size size = values[AXIS_SIZE].size;
    if (settings->job.inputs.path_count > 0 && size.width > 0)
        snprintf(resize, sizeof resize, "resize=%dx%d|", size.width, size.height);
    if (settings->axes[AXIS_DTYPE].count > 0)
        snprintf(convert, sizeof convert, "convert=%s|",
                 roccv_type_names[values[AXIS_DTYPE].number]);
    snprintf(text, sizeof text, "%s%slayout=%s", resize, convert,
             values[AXIS_LAYOUT].number ? "chw" : "hwc");
    return roccv_pipeline_parse(text, error);
}

static roccv_job job_of(const sweep_settings *settings, const sweep_value *values)
{
    roccv_job job = settings->job;
    int channels = values[AXIS_CHANNELS].number;
    job.decode.color = channels == 1   ? ROCCV_COLOR_GRAY
                       : channels == 4 ? ROCCV_COLOR_RGBA
                                       : ROCCV_COLOR_RGB;
    job.decode.depth = values[AXIS_DTYPE].number == TYPE_F32 ? ROCCV_DEPTH_F32 : ROCCV_DEPTH_U8;
    job.output = (roccv_output_options){.report = settings->json, .trace = settings->trace};
    job.engine.device = values[AXIS_DEVICE].device;
    job.engine.threads = values[AXIS_THREADS].number;
    job.engine.batch = values[AXIS_BATCH].number;
    if (job.engine.batch == 0 && job.inputs.path_count == 0)
        job.engine.batch =
            job.engine.device.kind == ROCCV_DEVICE_GPU ? SYNTHETIC_GPU_BATCH : SYNTHETIC_CPU_BATCH;
    return job;
}

static bool measure_setup(sweep_state *sweep, size_t index, sweep_row *rows, roccv_error *error)
{
    const sweep_settings *settings = sweep->settings;
    sweep_setup setup = {0};
    for (size_t axis = AXIS_COUNT, rest = index; axis-- > 0;) {
        size_t count = (size_t)imax(settings->axes[axis].count, 1);
        setup.values[axis] = settings->axes[axis].values[rest % count];
        rest /= count;
    }

    roccv_job job = job_of(settings, setup.values);
    char synth[96];
    const char *synthetic[] = {synth};
    sweep_size size = setup.values[AXIS_SIZE].size;
    snprintf(synth, sizeof synth, "synth:photo,size=%dx%d,channels=%d,count=%d", size.width,
             size.height, setup.values[AXIS_CHANNELS].number, SYNTHETIC_IMAGES);
    if (job.inputs.path_count == 0)
        job.inputs = (roccv_input_options){synthetic, 1};
    if (sweep->first_pass && (index == 0 || settings->job.inputs.path_count == 0))
        job.observer = (roccv_observer){name_failure, sweep};

    roccv_pipeline *pipeline = preparation(settings, setup.values, error);
    job.pipeline = pipeline;
    setup.bench = pipeline ? roccv_bench_open(&job, &setup.info, error) : NULL;
    if (setup.bench && index == 0 && sweep->first_pass && settings->rounds == 1)
        print_heading(sweep);
    bool measured = setup.bench && measure_rows(sweep, &setup, rows, error);
    if (setup.bench)
        roccv_bench_close(setup.bench);
    roccv_pipeline_free(pipeline);
    return measured;
}

int sweep_pass(sweep_state *sweep, int trials)
{
    sweep->trials = trials;
    size_t per_setup = (size_t)sweep->settings->candidates.count;
    for (size_t first = 0; first < sweep->row_count; first += per_setup) {
        bool wanted = false;
        for (size_t i = first; i < first + per_setup; i++)
            wanted |= sweep->rows[i].wanted;
        roccv_error error;
        if (wanted && !measure_setup(sweep, first / per_setup, &sweep->rows[first], &error))
            return complain_of(&error);
    }
    sweep->first_pass = false;
    return ROCCV_OK;
}
