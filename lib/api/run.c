/* A whole job over files: opening its source and its sinks, and reporting how it went. */
#include "lib/api/run.h"

#include <stdio.h>

#include "lib/annotations/files.h"
#include "lib/annotations/yolo_write.h"
#include "lib/api/tally.h"
#include "lib/base/atomic_file.h"
#include "lib/base/error.h"
#include "lib/base/stream.h"
#include "lib/engine/auto_device.h"
#include "lib/engine/feed.h"
#include "lib/engine/prepass.h"
#include "lib/engine/survey.h"
#include "lib/pipeline/format.h"
#include "lib/record/settings.h"
#include "lib/sink/clashes.h"
#include "lib/sink/guard.h"
#include "lib/sink/output_name.h"
#include "lib/sink/outputs.h"
#include "lib/sink/own_results.h"
#include "lib/sink/yolo_place.h"

#define SIDECARS_OF_TARS "txt,json,cls"

typedef struct {
    const roccv_job *request;
    roccv_report *report;
    double began;
    engine_job job;
    job_schedule schedule;
    gpu_device gpu;
    file_source files;
    output_places places;
    destination plan;
    yolo_writer yolo;
    output_guard *guard;
    settings_record settings;
    char manifest_folder[PATH_MAX];
    byte_buffer *listing; /* of a dry run */
} file_run;

/* What it is that needs to know every result beforehand, or NULL. */
static const char *need_of_results(const file_run *run)
{
    const roccv_job *request = run->request;
    return run->listing             ? "--dry-run"
           : request->inputs.dedupe ? "--dedupe"
           : output_has_sizes(request->output.path) || output_has_sizes(request->output.masks)
               ? "a size in an output's name"
               : NULL;
}

/* An observer that is shown the pixels has room for one result of each draw. */
static const char *need_of_survey(const file_run *run)
{
    const roccv_job *request = run->request;
    return need_of_results(run)      ? need_of_results(run)
           : request->output.renames ? "--on-collision rename"
           : pipeline_tiling_end(request->pipeline) && !request->observer.wants_pixels ? "tile"
                                                                                       : NULL;
}

