/* A whole job over files: opening its source and its sinks, and reporting how it went. */
#include "lib/api/run.h"

#include <stdio.h>

#include "lib/api/tally.h"
#include "lib/base/error.h"
#include "lib/engine/auto_device.h"
#include "lib/record/resume.h"
#include "lib/record/settings.h"
#include "lib/sink/claims.h"
#include "lib/sink/outputs.h"
#include "lib/sink/own_results.h"
#include "lib/source/files.h"

typedef struct {
    const roccv_job *request;
    roccv_report *report;
    double began;
    engine_job job;
    job_schedule schedule;
    gpu_device gpu;
    file_source files;
    size_t input_count; /* before --resume set any aside */
    destination plan;
    char manifest_folder[PATH_MAX];
} file_run;

static bool open_inputs(file_run *run, roccv_error *error)
{
    const roccv_output_options *output = &run->request->output;
    const roccv_input_options *inputs = &run->request->inputs;
    output_places outputs;
    find_output_places(&outputs, output->path ? output->path : inputs->earlier_output,
                       output->masks ? output->masks : inputs->masks_output);
    bool opened = files_open(&run->files, run->request, &outputs, error);
    run->input_count = run->files.inputs.count;
    return opened;
}

static bool open_device(file_run *run, roccv_error *error)
{
    roccv_device device = run->job.engine.device;
    if (device.kind == ROCCV_DEVICE_CPU && run->job.engine.decoder == ROCCV_DECODER_GPU)
        return FAIL(error, ROCCV_BAD_USAGE, "--decode gpu cannot go with --device cpu");
    if (device.kind != ROCCV_DEVICE_GPU)
        return true;
    return device.is_any
               ? gpu_device_choose(&run->gpu, run->request->inputs.shard.local_rank, error)
               : gpu_device_open(&run->gpu, device.index, error);
}

/* Refuses, before anything is written, outputs that would overwrite an input or each other. */
static bool open_outputs(file_run *run, roccv_error *error)
{
    const roccv_output_options *output = &run->request->output;
    const roccv_decode_options *decode = &run->job.decode;
    result_traits traits = {run->job.copies,
                            pipeline_format(run->request->pipeline,
                                            decode->depth == ROCCV_DEPTH_F32 ? TYPE_F32 : TYPE_U8),
                            decode->color == ROCCV_COLOR_INDEX, decode->background};
    /* A mask's fill is checked on the host. */
    run->job.sinks.needs |= run->request->annotations.masks ? NEEDS_PIXELS : 0;
    run->job.writes = output->path || output->manifest;
    return (destination_plan(&run->plan, output, &run->files.inputs, &traits, error) &&
            destination_check(&run->plan, output, error) &&
            outputs_open(&run->job.sinks, &run->plan, run->job.engine.threads, error)) ||
           blame_the_command(error);
}

static manifest_writer *open_manifest(file_run *run, manifest_header header, roccv_error *error)
{
    const char *path = run->request->output.manifest;
    byte_buffer pipeline = {0};
    run->job.planning.replay_folder = run->manifest_folder;
    bool printed = manifest_folder(path, run->manifest_folder, error) &&
                   pipeline_print(&pipeline, run->request->pipeline, run->manifest_folder, error);
    header.pipeline = (const char *)pipeline.data;
    manifest_writer *manifest = printed ? manifest_open(path, &header, error) : NULL;
    buffer_free(&pipeline);
    return manifest;
}

/* Compares the job with what an earlier one left, and opens the sinks that say where results went.
 */
