/* roccv explain: what a pipeline does to one input. */
#include <stdio.h>
#include <stdlib.h>

#include "cli/job_options.h"

static int print_plan(roccv_job *job, void *context)
{
    (void)context;
    static const char *const typical_photo[] = {"synth:photo,size=500x375"};
    if (job->inputs.path_count == 0)
        job->inputs = (roccv_input_options){.paths = typical_photo, .path_count = 1};

    roccv_error error;
    char *text = roccv_explain(job, &error);
    if (!text)
        return complain_of(&error);
    printf("%s\n\n%s", roccv_pipeline_text(job->pipeline), text);
    free(text);
    return ROCCV_OK;
}

static int explain(int argc, char **argv)
{
    static const roccv_option plan_options[] = {{"no-fuse", NULL,
                                                 "show the steps as they are before fusion",
                                                 offsetof(roccv_job, engine.no_fuse)},
                                                {0}};
    roccv_job job = {.annotations.samples_boxes = true};
    const option_group groups[] = {{"Options", roccv_seed_table, &job},
                                   {NULL, roccv_decode_table, &job},
                                   {NULL, plan_options, &job},
                                   {0}};
    operand_list operands;
    int status = options_parse(&command_explain, groups, argc, argv, &operands);
    if (status != KEEP_GOING)
        return status;
    if (operands.count < 1 || operands.count > 2)
        return usage_error(&command_explain, "give a pipeline, and at most one input");
    return with_pipeline(&job, operands, print_plan, NULL);
}

const command command_explain = {
    "explain", "PIPELINE [INPUT]",
    "show the image after each stage, the region decoded and what is fused", explain};
