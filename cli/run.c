/* roccv run: the main job. */
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "cli/job_options.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "cli/trace.h"

typedef struct {
    roccv_job job;
    uint64_t max_failures;
    bool fail_fast, quiet, is_dry;
    size_t failures, last_failed; /* so far; the latter is one past the input */
} run_settings;

#define SETTING(field) offsetof(run_settings, field)

static bool set_on_collision(roccv_setting s)
{
    bool *renames = s.field;
    *renames = strcasecmp(s.text, "rename") == 0;
    return *renames || strcasecmp(s.text, "refuse") == 0 || roccv_refuse(s, "refuse or rename");
}

static const roccv_option output_options[] = {
    {"output", "PATH",
     "a folder, DIR/{stem}_s.png, an image, a .npy or .safetensors stack, x.tar, x-%05d.tar or -",
     SETTING(job.output.path), roccv_set_text, .letter = 'o'},
    {"format", "FORMAT",
     "%s, with any options, as in jpg,chroma=444; for -o -, also safetensors or tar",
     SETTING(job.output.format), roccv_set_text},
    {"quality", "N", "the quality of lossy formats (default 90; for AVIF, 60)",
     SETTING(job.output.quality), roccv_set_int, 1, 100},
    {"keep", "LIST", "metadata to keep besides the colour profile: exif, gps, xmp",
     SETTING(job.output.keep), roccv_set_text},
    {"repeat", "N", "make N augmented copies of each input", SETTING(job.repeat), roccv_set_int, 1,
     1e9},
    {"overwrite", NULL, "replace existing files, even those that roccv did not write",
     SETTING(job.output.overwrite)},
    {"on-collision", "HOW",
     "for outputs of the same name: refuse (default), or rename the later ones",
     SETTING(job.output.renames), set_on_collision},
    {"dry-run", NULL, "list the files that would be written, and write none", SETTING(is_dry)},
    {0},
};

static const roccv_option data_set_options[] = {
    {"dedupe", "HOW", "skip duplicates: exact, or near to include rescaled and recompressed ones",
     SETTING(job.inputs.dedupe), roccv_set_choice, .choices = roccv_dedupe_names},
    {"split", "LIST", "fill {split} in -o, in these proportions: train=90,val=10",
     SETTING(job.output.split), roccv_set_text},
    {"labels", "FILE", "write each row's class as a .npy; or, given cls, add it to samples in tars",
     SETTING(job.output.labels), roccv_set_text},
    {"classes", "FILE", "the names of the classes, one a line, in the order of their numbers",
     SETTING(job.inputs.classes.path), roccv_set_text},
    {"parts", "LIST",
     "files to transform with each image: seg.png=mask,depth.npy=depth,hr.png=picture",
     SETTING(job.inputs.parts), roccv_set_text},
    {"sidecars", "LIST", "files to copy with each image, or none (default txt,json,cls into tars)",
     SETTING(job.inputs.sidecars), roccv_set_text},
    {"shard-size", "N", "inputs in each tar of x-%05d.tar (default 10000)",
     SETTING(job.output.tar_size), roccv_set_int, 1, 1e9},
    {0},
};

static const roccv_option report_options[] = {
    {"manifest", "FILE", "record each result's hash and random parameters, as JSON Lines",
     SETTING(job.output.manifest), roccv_set_text},
    {"measures", "FILE", "write the numbers that measuring stages give, as .jsonl or .csv",
     SETTING(job.output.measures), roccv_set_text},
    {"per-object", NULL, "give that CSV a line for each component or contour",
     SETTING(job.output.measures_per_object)},
    {"report", "FILE", "write timings as JSON; - is standard output", SETTING(job.output.report),
     roccv_set_text},
    {"trace", "FILE", "write a timeline that Perfetto opens", SETTING(job.output.trace),
     roccv_set_text},
    {"quiet", NULL, "show no progress bar and no summary", SETTING(quiet), .letter = 'q'},
    {0},
};

static const roccv_option annotation_outputs[] = {
    {"masks-out", "FOLDER", "write the transformed masks, as PNG", SETTING(job.output.masks),
     roccv_set_text},
    {"boxes-out", "PATH",
     "write transformed or traced annotations, to a COCO file or a YOLO folder",
     SETTING(job.output.boxes), roccv_set_text},
    {"yolo-task-out", "TASK", "the task of that YOLO folder (default: the one that keeps the most)",
     SETTING(job.output.yolo_task), roccv_set_choice, .choices = roccv_yolo_task_names},
    {0},
};

