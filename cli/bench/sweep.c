/* Measuring the rows of a sweep, one setup at a time. */
#include "cli/bench/sweep.h"

#include "lib/roccv/catalogue.h"

enum {
    TRACED_STEPS = 12,
    COPY_STEPS = 100,
    SYNTHETIC_IMAGES = 2,
    SYNTHETIC_CPU_BATCH = 8,
    SYNTHETIC_GPU_BATCH = 64
};
#define MOST_COPY_SECONDS 0.1

/* What has been made of a setup. */
typedef struct {
    roccv_bench *bench;
    roccv_bench_info info;
    roccv_timing copy;
} test_bed;

static roccv_trial trial_of(const sweep_settings *settings, const sweep_row *row,
                            const roccv_pipeline *pipeline)
{
    return (roccv_trial){pipeline, row->setup.manner.from_files, row->setup.manner.format,
                         settings->steps, settings->seconds};
}

/* A trial of its own, so that the cost of tracing is in no figure. */
static bool trace_row(sweep_state *sweep, const test_bed *bed, const sweep_row *row,
                      roccv_trial trial, roccv_error *error)
{
    roccv_report report;
    trial.steps = trial.steps ? imin(trial.steps, TRACED_STEPS) : TRACED_STEPS;
    trial.trace = &report;
    bool traced = roccv_bench_time(bed->bench, &trial, &(roccv_timing){0}, error);
    if (traced)
        trace_add(&sweep->trace, title_of(row->json).text, &report);
    roccv_report_free(&report);
    return traced;
}

static bool time_row(sweep_state *sweep, const test_bed *bed, sweep_row *row, roccv_error *error)
{
    roccv_pipeline *pipeline = roccv_pipeline_parse(row->text, error);
    roccv_trial trial = trial_of(sweep->settings, row, pipeline);
    roccv_timing timing;
    bool timed = pipeline && roccv_bench_time(bed->bench, &trial, &timing, error);
    if (timed && timing.images_per_s * timing.peak_ratio > peak_of(row->json)) {
        cJSON_Delete(row->json);
        row->json = row_json(row, pipeline, &bed->info, &timing, &bed->copy);
    }
    if (timed && sweep->first_pass && sweep->settings->trace)
        timed = trace_row(sweep, bed, row, trial, error);
    roccv_pipeline_free(pipeline);
    return timed;
}

/* False is for a fault that ends the sweep. */
static bool first_timing(sweep_state *sweep, const test_bed *bed, sweep_row *row,
                         roccv_error *error)
{
    sweep_candidate candidate = row->candidate;
    const char *const *texts =
        candidate.examples ? candidate.examples : (const char *[]){candidate.text, NULL};
    roccv_error first = {0};
    for (; !row->json && *texts; texts++) {
        row->text = *texts;
        if (time_row(sweep, bed, row, error))
            continue;
        if (error->status == ROCCV_MACHINE_FAILED || row->json ||
            (error->status == ROCCV_BAD_USAGE && row->setup.manner.format))
            return false;
        first = first.status == ROCCV_OK ? *error : first;
    }
    if (!row->json) {
        complain(ROCCV_BAD_INPUT, "left out %s on %s: %s", candidate.text,
                 bed->info.mixed_shapes ? "mixed inputs" : roccv_shape_text(bed->info.shape).text,
                 first.message);
        sweep->status = candidate.examples ? sweep->status : ROCCV_BAD_INPUT;
    } else if (prints_as_it_goes(sweep->settings)) {
        print_row(sweep->table, sweep->style, row->json);
    }
    return true;
}

static bool measure_rows(sweep_state *sweep, test_bed *bed, sweep_row *row, const sweep_row *end,
                         roccv_error *error)
{
    const sweep_settings *settings = sweep->settings;
    roccv_trial copy = {.steps = settings->steps ? settings->steps : COPY_STEPS,
                        .seconds = fmin(settings->seconds, MOST_COPY_SECONDS)};
    bool ok = roccv_bench_time(bed->bench, &copy, &bed->copy, error);
    for (; ok && row < end; row++)
        if (sweep->first_pass)
            ok = first_timing(sweep, bed, row, error);
        else if (row->wanted && row->json)
            for (int trial = 0; ok && trial < sweep->trials; trial++)
                ok = time_row(sweep, bed, row, error);
    return ok;
}

static bool name_failure(void *context, const roccv_result *result)
{
    sweep_state *sweep = context;
    sweep->status = complain(ROCCV_BAD_INPUT, "%s: %s", result->path, result->error);
    return true;
}

