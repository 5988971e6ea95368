/* A pipeline that parses prints as text that parses to the same; and what it plans, runs. */
#include <xxhash.h>

#include "lib/device/cpu_executor.h"
#include "tests/fuzz/fuzz.h"

static void check_round_trip(const char *text)
{
    roccv_error error;
    roccv_pipeline *again = roccv_pipeline_parse(text, &error);
    insist(again, error.message);
    insist(strcmp(roccv_pipeline_text(again), text) == 0, "printing is stable");
    roccv_pipeline_free(again);
}

static void run(image_plan *plan, image_shape shape)
{
    image_view input = view_packed(calloc(1, shape_bytes(shape)), shape);
    image_view output = view_packed(malloc(shape_bytes(plan->result)), plan->result);
    cpu_executor executor = {cpu_best_level()};
    roccv_error error;
    insist(cpu_execute(&executor, plan, view_crop(input, plan->input_region), output, 1, &error),
           error.message);
    cpu_executor_free(&executor);
    free(input.data);
    free(output.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = as_text(data, size);
    roccv_error error;
    /* Only the bytes given are to be read, and a slash could name any file on the machine. */
    roccv_pipeline *pipeline = strchr(text, '/') ? NULL : roccv_pipeline_parse(text, &error);
    free(text);
    if (!pipeline)
        return 0;
    check_round_trip(roccv_pipeline_text(pipeline));

    uint64_t key = XXH3_64bits(data, size);
    image_shape shape = {.width = 1 + (int)(key % 23),
                         .height = 1 + (int)(key % 19),
                         .channels = key % 7 < 2 ? 1 : 3 + key % 2,
                         .type = key % 5 ? TYPE_U8 : TYPE_F32};
    plan_options options = {.pipeline = pipeline,
                            .max_pixels = FUZZ_MAX_PIXELS,
                            .replay = true,
                            .samples_boxes = true,
                            .view = (int)(key % (uint64_t)roccv_pipeline_view_count(pipeline))};
    image_plan plan = {0};
    if (plan_image(&plan, &options, shape, 1, key, &error)) {
        check_round_trip((const char *)plan.replay.data);
        run(&plan, shape);
    }
    plan_free(&plan);
    roccv_pipeline_free(pipeline);
    return 0;
}
