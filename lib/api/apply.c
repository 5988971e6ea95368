#include "lib/api/apply.h"

#include "lib/device/cpu_executor.h"
#include "lib/device/machine.h"

bool apply_pipeline(const char *text, image_view *image, byte_buffer *memory, roccv_error *error)
{
    roccv_pipeline *pipeline = roccv_pipeline_parse(text, error);
    if (!pipeline)
        return false;
    roccv_engine_options engine = engine_resolve((roccv_engine_options){0});
    cpu_executor executor = {engine_cpu_level(&engine), &(timeline){0}};
    plan_options options = {.pipeline = pipeline, .max_pixels = UINT64_MAX};
    image_plan plan = {0};
    bool applied = plan_image(&plan, &options, image->shape, 1, 0, error) &&
                   buffer_allocate(memory, shape_bytes(plan.result), error) &&
                   cpu_execute(&executor, &plan, view_crop(*image, plan.input_region),
                               view_packed(memory->data, plan.result), 1, error);
    if (applied)
        *image = view_packed(memory->data, plan.result);
    cpu_executor_free(&executor);
    plan_free(&plan);
    roccv_pipeline_free(pipeline);
    return applied;
}
