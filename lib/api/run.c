/* A whole job: checking the request, choosing the device, and publishing what was made. */
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/error.h"
#include "lib/base/statistics.h"
#include "lib/engine/auto_device.h"
#include "lib/record/resume.h"
#include "lib/record/settings.h"
#include "lib/sink/claims.h"
#include "lib/sink/own_results.h"

roccv_decode_options job_decode_options(const roccv_job *request)
{
    roccv_decode_options decode = request->decode;
    result_format format = pipeline_format(request->pipeline, TYPE_U8);
    decode.drops_alpha |= format.drops_alpha;
    if (format.normalised || sink_is_stack(&request->output))
        roccv_default_to_rgb(&decode);
    if (decode.color == ROCCV_COLOR_AUTO)
        decode.color = ROCCV_COLOR_KEEP;
    return decode;
}

plan_options job_plan_options(const roccv_job *request)
{
    return (plan_options){.pipeline = request->pipeline,
                          .level = request->engine.no_fuse ? PLAN_UNFUSED : PLAN_FUSED,
                          .max_pixels = request->decode.max_pixels,
                          .samples_boxes = request->annotations.samples_boxes,
                          .replay = request->output.manifest || request->observer.wants_hashes};
}

static result_traits traits_of(const job_state *job)
{
    element_type decoded = job->decode.depth == ROCCV_DEPTH_F32 ? TYPE_F32 : TYPE_U8;
    result_format format = pipeline_format(job->request->pipeline, decoded);
    return (result_traits){.copies = job->copies,
                           .beyond_u16 = format.type != TYPE_U8 && format.type != TYPE_U16,
                           .bf16 = format.type == TYPE_BF16,
                           .planar = format.planar,
                           .normalised = format.normalised,
                           .thresholded = format.thresholded,
                           .is_coded = format.is_coded,
                           .holds_classes = job->decode.color == ROCCV_COLOR_INDEX,
                           .background = job->decode.background};
}

static bool open_manifest(job_state *job, manifest_header header, roccv_error *error)
{
    const roccv_job *request = job->request;
    byte_buffer pipeline = {0};
    job->planning.replay_folder = job->manifest_folder;
    bool printed = manifest_folder(request->output.manifest, job->manifest_folder, error) &&
                   pipeline_print(&pipeline, request->pipeline, job->manifest_folder, error);
    header.pipeline = (const char *)pipeline.data;
    job->manifest = printed ? manifest_open(request->output.manifest, &header, error) : NULL;
    buffer_free(&pipeline);
    return job->manifest != NULL;
}

static bool open_files(job_state *job, roccv_error *error)
{
    const roccv_job *request = job->request;
    const roccv_output_options *output = &request->output;
    result_traits traits = traits_of(job);
    job->sink = sink_open(output, &job->inputs, &traits, job->engine.threads, error);
    if (!job->sink)
        return false;
    size_t inputs = job->inputs.count;
    manifest_header header = {.pipeline = roccv_pipeline_text(request->pipeline),
                              .seed = request->seed,
                              .copies = job->copies,
                              .inputs = &request->inputs,
                              .decode = &job->decode,
                              .output = output->path,
                              .results = inputs * (size_t)job->copies,
                              .listed = &job->inputs.listed,
                              .resumes = output->resume,
                              .annotations = &request->annotations,
                              .labels = output->labels,
                              .masks_output = output->masks,
                              .boxes_output = output->boxes};
    const destination *plan = sink_destination(job->sink);
    header.format = destination_format(plan);
    bool is_recorded = destination_is_resumable(plan);
    settings_record record = {0};
    bool opened = (!is_recorded || settings_open(&record, plan, &header, error)) &&
                  (!output->manifest || open_manifest(job, header, error)) &&
                  (!output->resume ||
                   resume_sift(plan, output, &job->inputs, record.since, job->manifest, error)) &&
                  claims_store(plan, error) && (!is_recorded || settings_store(&record, error)) &&
                  annotations_begin_output(job, error);
    settings_close(&record);
    job->report->resumed = (inputs - job->inputs.count) * (size_t)job->copies;
    return opened;
}

static int timeline_count(const job_state *job)
{
    return GPU_QUEUES + job->engine.threads;
}

static bool start_timelines(job_state *job, roccv_error *error)
{
    job->times = calloc((size_t)timeline_count(job), sizeof *job->times);
    if (!job->times)
        return FAIL_NO_MEMORY(error);
    for (int i = 0; i < timeline_count(job); i++) {
        bool on_gpu = i < GPU_QUEUES;
        job->times[i] =
            (timeline){on_gpu, job->engine.trace, on_gpu ? i : i - GPU_QUEUES, job->began};
    }
    return true;
}

static bool run_tasks(job_state *job, gpu_device *gpu)
{
    roccv_report *report = job->report;
    timeline_lap(&job->times[GPU_QUEUES], WORK_START_UP);
    job->batch_began = roccv_clock();
    size_t limit = job->request->observer.input_limit;
    size_t inputs = limit && limit < job->inputs.count ? limit : job->inputs.count;
    job->task_count = inputs * (size_t)ceil_div(job->copies, job->draws_per_task);
    job->task_limit = job->task_count;

    roccv_device_kind kind = job->engine.device.kind;
    report->on_gpu = kind == ROCCV_DEVICE_GPU;
    if (job->task_count > 0 && kind == ROCCV_DEVICE_AUTO)
        report->on_gpu = auto_device_run(job, gpu);
    bool has_more = job->started < job->task_count && !job_has_stopped(job);
    if (has_more && report->on_gpu)
        job_run_on_gpu_or_fall_back(job, gpu);
    else if (has_more)
        job_run_on_cpu(job);
    snprintf(report->device_name, sizeof report->device_name, "%s",
             report->on_gpu ? gpu->properties.name : roccv_cpu_names[job->engine.cpu]);
    return !job_has_stopped(job);
}

