/* The rows of a sweep, as a table and as JSON. */
#include "cli/bench/sweep.h"
#include "cli/json.h"
#include "lib/roccv/catalogue.h"

enum { WIDEST_PIPELINE_COLUMN = 44 };

axis_word spell_device(roccv_device device)
{
    axis_word word = {"cpu"};
    if (device.kind == ROCCV_DEVICE_GPU)
        snprintf(word.text, sizeof word.text, device.index ? "gpu:%d" : "gpu", device.index);
    return word;
}

axis_word spell_size(sweep_size size)
{
    axis_word word;
    snprintf(word.text, sizeof word.text, "%dx%d", size.width, size.height);
    return word;
}

typedef struct {
    axis_word device, size;
    const char *dtype, *layout;
} setup_words;

static setup_words words_of(const roccv_bench_info *setup)
{
    image_shape shape = setup->shape;
    return (setup_words){spell_device(setup->engine.device),
                         setup->mixed_shapes ? (axis_word){"mixed"}
                                             : spell_size((sweep_size){shape.width, shape.height}),
                         roccv_type_names[shape.type], shape.planar ? "chw" : "hwc"};
}

static double mpix_per_s(const sweep_row *row)
{
    return row->timing.images_per_s * row->setup.mean_pixels * 1e-6;
}

static double fraction_of_copy(const sweep_row *row)
{
    return row->timing.bytes_per_s / row->copy.bytes_per_s;
}

static int pipeline_column(const sweep_state *sweep)
{
    const candidate_list *candidates = &sweep->settings->candidates;
    int width = (int)strlen("pipeline");
    for (const sweep_candidate *c = candidates->items; c < candidates->items + candidates->count;
         c++)
        width = imax(width, (int)strlen(c->examples ? c->examples[0] : c->text));
    return imin(width, WIDEST_PIPELINE_COLUMN);
}

void print_heading(const sweep_state *sweep)
{
    fprintf(sweep->table, "%-*s %-6s %9s %-5s %2s %-6s %5s %7s %9s %8s %7s %7s %8s %8s %6s%s\n",
            pipeline_column(sweep), "pipeline", "device", "size", "dtype", "ch", "layout", "batch",
            "threads", "images/s", "Mpix/s", "GB/s", "of copy", "p50 ms", "p95 ms", "noise",
            sweep->settings->from_files ? " start-up" : "");
}

void print_row(const sweep_state *sweep, const sweep_row *row)
{
    setup_words words = words_of(&row->setup);
    const roccv_timing *timing = &row->timing;
    fprintf(sweep->table,
            "%-*s %-6s %9s %-5s %2d %-6s %5d %7d %9.*f %8.0f %7.1f %6.1f%% %8.3f %8.3f %5.1f%%",
            pipeline_column(sweep), row->text, words.device.text, words.size.text, words.dtype,
            row->setup.shape.channels, words.layout, row->setup.engine.batch,
            row->setup.engine.threads, timing->images_per_s < 100, timing->images_per_s,
            mpix_per_s(row), timing->bytes_per_s * 1e-9, 100 * fraction_of_copy(row),
            timing->p50_ms, timing->p95_ms, timing->noise_pct);
    if (sweep->settings->from_files)
        fprintf(sweep->table, " %6.2f s", timing->start_up_seconds);
    fputc('\n', sweep->table);
    fflush(sweep->table);
}

#define TITLE_FORMAT "%.200s on %.20s, %.20s %.8s, %d channels, %.8s, batch %d, %d threads"

row_title title_of(const sweep_row *row)
{
    setup_words words = words_of(&row->setup);
    row_title title;
    snprintf(title.text, sizeof title.text, TITLE_FORMAT, row->text, words.device.text,
             words.size.text, words.dtype, row->setup.shape.channels, words.layout,
             row->setup.engine.batch, row->setup.engine.threads);
    return title;
}

static const char *stored_text(const cJSON *row, const char *key)
{
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(row, key));
    return text ? text : "?";
}

static int stored_number(const cJSON *row, const char *key)
{
    const cJSON *number = cJSON_GetObjectItemCaseSensitive(row, key);
    return number ? number->valueint : 0;
}