static void name_unused_inputs(const roccv_bench_info *info, bool from_files)
{
    if (info->skipped.count > 0)
        complain(ROCCV_OK, "skipped %s", roccv_describe_skipped(&info->skipped).text);
    if (info->is_cut_short && !from_files)
        complain(ROCCV_OK, "only the first %zu inputs are timed, which fill 2 GiB", info->images);
}

/* The stages that turn the inputs into the images of a setup. */
static roccv_pipeline *preparation(const sweep_setup *setup, roccv_error *error)
{
    char resize[32] = "", convert[32] = "", text[96];
    sweep_size size = setup->values[AXIS_SIZE].size;
    if (setup->manner.has_inputs && size.width > 0)
        snprintf(resize, sizeof resize, "resize=%dx%d|", size.width, size.height);
    if (setup->converts)
        snprintf(convert, sizeof convert, "convert=%s|",
                 roccv_type_names[setup->values[AXIS_DTYPE].number]);
    snprintf(text, sizeof text, "%s%slayout=%s", resize, convert,
             setup->values[AXIS_LAYOUT].number ? "chw" : "hwc");
    return roccv_pipeline_parse(text, error);
}

static roccv_job job_of(const sweep_settings *settings, const sweep_setup *setup)
{
    const sweep_value *values = setup->values;
    result_outputs outputs = settings->outputs;
    roccv_job job = settings->job;
    int channels = values[AXIS_CHANNELS].number;
    job.decode.color = channels == 1   ? ROCCV_COLOR_GRAY
                       : channels == 4 ? ROCCV_COLOR_RGBA
                                       : ROCCV_COLOR_RGB;
    job.decode.depth = values[AXIS_DTYPE].number == TYPE_F32 ? ROCCV_DEPTH_F32 : ROCCV_DEPTH_U8;
    job.decode.fast_decode = setup->manner.fast_decode;
    job.output = (roccv_output_options){
        .report = outputs.json,
        .trace = settings->trace,
        .more_reports = {outputs.junit, outputs.csv, outputs.markdown, outputs.plot}};
    job.engine = (roccv_engine_options){
        values[AXIS_DEVICE].device,         .threads = values[AXIS_THREADS].number,
        .batch = values[AXIS_BATCH].number, .cpu = values[AXIS_CPU].number,
        .decoder = setup->manner.decoder,   .no_fuse = setup->manner.no_fuse};
    if (job.engine.batch == 0 && !setup->manner.has_inputs)
        job.engine.batch =
            job.engine.device.kind == ROCCV_DEVICE_GPU ? SYNTHETIC_GPU_BATCH : SYNTHETIC_CPU_BATCH;
    return job;
}

static bool measure_setup(sweep_state *sweep, sweep_row *rows, const sweep_row *end,
                          roccv_error *error)
{
    const sweep_setup *setup = &rows->setup;
    roccv_job job = job_of(sweep->settings, setup);
    char synth[96];
    const char *synthetic[] = {synth};
    sweep_size size = setup->values[AXIS_SIZE].size;
    int channels = setup->values[AXIS_CHANNELS].number;
    snprintf(synth, sizeof synth, "synth:photo,size=%dx%d,channels=%d,count=%d", size.width,
             size.height, channels ? channels : 3, SYNTHETIC_IMAGES);
    if (!setup->manner.has_inputs)
        job.inputs = (roccv_input_options){synthetic, 1};
    bool is_news = sweep->first_pass && !(setup->manner.has_inputs && sweep->has_read_inputs);
    if (is_news)
        job.observer = (roccv_observer){name_failure, sweep};

    roccv_pipeline *pipeline = preparation(setup, error);
    job.pipeline = pipeline;
    test_bed bed;
    bed.bench = pipeline ? roccv_bench_open(&job, &bed.info, error) : NULL;
    bool measured = bed.bench != NULL;
    if (measured) {
        sweep->has_read_inputs |= setup->manner.has_inputs;
        if (is_news)
            name_unused_inputs(&bed.info, setup->manner.from_files);
        if (rows == sweep->rows && sweep->first_pass && prints_as_it_goes(sweep->settings))
            print_heading(sweep->table, sweep->style);
        measured = measure_rows(sweep, &bed, rows, end, error);
        roccv_bench_close(bed.bench);
    }
    roccv_pipeline_free(pipeline);
    return measured;
}

int sweep_pass(sweep_state *sweep, int trials)
{
    sweep->trials = trials;
    sweep_row *last = sweep->rows + sweep->row_count;
    for (sweep_row *first = sweep->rows, *end; first < last; first = end) {
        bool wanted = first->wanted;
        for (end = first + 1; end < last && !end->begins_setup; end++)
            wanted |= end->wanted;
        roccv_error error;
        if (wanted && !measure_setup(sweep, first, end, &error))
            return complain_of(&error);
    }
    sweep->first_pass = false;
    return ROCCV_OK;
}
