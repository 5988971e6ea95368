/* roccv run: the main job. */
#include "cli/job_options.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "cli/trace.h"

typedef struct {
    roccv_job job;
    const char *trace;
    bool quiet;
} run_settings;

#define SETTING(field) offsetof(run_settings, field)

static const option_def output_options[] = {
    {"output", "PATH", "a folder, an image file, or a .npy that stacks the results",
     SETTING(job.output.path), option_text, .letter = 'o'},
    {"format", "FORMAT", "of a folder's files: png, jpg, webp, tiff, bmp, tga, ppm or npy",
     SETTING(job.output.format), option_text},
    {"quality", "N", "of lossy formats (default 90)", SETTING(job.output.quality), option_int, 1,
     100},
    {"repeat", "N", "make N draws of each input", SETTING(job.repeat), option_int, 1, 1e9},
    {"manifest", "FILE", "record each result's hash and draws, as JSON Lines",
     SETTING(job.output.manifest), option_text},
    {"report", "FILE", "write timings as JSON; - is standard output", SETTING(job.output.report),
     option_text},
    {"trace", "FILE", "write a timeline that Perfetto opens", SETTING(trace), option_text},
    {"quiet", NULL, "show no progress bar and no summary", SETTING(quiet), .letter = 'q'},
    {0},
};

static int run_job(roccv_job *job, void *context)
{
    const run_settings *settings = context;
    if (job->inputs.path_count == 0)
        return usage_error(&command_run, "no inputs: give files, folders or a synth: description");
    if (!job->output.path && !job->output.manifest && !job->output.report && !settings->trace)
        return usage_error(&command_run,
                           "nothing would be written: give -o, --manifest or --report");

    job->engine.trace = settings->trace != NULL;
    job->output.trace = settings->trace;
    roccv_report report;
    bool completed;
    int status = run_with_progress(*job, settings->quiet, &report, &completed);
    if (completed && job->output.report)
        status = imax(status, write_report(job->output.report, job, &report));
    if (completed && settings->trace) {
        trace_file trace = {0};
        trace_add(&trace, roccv_pipeline_text(job->pipeline), &report);
        status = imax(status, trace_write(&trace, settings->trace));
    }
    if (completed && !settings->quiet)
        print_summary(&report);
    roccv_report_free(&report);
    return status;
}

static int run(int argc, char **argv)
{
    run_settings settings = {0};
    const option_group groups[] = {
        {"Output", output_options, &settings},
        {"Pixels", seed_options, &settings.job},
        {NULL, decode_options, &settings.job},
        {"Speed (none of these changes a pixel)", engine_options, &settings.job},
        {0}};
    operand_list operands;
    int status = options_parse(&command_run, groups, argc, argv, &operands);
    if (status != KEEP_GOING)
        return status;
    if (operands.count == 0)
        return usage_error(&command_run, "no pipeline; 'roccv ops' lists the stages");
    return with_pipeline(&settings.job, operands, run_job, &settings);
}

const command command_run = {"run", "PIPELINE INPUT... -o OUTPUT",
                             "run a pipeline over files, folders, arrays or generated images", run};
