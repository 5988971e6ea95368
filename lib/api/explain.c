/* A plan in words: the image after each stage, the region decoded, and the steps that are left. */
#include <stdio.h>
#include <stdlib.h>

#include "lib/annotations/files.h"
#include "lib/base/error.h"
#include "lib/engine/colors.h"
#include "lib/engine/job.h"
#include "lib/engine/partners.h"
#include "lib/engine/prepass.h"
#include "lib/engine/viewer.h"
#include "lib/source/reader.h"

#define ON_HOST ", on the host even in a GPU job"

typedef struct {
    image_plan plan;
    plan_options options;
    input_sample sample;
    uint64_t seed;
    byte_buffer text;
    roccv_error *error;
} explanation;

static bool plan_up_to(explanation *e, int stages)
{
    e->options.stage_limit = stages;
    return plan_picture(&e->plan, &e->options, &e->sample.picture.info, e->seed, 0, e->error);
}

static bool print_input(explanation *e)
{
    const image_info *info = &e->sample.picture.info;
    return buffer_print(&e->text, e->error, "%s: %s, %s", e->sample.input.name, info->format,
                        roccv_shape_text(info->shape).text) &&
           (info->orientation == 1 ||
            buffer_print(&e->text, e->error, ", orientation %d", info->orientation)) &&
           buffer_print(&e->text, e->error, "\n");
}

/* Under a stage that has them: what it chose from. */
static bool print_branches(explanation *e, const pipeline_stage *stage)
{
    int count = stage_has_branches(stage->def) && stage->def->branching != BRANCHES_ARE_VIEWS
                    ? stage->args->count
                    : 0;
    for (int i = 0; i < count; i++) {
        if (!buffer_print(&e->text, e->error, "    %-32s  (", i == 0 ? "from" : ""))
            return false;
        FOR_EACH_STAGE (inner, arg_branch(stage_argument(stage, 0), i))
            if (!stage_print(&e->text, inner, (path_spelling){.is_nested = true}, e->error))
                return false;
        if (!buffer_print(&e->text, e->error, ")\n"))
            return false;
    }
    return true;
}

static bool print_stages(explanation *e)
{
    const char *view = roccv_pipeline_view(e->options.pipeline, e->options.view);
    if (!buffer_print(&e->text, e->error, "\nStages%s%s, with the parameters for this input:\n",
                      view ? " of the view " : "", view ? view : ""))
        return false;
    size_t shown = 0;
    for (int stages = 1; stages <= pipeline_length(e->options.pipeline); stages++) {
        if (!plan_up_to(e, stages))
            return false;
        const char *drawn = e->plan.applied_count ? (const char *)e->plan.replay.data + shown : "";
        shown += strlen(drawn);
        if (!buffer_print(&e->text, e->error, "  %-14s  %-22s  %s\n",
                          pipeline_stage_at(e->options.pipeline, stages - 1)->def->name,
                          roccv_shape_text(e->plan.result).text,
                          *drawn ? drawn + (*drawn == '|') : "(skipped)") ||
            !print_branches(e, pipeline_stage_at(e->options.pipeline, stages - 1)))
            return false;
    }
    return true;
}

static bool print_region(explanation *e, image_rect decoded)
{
    image_shape whole = plan_node_at(&e->plan, 0)->shape;
    double share = 100.0 * decoded.width * decoded.height / whole.width / whole.height;
    return buffer_print(&e->text, e->error,
                        "\nRegion decoded: %dx%d at (%d, %d), %.0f%% of the image", decoded.width,
                        decoded.height, decoded.x, decoded.y, share) &&
           buffer_print(&e->text, e->error, e->plan.decode_divisor > 1 ? " at 1/%d size\n" : "\n",
                        e->plan.decode_divisor);
}

static bool print_steps(explanation *e)
{
    if (!buffer_print(&e->text, e->error,
                      "\nSteps, each one pass over memory (stages joined by + are fused):\n"))
        return false;

    for (int i = 1; i < plan_node_count(&e->plan); i++) {
        const plan_node *node = plan_node_at(&e->plan, i);
        char stages[256];
        name_stage_group(stages, sizeof stages, e->options.pipeline, node->first_stage,
                         node->last_stage);
        image_shape computed = shape_resized(node->shape, node->region.width, node->region.height);
        if (node_is_step(node) &&
            !buffer_print(&e->text, e->error, "  %-14s  %-22s  %s%s\n",
                          step_traits(&node->step)->name, roccv_shape_text(computed).text, stages,
                          step_traits(&node->step)->runs_on_host ? ON_HOST : ""))
            return false;
    }
    FOR_EACH (finding, &e->plan.findings) {
        const char *table = finding->source.layout->table;
        if (!buffer_print(&e->text, e->error, "  %-14s  %-22s  %s" ON_HOST "\n",
                          table ? table : "numbers", "for --measures",
                          pipeline_stage_at(e->options.pipeline, finding->position - 1)->def->name))
            return false;
    }
    return true;
}

/* The views share a decode, which is told of with the last. */
static bool print_views(explanation *e, task_worker *worker)
{
    sample_part *picture = &e->sample.picture;
    for (e->options.view = 0; e->options.view < worker->job->views; e->options.view++) {
        if (!print_stages(e))
            return false;
        picture->decoding.divisor = e->plan.decode_divisor;
        picture->decoding.wanted = rect_union(picture->decoding.wanted, e->plan.input_region);
        bool is_last = e->options.view + 1 == worker->job->views;
        if (is_last)
            reader_cover(worker->reader, picture);
        if ((is_last && !print_region(e, picture->decoding.covered)) || !print_steps(e))
            return false;
    }
    return true;
}

static bool explain_first(explanation *e, task_worker *worker)
{
    const engine_job *job = worker->job;
    sample_part *picture = &e->sample.picture;
    if (!job->source.at(job->source.state, 0, &e->sample, e->error))
        return false;
    e->options = job->planning;
    e->options.replay = e->options.takes_measures = true;
    e->options.sample = &e->sample;
    e->options.partners = partners_finder(worker);
    e->options.viewer = viewer_of(worker);
    bool opened = reader_open(worker->reader, &job->decode, &e->sample, picture, e->error);
    e->options.scales_decode = picture->info.is_scalable && job_scales_decode(job);
    if (opened &&
        colors_settle(&(color_request){&picture->info, &job->decode}, &e->options, e->error) &&
        print_input(e) && print_views(e, worker))
        return true;
    error_prefix(e->error, "%s", e->sample.input.path);
    return false;
}

char *roccv_explain(const roccv_job *request, roccv_error *error)
{
    explanation e = {.seed = request->seed, .error = error};
    engine_job job;
    file_source files = {.inputs.needs.most = 1};
    image_reader reader = {0};
    task_worker worker = {&job, &reader};
    job_prepare(&job, request);
    bool opened = files_open(&files, request, &(output_places){0}, error);
    job.source = files_source(&files);
    if (!opened || !job_prepass(&job, files_of_all_shards(&files), error) ||
        !explain_first(&e, &worker))
        buffer_free(&e.text);
    plan_free(&e.plan);
    sample_free(&e.sample);
    worker_release(&worker);
    files_close(&files);
    return (char *)e.text.data;
}
