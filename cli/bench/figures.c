/* From what was measured to the JSON of results. */
#include "cli/bench/sweep.h"
#include "cli/json.h"
#include "lib/roccv/catalogue.h"

static void add_identity(cJSON *json, sweep_manner manner, const roccv_bench_info *info)
{
    image_shape shape = info->shape;
    axis_word size = spell_value(AXIS_SIZE, (sweep_value){.size = {shape.width, shape.height}});
    cJSON_AddStringToObject(
        json, "device",
        spell_value(AXIS_DEVICE, (sweep_value){.device = info->engine.device}).text);
    cJSON_AddStringToObject(json, "size", info->mixed_shapes ? "mixed" : size.text);
    cJSON_AddStringToObject(json, "dtype", roccv_type_names[shape.type]);
    cJSON_AddNumberToObject(json, "channels", shape.channels);
    cJSON_AddStringToObject(json, "layout", shape.planar ? "chw" : "hwc");
    cJSON_AddNumberToObject(json, "batch", info->engine.batch);
    cJSON_AddNumberToObject(json, "threads", info->engine.threads);
    cJSON_AddStringToObject(json, "source",
                            manner.from_files   ? "files"
                            : manner.has_inputs ? "decoded"
                                                : "synthetic");
    cJSON_AddNumberToObject(json, "distinct_images", (double)info->images);
    cJSON_AddStringToObject(json, "cpu_level", roccv_cpu_names[info->engine.cpu]);
    cJSON_AddStringToObject(json, "decode", roccv_decoder_names[info->engine.decoder]);
    cJSON_AddBoolToObject(json, "fused", !info->engine.no_fuse);
    if (manner.format)
        cJSON_AddStringToObject(json, "format", manner.format);
    if (manner.fast_decode)
        cJSON_AddTrueToObject(json, "fast_decode");
}

cJSON *row_json(const sweep_row *row, const roccv_pipeline *pipeline, const roccv_bench_info *info,
                const roccv_timing *timing, const roccv_timing *copy)
{
    cJSON *json = needed(cJSON_CreateObject());
    cJSON_AddStringToObject(json, "pipeline", roccv_pipeline_text(pipeline));
    add_identity(json, row->setup.manner, info);
    cJSON_AddStringToObject(json, "label", row->text);
    cJSON_AddNumberToObject(json, "steps", (double)timing->steps);
    cJSON_AddNumberToObject(json, "peak_images_per_s", timing->images_per_s * timing->peak_ratio);
    cJSON_AddNumberToObject(json, "margin_pct", 100 * (timing->peak_margin - 1));
    cJSON_AddNumberToObject(json, "images_per_s", timing->images_per_s);
    cJSON_AddNumberToObject(json, "mpix_per_s", timing->images_per_s * info->mean_pixels * 1e-6);
    cJSON_AddNumberToObject(json, "gb_per_s", timing->bytes_per_s * 1e-9);
    cJSON_AddNumberToObject(json, "copy_gb_per_s", copy->bytes_per_s * 1e-9);
    cJSON_AddNumberToObject(json, "fraction_of_copy", timing->bytes_per_s / copy->bytes_per_s);
    cJSON_AddNumberToObject(json, "p50_ms", timing->p50_ms);
    cJSON_AddNumberToObject(json, "p95_ms", timing->p95_ms);
    cJSON_AddNumberToObject(json, "noise_pct", timing->noise_pct);
    cJSON_AddNumberToObject(json, "peak_ratio", timing->peak_ratio);
    if (row->setup.manner.from_files)
        cJSON_AddNumberToObject(json, "start_up_s", timing->start_up_seconds);
    cJSON *samples = cJSON_AddArrayToObject(json, "samples_ms");
    for (size_t i = 0; i < timing->sample_count; i++) /* to the clock's nanosecond */
        cJSON_AddItemToArray(samples, cJSON_CreateNumber(round(timing->samples_ms[i] * 1e6) / 1e6));
    return json;
}

cJSON *sweep_machine(const sweep_state *sweep)
{
    roccv_gpu_info gpu;
    FOR_EACH_ROW (row, sweep) {
        roccv_device device = row->setup.values[AXIS_DEVICE].device;
        if (device.kind == ROCCV_DEVICE_GPU &&
            roccv_describe_gpu(device.index, &gpu, &(roccv_error){0}))
            return json_machine(gpu.model);
    }
    return json_machine(NULL);
}

cJSON *sweep_results(const sweep_state *sweep)
{
    const sweep_settings *settings = sweep->settings;
    const roccv_input_options *inputs = &settings->job.inputs;
    char seed[24]; /* JSON's numbers have too few bits */
    snprintf(seed, sizeof seed, "%llu", (unsigned long long)settings->job.seed);
    cJSON *json = needed(cJSON_CreateObject());
    cJSON_AddNumberToObject(json, "roccv_bench", RESULTS_FORMAT);
    cJSON_AddStringToObject(json, "version", ROCCV_VERSION);
    if (settings->label)
        cJSON_AddStringToObject(json, "build", settings->label);
    cJSON_AddItemToObject(json, "machine", sweep_machine(sweep));
    cJSON_AddStringToObject(json, "seed", seed);
    if (inputs->path_count > 0)
        cJSON_AddItemToObject(json, "inputs",
                              cJSON_CreateStringArray(inputs->paths, (int)inputs->path_count));
    cJSON *results = cJSON_AddArrayToObject(json, "results");
    FOR_EACH_ROW (row, sweep)
        if (row->json)
            cJSON_AddItemToArray(results, cJSON_Duplicate(row->json, true));
    return json;
}