static bool open_records(file_run *run, roccv_error *error)
{
    const roccv_job *request = run->request;
    const roccv_output_options *output = &request->output;
    const destination *plan = &run->plan;
    input_list *inputs = &run->files.inputs;
    manifest_header header = {request,
                              roccv_pipeline_text(request->pipeline),
                              run->job.copies,
                              &run->job.decode,
                              destination_format(plan),
                              inputs};
    bool is_recorded = destination_is_resumable(plan);
    settings_record record = {0};
    manifest_writer *manifest = NULL;
    bool opened =
        (!is_recorded || settings_open(&record, plan, &header, error)) &&
        (!output->manifest || (manifest = open_manifest(run, header, error))) &&
        (!output->resume || resume_sift(plan, output, inputs, record.since, manifest, error)) &&
        claims_store(plan, error) && (!is_recorded || settings_store(&record, error)) &&
        (!output->boxes ||
         coco_sink_open(&run->job.sinks, plan, output->boxes, &run->files.annotations.boxes,
                        error) ||
         blame_the_command(error));
    if (manifest)
        sinks_add(&run->job.sinks, &manifest_sink, manifest);
    settings_close(&record);
    run->report->resumed = (run->input_count - inputs->count) * (size_t)run->job.copies;
    return opened;
}

static bool run_tasks(file_run *run, roccv_error *error)
{
    job_schedule *schedule = &run->schedule;
    timeline *times = &schedule->times.items[GPU_QUEUES];
    size_t limit = run->request->observer.input_limit, count = run->files.inputs.count;
    run->job.source = files_source(&run->files, limit && limit < count ? limit : count);
    schedule_from(schedule, 0);
    timeline_lap(times, WORK_START_UP);
    auto_device_run(schedule, &run->gpu, run->request->inputs.shard.local_rank, run->report);
    if (schedule_has_stopped(schedule)) {
        *error = schedule->error;
        return false;
    }
    timeline_resume(times);
    if (!sinks_finish(&run->job.sinks, error) ||
        !claims_settle(&run->plan, run->input_count, error))
        return false;
    if (run->job.writes)
        timeline_lap(times, WORK_WRITE);
    return true;
}

static bool finish_report(const file_run *run, roccv_error *error)
{
    roccv_report *report = run->report;
    const roccv_engine_options *engine = &run->job.engine;
    const coco_set *boxes = &run->files.annotations.boxes;
    snprintf(report->device_name, sizeof report->device_name, "%s",
             report->on_gpu ? run->gpu.properties.name : roccv_cpu_names[engine->cpu]);
    report->boxes.orphans = boxes->orphans;
    report->dropped_shapes = run->request->output.boxes && boxes->has_shapes;
    report->skipped = run->files.inputs.skipped;
    report->threads = engine->threads;
    report->batch = engine->batch;
    report->seconds = roccv_clock() - run->began;
    return timelines_report(run->schedule.times.items, (int)run->schedule.times.count,
                            run->request->pipeline, run->began, report, error);
}

bool run_job(const roccv_job *request, result_sink own, roccv_report *report, roccv_error *error)
{
    *report = (roccv_report){0};
    file_run run = {request, report, roccv_clock()};
    roccv_job settled = *request;
    if (destination_kind_of(&request->output) == TO_STACK)
        roccv_default_to_rgb(&settled.decode);
    job_prepare(&run.job, &settled);
    bool ok = schedule_open(&run.schedule, &run.job, error) && open_inputs(&run, error) &&
              open_device(&run, error) && open_outputs(&run, error) && open_records(&run, error) &&
              job_find_largest(&run.job, files_source(&run.files, run.files.inputs.total), error);
    if (ok) {
        job_tally tally = {&run.job, &request->observer, report, run.files.inputs.count};
        if (own.type)
            sinks_add(&run.job.sinks, own.type, own.state);
        tally_begin(&tally, &run.job.sinks);
        ok = run_tasks(&run, error);
        tally_end(&tally);
        ok = finish_report(&run, error) && ok;
    }
    schedule_close(&run.schedule);
    sinks_close(&run.job.sinks);
    files_close(&run.files);
    return ok;
}

bool roccv_run(const roccv_job *request, roccv_report *report, roccv_error *error)
{
    return run_job(request, (result_sink){0}, report, error);
}