static bool publish(job_state *job, roccv_error *error)
{
    timeline *times = &job->times[GPU_QUEUES];
    size_t inputs = job->inputs.count + job->report->resumed / (size_t)job->copies;
    timeline_resume(times);
    if (!sink_publish(job->sink, error) || !annotations_publish(job, error) ||
        (job->manifest && !manifest_publish(job->manifest, error)) ||
        !claims_settle(sink_destination(job->sink), inputs, error))
        return false;
    if (job->request->output.path || job->manifest)
        timeline_lap(times, WORK_WRITE);
    return true;
}

static bool finish_report(job_state *job, roccv_error *error)
{
    roccv_report *report = job->report;
    /* A job smaller than a batch counts as one. */
    double only_batch = roccv_clock() - job->batch_began;
    size_t full = job->batch_seconds.size / sizeof(double);
    double *batches = full ? (double *)job->batch_seconds.data : &only_batch;
    report->batch_p50_ms = 1e3 * percentile(batches, full ? full : 1, 0.5);
    report->batch_p95_ms = 1e3 * percentile(batches, full ? full : 1, 0.95);
    report->skipped = job->inputs.skipped;
    report->threads = job->engine.threads;
    report->batch = job->engine.batch;
    report->seconds = roccv_clock() - job->began;
    return timelines_report(job->times, timeline_count(job), job->request->pipeline, job->began,
                            report, error);
}

/* So that no output replaces a file that the pipeline reads. */
static bool protect_pipeline_files(const roccv_pipeline *pipeline, input_list *inputs,
                                   roccv_error *error)
{
    return pipeline_list_side_files(pipeline, &inputs->side_patterns, error) &&
           (pipeline->files.size == 0 ||
            buffer_append(&inputs->other_files, pipeline->files.data, pipeline->files.size, error));
}

bool job_open(job_state *job, const roccv_job *request, roccv_error *error)
{
    double began = roccv_clock();
    *job = (job_state){
        .request = request,
        .engine = engine_resolve(request->engine),
        .decode = job_decode_options(request),
        .planning = job_plan_options(request),
        .copies = imax(request->repeat, 1),
        .keeps_pixels = request->observer.wants_pixels || sink_is_stack(&request->output),
        .writes_rows = sink_is_stack(&request->output),
        .began = began,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .error = error,
    };
    /* Draws that choose their own size of decode cannot share one. */
    job->draws_per_task = job->decode.fast_decode ? 1 : imin(job->copies, DRAWS_PER_TASK);
    job->hashes = job->planning.replay;
    job->reads_pixels =
        job->keeps_pixels || job->hashes || request->observer.wants_moments || request->output.path;
    for (int i = 0; i < pipeline_length(request->pipeline); i++)
        job->inputs.opens_every_tar |=
            pipeline_stage_at(request->pipeline, i)->def->needs_largest_shape;
    roccv_input_options inputs = request->inputs;
    inputs.masks = request->annotations.masks;
    const roccv_output_options *output = &request->output;
    output_places outputs;
    find_output_places(&outputs, output->path ? output->path : inputs.earlier_output,
                       output->masks ? output->masks : inputs.masks_output);
    return start_timelines(job, error) && inputs_gather(&job->inputs, &inputs, &outputs, error) &&
           protect_pipeline_files(request->pipeline, &job->inputs, error) &&
           annotations_open(job, error);
}

void job_close(job_state *job)
{
    job_free_tasks(job);
    for (int i = 0; job->times && i < timeline_count(job); i++)
        array_free(&job->times[i].spans);
    free(job->times);
    buffer_free(&job->batch_seconds);
    annotations_close(job);
    manifest_close(job->manifest);
    sink_close(job->sink);
    inputs_free(&job->inputs);
}

static bool open_device(const job_state *job, gpu_device *gpu, roccv_error *error)
{
    roccv_device device = job->engine.device;
    if (device.kind == ROCCV_DEVICE_CPU && job->engine.decoder == ROCCV_DECODER_GPU)
        return FAIL(error, ROCCV_BAD_USAGE, "--decode gpu cannot go with --device cpu");
    if (device.kind != ROCCV_DEVICE_GPU)
        return true;
    return device.is_any ? gpu_device_choose(gpu, job->request->inputs.shard.local_rank, error)
                         : gpu_device_open(gpu, device.index, error);
}

bool roccv_run(const roccv_job *request, roccv_report *report, roccv_error *error)
{
    *report = (roccv_report){0};
    job_state job;
    gpu_device gpu = {0};
    bool ok = job_open(&job, request, error) && open_device(&job, &gpu, error);
    job.report = report;
    ok = ok && open_files(&job, error);
    if (ok) {
        ok = job_find_largest(&job) && run_tasks(&job, &gpu) && publish(&job, error);
        ok = finish_report(&job, error) && ok;
    }
    job_close(&job);
    return ok;
}
