/* A plan in words: the image after each stage, the region decoded, and the steps that are left. */
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/error.h"
#include "lib/engine/colors.h"
#include "lib/engine/job.h"
#include "lib/source/files.h"
#include "lib/source/reader.h"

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

static bool print_stages(explanation *e)
{
    const image_info *info = &e->sample.picture.info;
    if (!buffer_print(&e->text, e->error, "%s: %s, %s", e->sample.input.name, info->format,
                      roccv_shape_text(info->shape).text) ||
        (info->orientation > 1 &&
         !buffer_print(&e->text, e->error, ", orientation %d", info->orientation)) ||
        !buffer_print(&e->text, e->error, "\n\nStages, as drawn for this input:\n"))
        return false;

    size_t shown = 0;
    for (int stages = 1; stages <= pipeline_length(e->options.pipeline); stages++) {
        if (!plan_up_to(e, stages))
            return false;
        const char *drawn = e->plan.applied_count ? (const char *)e->plan.replay.data + shown : "";
        shown += strlen(drawn);
        if (!buffer_print(&e->text, e->error, "  %-10s  %-22s  %s\n",
                          pipeline_stage_at(e->options.pipeline, stages - 1)->def->name,
                          roccv_shape_text(e->plan.result).text,
                          *drawn ? drawn + (*drawn == '|') : "(skipped)"))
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
            !buffer_print(&e->text, e->error, "  %-10s  %-22s  %s\n",
                          step_traits(&node->step)->name, roccv_shape_text(computed).text, stages))
            return false;
    }
    return true;
}

static bool explain_first(explanation *e, const engine_job *job, image_reader *reader)
{
    sample_part *picture = &e->sample.picture;
    if (!job->source.at(job->source.state, 0, &e->sample, e->error))
        return false;
    e->options = job->planning;
    e->options.replay = true;
    e->options.sample = &e->sample;
    bool opened = reader_open(reader, &job->decode, &e->sample, picture, e->error);
    e->options.scales_decode = picture->info.is_scalable;
    if (opened &&
        colors_settle(&(color_request){&picture->info, &job->decode}, &e->options, e->error) &&
        print_stages(e)) {
        picture->decoding.divisor = e->plan.decode_divisor;
        picture->decoding.wanted = e->plan.input_region;
        reader_cover(reader, picture);
        return print_region(e, picture->decoding.covered) && print_steps(e);
    }
    error_prefix(e->error, "%s", e->sample.input.path);
    return false;
}

char *roccv_explain(const roccv_job *request, roccv_error *error)
{
    explanation e = {.seed = request->seed, .error = error};
    engine_job job;
    file_source files = {.inputs.needs.most = 1};
    image_reader reader = {0};
    job_prepare(&job, request);
    bool opened = files_open(&files, request, &(output_places){0}, error);
    job.source = files_source(&files);
    if (!opened || !job_find_largest(&job, files_of_all_shards(&files), error) ||
        !explain_first(&e, &job, &reader))
        buffer_free(&e.text);
    plan_free(&e.plan);
    sample_free(&e.sample);
    reader_release(&reader);
    files_close(&files);
    return (char *)e.text.data;
}