static const roccv_option failure_options[] = {
    {"resume", NULL, "skip the files or tars that an earlier run finished",
     SETTING(job.output.resume)},
    {"max-failures", "N", "exit with 0 if no more than N inputs fail", SETTING(max_failures),
     roccv_set_u64, .is_limit = true},
    {"fail-fast", NULL, "stop at the first failure, or the first beyond --max-failures",
     SETTING(fail_fast)},
    {0},
};

static bool on_result(void *context, const roccv_result *result)
{
    run_settings *settings = context;
    if (result->error && settings->last_failed != result->input + 1) {
        settings->last_failed = result->input + 1;
        settings->failures++;
    }
    return !settings->fail_fast ||
           (settings->failures <= settings->max_failures && !result->is_gap);
}

static int finish(const run_settings *settings, const roccv_report *report)
{
    const roccv_job *job = &settings->job;
    int status =
        report->failed > settings->max_failures || report->has_gaps ? ROCCV_BAD_INPUT : ROCCV_OK;
    if (job->output.labels && report->unlabelled)
        complain(ROCCV_OK, "warning: %zu result%s got the label -1, being in no class's folder",
                 report->unlabelled, plural(report->unlabelled));
    if (report->dropped_shapes)
        complain(ROCCV_OK,
                 "%s: warning: some of it is left out: YOLO's files hold no crowds, and only the "
                 "shapes of one task, which --yolo-task-out chooses",
                 job->annotations.boxes);
    if (report->has_gaps && report->failed <= settings->max_failures)
        complain(ROCCV_BAD_INPUT,
                 "an unknown number of inputs were lost, which --max-failures does not allow");
    if (job->output.report)
        status = imax(status, write_report(job->output.report, job, report));
    if (job->output.trace) {
        trace_file trace = {0};
        trace_add(&trace, roccv_pipeline_text(job->pipeline), report);
        status = imax(status, trace_write(&trace, job->output.trace));
    }
    if (!settings->quiet)
        print_summary(report);
    return status;
}

static int list_outputs(const roccv_job *job)
{
    roccv_error error;
    char *paths;
    size_t size;
    if (!roccv_list_outputs(job, &paths, &size, &error))
        return complain_of(&error);
    for (size_t at = 0; at < size; at += strlen(paths + at) + 1)
        puts(paths + at);
    free(paths);
    return ROCCV_OK;
}

static int run_job(roccv_job *job, void *context)
{
    run_settings *settings = context;
    if (job->inputs.path_count == 0 && !job->inputs.list.path)
        return usage_error(&command_run, "no inputs: give files, folders or a synth: description");
    if (!roccv_writes_anything(&job->output))
        return usage_error(&command_run,
                           "nothing would be written: give -o, --measures, --manifest or --report");
    roccv_error error;
    char *names = roccv_name_shard_outputs(job, &error);
    if (!names)
        return complain_of(&error);

    if (settings->is_dry) {
        int status = list_outputs(job);
        free(names);
        return status;
    }
    job->engine.trace = job->output.trace != NULL;
    job->observer = (roccv_observer){on_result, settings};
    roccv_report report;
    bool completed;
    int status = run_with_progress(*job, (job_runner){0}, settings->quiet, &report, &completed);
    if (completed)
        status = finish(settings, &report);
    roccv_report_free(&report);
    free(names);
    return status;
}

static int run(int argc, char **argv)
{
    run_settings settings = {0};
    const option_group groups[] = {
        {"Inputs", input_options, &settings.job},
        {"Output", output_options, &settings},
        {"Data sets", data_set_options, &settings},
        {"Masks and boxes", annotation_options, &settings.job},
        {NULL, annotation_outputs, &settings},
        {"Reports", report_options, &settings},
        {"Failures", failure_options, &settings},
        {"Pixels", roccv_seed_table, &settings.job},
        {NULL, roccv_decode_table, &settings.job},
        {"Speed (none of these changes a pixel)", roccv_engine_table, &settings.job},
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