static bool open_inputs(file_run *run, roccv_error *error)
{
    const roccv_output_options *output = &run->request->output;
    const roccv_input_options *inputs = &run->request->inputs;
    find_output_places(&run->places, output->path ? output->path : inputs->earlier_output,
                       output->masks ? output->masks : inputs->masks_output,
                       run->request->pipeline);
    input_needs *needs = &run->files.inputs.needs;
    needs->whole = need_of_survey(run);
    needs->is_surveyed = needs->opens_every_tar = needs->whole != NULL;
    return files_open(&run->files, run->request, &run->places, error);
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

static bool plan_yolo(file_run *run, roccv_error *error)
{
    const roccv_output_options *output = &run->request->output;
    annotation_files *read = &run->files.annotations;
    /* A manifest's line of an earlier run stands only while the ids in it do. */
    if (read->yolo.path && output->manifest && output->boxes && !yolo_is_output(output))
        run->files.shared_files ^= yolo_numbering_hash(&read->yolo);
    if (read->boxes.is_traced && yolo_is_output(output) && run->request->inputs.shard.count > 1 &&
        read->boxes.categories.all.count == 0)
        return FAIL(error, ROCCV_BAD_USAGE,
                    "shards share one list of classes, which none sees whole; give it, as in "
                    "contours=names=cat:dog");
    return yolo_place_open(&run->plan, output, error) &&
           (!*run->plan.yolo || yolo_writer_open(&run->yolo, &read->boxes, read->yolo.layout,
                                                 output->yolo_task, error));
}

static bool prepass(file_run *run, roccv_error *error)
{
    input_list *inputs = &run->files.inputs;
    sample_source all = files_of_all_shards(&run->files);
    outputs_declare(&run->job.sinks, &run->plan);
    if (!inputs->needs.is_surveyed)
        return job_prepass(&run->job, all, error);
    return array_extend(&inputs->surveys, inputs->total, error) &&
           survey_tiles(&run->job, all, inputs, error) &&
           destination_check_count(&run->plan, inputs->images, error) &&
           job_prepass(&run->job, all, error) &&
           (!need_of_results(run) || survey_results(&run->job, all, inputs, error)) &&
           clashes_settle(&run->plan, inputs, run->request->output.renames, error);
}

/* Refuses, before anything is written, outputs that would overwrite an input or each other. */
static bool plan_outputs(file_run *run, roccv_error *error)
{
    static const sink_type forgetful = {.recall = sink_recalls_nothing};
    const roccv_output_options *output = &run->request->output;
    const roccv_decode_options *decode = &run->job.decode;
    result_traits traits = {run->job.copies,
                            pipeline_format(run->request->pipeline,
                                            decode->depth == ROCCV_DEPTH_F32 ? TYPE_F32 : TYPE_U8),
                            decode->color == ROCCV_COLOR_INDEX,
                            decode->background,
                            run->request->pipeline,
                            run->job.seed};
    /* A mask's fill is checked on the host. */
    run->job.sinks.needs |=
        run->request->annotations.masks || run->request->inputs.parts ? NEEDS_PIXELS : 0;
    run->job.resumes = output->resume;
    if (run->job.planning.traces_objects) /* only pixels give those */
        sinks_add(&run->job.sinks, &forgetful, NULL);
    run->job.writes = output->path || output->manifest;
    if (!measures_check(output, run->request->pipeline, error) ||
        !destination_plan(&run->plan, output, &run->files.inputs, &traits, error))
        return blame_the_command(error);
    run->plan.listing = run->listing;
    return (plan_yolo(run, error) && prepass(run, error) &&
            (run->guard = guard_open(&run->plan, output, error))) ||
           blame_the_command(error);
}

static bool open_outputs(file_run *run, roccv_error *error)
{
    return ((!*run->plan.yolo || yolo_sink_open(&run->job.sinks, &run->plan, &run->yolo, error)) &&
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

/* What an earlier run did stands only while the largest image is the same. */
static void note_largest(file_run *run)
{
    for (int i = 0; i < MAX_STAGES; i++)
        run->files.shared_files =
            run->files.shared_files * 1000003 +
            ((uint64_t)run->job.largest[i].width << 32 | (uint64_t)run->job.largest[i].height);
}

/* Compares the job with what an earlier one left, and opens the sinks that say where results went.
 */
static bool open_records(file_run *run, roccv_error *error)
{
    const roccv_output_options *output = &run->request->output;
    destination *plan = &run->plan;
    manifest_header header = {run->request,
                              roccv_pipeline_text(run->request->pipeline),
                              run->job.copies,
                              &run->job.decode,
                              destination_format(plan),
                              &run->files.inputs,
                              destination_ledger(plan, false)};
    manifest_writer *manifest = NULL;
    run->files.identifies = header.ledger != NULL;
    note_largest(run);
    bool opened =
        (!header.ledger || !run->job.partner_window || files_depend_on_all(&run->files, error)) &&
        (!header.ledger || (settings_open(&run->settings, plan, &header, error) &&
                            settings_store(&run->settings, error))) &&
        (!*plan->ledgers[1].prefix || ledger_begin(&plan->ledgers[1], error)) &&
        (!*plan->ledgers[2].prefix || ledger_begin(&plan->ledgers[2], error)) &&
        (!output->manifest || (manifest = open_manifest(run, header, error))) &&
        (!output->measures ||
         measures_sink_open(&run->job.sinks, output, run->request->pipeline, error) ||
         blame_the_command(error)) &&
        (!output->boxes || *plan->yolo ||
         coco_sink_open(&run->job.sinks, plan, output->boxes, &run->files.annotations.boxes,
                        error) ||
         blame_the_command(error));
    if (manifest)
        sinks_add(&run->job.sinks, &manifest_sink, manifest);
    return opened;
}

static bool run_source(file_run *run, roccv_error *error)
{
    job_schedule *schedule = &run->schedule;
    source_feed *feed = NULL;
    run->files.admit = guard_admit;
    run->files.vet = guard_vet;
    run->files.guard = run->guard;
    run->job.source = files_source(&run->files);
    if (!run->job.source.flow)
        schedule_begin(schedule);
    else if (!(feed = feed_open(schedule, !destination_takes_many(&run->plan), error)))
        return false;
    auto_device_run(schedule, &run->gpu, run->request->inputs.shard.local_rank, run->report);
    feed_close(feed);
    if (schedule_has_stopped(schedule))
        *error = schedule->error;
    return !schedule_has_stopped(schedule);
}

static bool run_tasks(file_run *run, roccv_error *error)
{
    timeline *times = &run->schedule.times.items[MOST_GPU_QUEUES];
    timeline_lap(times, WORK_START_UP);
    if (!run_source(run, error))
        return false;
    timeline_resume(times);
    if (!sinks_finish(&run->job.sinks, error) || !guard_finish(run->guard, error) ||
        !ledger_settle(&run->plan.ledgers[0], error) ||
        !ledger_settle(&run->plan.ledgers[1], error) ||
        !ledger_settle(&run->plan.ledgers[2], error) || !settings_finish(&run->settings, error))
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
    report->dropped_shapes = run->yolo.set && yolo_writer_drops_shapes(&run->yolo);
    report->classes =
        run->files.inputs.classes.are_used ? run->files.inputs.classes.names.count : 0;
    report->skipped = run->files.inputs.skipped;
    report->threads = engine->threads;
    report->batch = engine->batch;
    report->seconds = roccv_clock() - run->began;
    return timelines_report(run->schedule.times.items, (int)run->schedule.times.count,
                            run->request->pipeline, run->began, report, error);
}

static bool run_or_list(const roccv_job *request, result_sink own, byte_buffer *listing,
                        roccv_report *report, roccv_error *error)
{
    *report = (roccv_report){0};
    roccv_job settled = *request;
    file_run run = {&settled, report, roccv_clock(), .listing = listing};
    destination_kind kind = destination_kind_of(&request->output);
    if (kind == TO_STACK)
        roccv_default_to_rgb(&settled.decode);
    if (kind == TO_TARS && !settled.inputs.sidecars)
        settled.inputs.sidecars = SIDECARS_OF_TARS;
    job_prepare(&run.job, &settled);
    bool ok = schedule_open(&run.schedule, &run.job, error) && open_inputs(&run, error) &&
              (listing || open_device(&run, error)) && plan_outputs(&run, error) &&
              (listing || (open_outputs(&run, error) && open_records(&run, error)));
    if (ok && !listing) {
        const input_list *inputs = &run.files.inputs;
        job_tally tally = {&run.job, &request->observer, report,
                           inputs->has_streams ? 0 : inputs->count};
        if (own.type)
            sinks_add(&run.job.sinks, own.type, own.state);
        tally_begin(&tally, &run.job.sinks);
        ok = run_tasks(&run, error);
        tally_end(&tally);
        ok = finish_report(&run, error) && ok;
    }
    schedule_close(&run.schedule);
    sinks_close(&run.job.sinks);
    settings_close(&run.settings);
    guard_close(run.guard);
    destination_close(&run.plan);
    files_close(&run.files);
    return ok;
}

bool run_job(const roccv_job *request, result_sink own, roccv_report *report, roccv_error *error)
{
    return run_or_list(request, own, NULL, report, error);
}

bool roccv_list_outputs(const roccv_job *job, char **paths, size_t *size, roccv_error *error)
{
    byte_buffer listing = {0};
    bool is_listed = run_or_list(job, (result_sink){0}, &listing, &(roccv_report){0}, error);
    if (!is_listed)
        buffer_free(&listing);
    *paths = (char *)listing.data;
    *size = listing.size;
    return is_listed;
}

bool roccv_run(const roccv_job *request, roccv_report *report, roccv_error *error)
{
    return run_job(request, (result_sink){0}, report, error);
}

void roccv_abandon(void)
{
    streams_abandon();
    atomic_abandon_all();
}