row_title stored_title(const cJSON *row)
{
    row_title title;
    snprintf(title.text, sizeof title.text, TITLE_FORMAT, stored_text(row, "pipeline"),
             stored_text(row, "device"), stored_text(row, "size"), stored_text(row, "dtype"),
             stored_number(row, "channels"), stored_text(row, "layout"),
             stored_number(row, "batch"), stored_number(row, "threads"));
    return title;
}

cJSON *row_identity(const sweep_state *sweep, const sweep_row *row)
{
    const sweep_settings *settings = sweep->settings;
    setup_words words = words_of(&row->setup);
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "pipeline", roccv_pipeline_text(row->pipeline));
    cJSON_AddStringToObject(json, "device", words.device.text);
    cJSON_AddStringToObject(json, "size", words.size.text);
    cJSON_AddStringToObject(json, "dtype", words.dtype);
    cJSON_AddNumberToObject(json, "channels", row->setup.shape.channels);
    cJSON_AddStringToObject(json, "layout", words.layout);
    cJSON_AddNumberToObject(json, "batch", row->setup.engine.batch);
    cJSON_AddNumberToObject(json, "threads", row->setup.engine.threads);
    cJSON_AddStringToObject(json, "source",
                            settings->from_files              ? "files"
                            : settings->job.inputs.path_count ? "decoded"
                                                              : "synthetic");
    cJSON_AddNumberToObject(json, "distinct_images", (double)row->setup.images);
    cJSON_AddStringToObject(json, "cpu_level", roccv_cpu_names[row->setup.engine.cpu]);
    cJSON_AddStringToObject(json, "decode", roccv_decoder_names[row->setup.engine.decoder]);
    cJSON_AddBoolToObject(json, "fused", !row->setup.engine.no_fuse);
    return json;
}

static cJSON *row_json(const sweep_state *sweep, const sweep_row *row)
{
    const roccv_timing *timing = &row->timing;
    cJSON *json = row_identity(sweep, row);
    cJSON_AddStringToObject(json, "label", row->text);
    cJSON_AddNumberToObject(json, "steps", (double)timing->steps);
    cJSON_AddNumberToObject(json, "images_per_s", timing->images_per_s);
    cJSON_AddNumberToObject(json, "mpix_per_s", mpix_per_s(row));
    cJSON_AddNumberToObject(json, "gb_per_s", timing->bytes_per_s * 1e-9);
    cJSON_AddNumberToObject(json, "copy_gb_per_s", row->copy.bytes_per_s * 1e-9);
    cJSON_AddNumberToObject(json, "fraction_of_copy", fraction_of_copy(row));
    cJSON_AddNumberToObject(json, "p50_ms", timing->p50_ms);
    cJSON_AddNumberToObject(json, "p95_ms", timing->p95_ms);
    cJSON_AddNumberToObject(json, "noise_pct", timing->noise_pct);
    cJSON_AddNumberToObject(json, "peak_ratio", timing->peak_ratio);
    if (sweep->settings->from_files)
        cJSON_AddNumberToObject(json, "start_up_s", timing->start_up_seconds);
    return json;
}

cJSON *sweep_machine(const sweep_settings *settings)
{
    const sweep_axis *devices = &settings->axes[AXIS_DEVICE];
    roccv_gpu_info gpu;
    for (const sweep_value *value = devices->values; value < devices->values + devices->count;
         value++)
        if (value->device.kind == ROCCV_DEVICE_GPU &&
            roccv_describe_gpu(value->device.index, &gpu, &(roccv_error){0}))
            return json_machine(gpu.model);
    return json_machine(NULL);
}

int write_results(const sweep_state *sweep, const char *path)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "roccv_bench", 1);
    cJSON_AddStringToObject(json, "version", ROCCV_VERSION);
    cJSON_AddItemToObject(json, "machine", sweep_machine(sweep->settings));
    cJSON *results = cJSON_AddArrayToObject(json, "results");
    for (const sweep_row *row = sweep->rows; row < sweep->rows + sweep->row_count; row++)
        if (row->text)
            cJSON_AddItemToArray(results, row_json(sweep, row));
    return json_write(path, json);
}
