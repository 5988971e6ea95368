/* roccv bench: its options, and the order in which things are done. */
#include <stdlib.h>

#include "cli/bench/sweep.h"
#include "cli/job_options.h"
#include "lib/roccv/catalogue.h"

#define SETTING(field) offsetof(sweep_settings, field)
#define DEFAULT_SECONDS 0.5
#define DEFAULT_PATIENCE 60
#define DEFAULT_MAX_REGRESSION 10

enum { DEFAULT_STEPS = 100, DEFAULT_WIDTH = 1920, DEFAULT_HEIGHT = 1080 };

/* Gives each word of a comma list to `add`. */
static bool add_words(roccv_setting s, bool (*add)(roccv_setting))
{
    char word[64];
    for (const char *rest = s.text;; rest++) {
        rest += strspn(rest, " ");
        size_t length = strcspn(rest, ",");
        snprintf(word, sizeof word, "%.*s", (int)length, rest);
        s.text = word;
        if (!add(s))
            return false;
        rest += length;
        if (!*rest)
            return true;
    }
}

static bool set_size(roccv_setting s)
{
    char *end;
    long width = strtol(s.text, &end, 10), height = width;
    if (*end == 'x' || *end == 'X')
        height = strtol(end + 1, &end, 10);
    *(sweep_size *)s.field = (sweep_size){(int)width, (int)height};
    return (!*end && width > 0 && height > 0 && width <= ROCCV_MAX_SIDE &&
            height <= ROCCV_MAX_SIDE) ||
           roccv_refuse(s, "a size such as 640x480, of 1 to 65500 a side");
}

static bool add_value(roccv_setting s)
{
    sweep_axis *axis = s.field;
    if (axis->count == MAX_SWEEP_VALUES)
        return roccv_fail(s.error, "%s takes at most %d values", s.name, MAX_SWEEP_VALUES);
    s.field = &axis->values[axis->count++];
    switch ((s.option->offset - SETTING(axes)) / sizeof *axis) {
    case AXIS_DEVICE: return roccv_set_device(s);
    case AXIS_SIZE: return set_size(s);
    case AXIS_CHANNELS:
        return strlen(s.text) == 1 && strchr("134", *s.text) ? roccv_set_int(s)
                                                             : roccv_refuse(s, "1, 3 or 4");
    default: return s.option->choices ? roccv_set_choice(s) : roccv_set_int(s);
    }
}

static bool set_axis(roccv_setting s)
{
    return add_words(s, add_value);
}

static bool add_candidate(candidate_list *list, sweep_candidate candidate, roccv_error *error)
{
    if (list->count == MAX_PIPELINES)
        return roccv_fail(error, "at most %d pipelines can be timed", MAX_PIPELINES);
    list->items[list->count++] = candidate;
    return true;
}

static bool add_pipeline(candidate_list *list, const char *text, roccv_error *error)
{
    roccv_pipeline *pipeline = roccv_pipeline_parse(text, error);
    bool is_sound = pipeline != NULL;
    roccv_pipeline_free(pipeline);
    return is_sound && add_candidate(list, (sweep_candidate){text}, error);
}

static bool add_stage(candidate_list *list, int index, roccv_error *error)
{
    roccv_stage_info stage;
    return roccv_describe_stage(index, &stage, error) &&
           add_candidate(list, (sweep_candidate){stage.name, stage.examples}, error);
}

static bool add_named_stage(roccv_setting s)
{
    roccv_error unknown;
    int index = roccv_find_stage(s.text, &unknown);
    return index >= 0 ? add_stage(s.field, index, s.error)
                      : roccv_fail(s.error, "%s: %s", s.name, unknown.message);
}

static bool set_stages(roccv_setting s)
{
    return add_words(s, add_named_stage);
}

static bool set_pipeline(roccv_setting s)
{
    return *s.text ? add_pipeline(s.field, s.text, s.error) : roccv_refuse(s, "given a value");
}

static bool set_amount(roccv_setting s)
{
    char *end, expected[64];
    double amount = *(double *)s.field = strtod(s.text, &end);
    snprintf(expected, sizeof expected, "a number from %g to %g", s.option->min, s.option->max);
    return (end > s.text && !*end && amount >= s.option->min && amount <= s.option->max) ||
           roccv_refuse(s, expected);
}

static const roccv_option subject_options[] = {
    {"pipeline", "PIPELINE", "time this one; may be repeated, and then all operands are inputs",
     SETTING(candidates), set_pipeline, .letter = 'p', .adds_up = true},
    {"stages", "LIST", "time an example of each of these stages (default: of every stage)",
     SETTING(candidates), set_stages, .adds_up = true},
    {"from-files", NULL, "time reading and decoding the inputs too", SETTING(from_files)},
    {"decode", "DEVICE", "where --from-files decodes JPEGs: auto (default), cpu or gpu",
     SETTING(job.engine.decoder), roccv_set_choice, .choices = roccv_decoder_names},
    {"cpu", "LEVEL", "use at most scalar, portable, avx2 or avx512", SETTING(job.engine.cpu),
     roccv_set_choice, .choices = roccv_cpu_names, .is_limit = true},
    {"no-fuse", NULL, "make a pass over memory for each step", SETTING(job.engine.no_fuse)},
    {0},
};

static const char *const dtype_names[] = {"u8", "i8", "u16", "f16", "bf16", "f32", NULL};
static const char *const layout_names[] = {"hwc", "chw", NULL};

static const roccv_option sweep_options[] = {
    {"device", "LIST", "cpu, gpu, gpu:N or auto (default: the CPU, and a GPU if there is one)",
     SETTING(axes[AXIS_DEVICE]), set_axis, .adds_up = true},
    {"size", "LIST", "such as 224,640x480 (default 1920x1080, or the inputs' own)",
     SETTING(axes[AXIS_SIZE]), set_axis, .adds_up = true},
    {"dtype", "LIST", "u8 (default), i8, u16, f16, bf16 or f32", SETTING(axes[AXIS_DTYPE]),
     set_axis, .choices = dtype_names, .adds_up = true},
    {"channels", "LIST", "1, 3 (default) or 4", SETTING(axes[AXIS_CHANNELS]), set_axis, 1, 4,
     .adds_up = true},
    {"layout", "LIST", "hwc (default) or chw", SETTING(axes[AXIS_LAYOUT]), set_axis,
     .choices = layout_names, .adds_up = true},
    {"batch", "LIST", "images a step (default 8 on the CPU, 64 on a GPU, 256 with inputs)",
     SETTING(axes[AXIS_BATCH]), set_axis, 1, 1 << 20, .adds_up = true},
    {"threads", "LIST", "worker threads (default: this process's share of the cores)",
     SETTING(axes[AXIS_THREADS]), set_axis, 1, 1024, .adds_up = true},
    {0},
};

static const roccv_option result_options[] = {
    {"steps", "N", "time at most N batches a row (default 100)", SETTING(steps), roccv_set_int, 1,
     1e6, .is_limit = true},
    {"seconds", "S", "and begin none after S seconds (default 0.5)", SETTING(seconds), set_amount,
     0, 3600, .is_limit = true},
    {"rounds", "N", "go through the sweep N times, and keep each row's best", SETTING(rounds),
     roccv_set_int, 1, 1000, .is_limit = true},
    {"json", "FILE", "write the results, which can be a baseline; - is standard output",
     SETTING(json), roccv_set_text},
    {"trace", "FILE", "write a timeline of a few more steps, which Perfetto opens", SETTING(trace),
     roccv_set_text},
    {"baseline", "FILE", "exit 1 if a row is slower than it is in these results", SETTING(baseline),
     roccv_set_text},
    {"max-regression", "PCT", "how much longer a row may take (default 10)",
     SETTING(max_regression), set_amount, 0, 1e6, .is_limit = true},
    {"patience", "S", "measure rows that seem slower again for S seconds (default 60)",
     SETTING(patience), set_amount, 0, 86400, .is_limit = true},
    {0},
};

static void default_to(sweep_axis *axis, sweep_value value)
{
    if (axis->count == 0)
        axis->values[axis->count++] = value;
}

static const roccv_device any_gpu = {ROCCV_DEVICE_GPU, .is_any = true};

static bool has_gpu(void)
{
    return roccv_count_gpus(&(roccv_error){0}) > 0;
}

/* A GPU that is missing is found out now, not after all the CPU's rows. */
static int resolve_devices(sweep_axis *devices, bool *is_typed)
{
    if (devices->count == 0)
        *devices =
            (sweep_axis){has_gpu() ? 2 : 1, {{.device = {ROCCV_DEVICE_CPU}}, {.device = any_gpu}}};
    for (int i = 0; i < devices->count; i++) {
        roccv_device *device = &devices->values[i].device;
        roccv_error error;
        if (device->kind == ROCCV_DEVICE_AUTO) {
            *device = has_gpu() ? any_gpu : (roccv_device){ROCCV_DEVICE_CPU};
            *is_typed &= device->kind == ROCCV_DEVICE_GPU; /* a GPU that has gone is no choice */
        }
        if (device->is_any && !roccv_choose_gpu(0, &device->index, &error))
            return complain_of(&error);
        if (device->kind == ROCCV_DEVICE_GPU &&
            !roccv_describe_gpu(device->index, &(roccv_gpu_info){0}, &error))
            return complain_of(&error);
    }
    return ROCCV_OK;
}

static bool decoder_gives(const sweep_settings *settings)
{
    const sweep_axis *types = &settings->axes[AXIS_DTYPE];
    for (int i = 0; i < types->count; i++)
        if (types->values[i].number != TYPE_U8 && types->values[i].number != TYPE_F32)
            return false;
    return settings->axes[AXIS_SIZE].count == 0 && settings->axes[AXIS_LAYOUT].count == 0;
}

static int complete_settings(sweep_settings *settings, operand_list operands)
{
    candidate_list *candidates = &settings->candidates;
    int first_input = candidates->count == 0 && operands.count > 0;
    roccv_error error;
    if (first_input && !add_pipeline(candidates, operands.words[0], &error))
        return complain_of(&error);
    settings->has_typed_candidates = candidates->count > 0;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        settings->is_typed[axis] = settings->axes[axis].count > 0;
    for (int i = 0, count = candidates->count ? 0 : roccv_stage_count(); i < count; i++)
        if (!add_stage(candidates, i, &error))
            return complain_of(&error);
    settings->job.inputs.paths = operands.words + first_input;
    settings->job.inputs.path_count = (size_t)(operands.count - first_input);

    if (settings->from_files && settings->job.inputs.path_count == 0)
        return usage_error(&command_bench, "--from-files needs inputs");
    if (settings->from_files && !decoder_gives(settings))
        return usage_error(&command_bench, "--from-files times the files as they are: it takes no "
                                           "--size or --layout, and --dtype only as u8 or f32");
    if (settings->max_regression >= 0 && !settings->baseline)
        return usage_error(&command_bench, "--max-regression needs --baseline");
    if (settings->patience >= 0 && !settings->baseline)
        return usage_error(&command_bench, "--patience needs --baseline");
    if (settings->job.engine.decoder != ROCCV_DECODER_AUTO && !settings->from_files)
        return usage_error(&command_bench, "--decode needs --from-files");
    if (settings->patience < 0)
        settings->patience = DEFAULT_PATIENCE;
    if (settings->max_regression < 0)
        settings->max_regression = DEFAULT_MAX_REGRESSION;
    if (settings->job.inputs.path_count == 0)
        default_to(&settings->axes[AXIS_SIZE],
                   (sweep_value){.size = {DEFAULT_WIDTH, DEFAULT_HEIGHT}});
    default_to(&settings->axes[AXIS_CHANNELS], (sweep_value){3});
    if (settings->job.engine.decoder == ROCCV_DECODER_GPU)
        default_to(&settings->axes[AXIS_DEVICE], (sweep_value){.device = any_gpu});
    sweep_axis *devices = &settings->axes[AXIS_DEVICE];
    settings->may_leave_gpu = devices->count == 1 &&
                              devices->values->device.kind == ROCCV_DEVICE_AUTO &&
                              settings->job.engine.decoder != ROCCV_DECODER_GPU && has_gpu();
    return resolve_devices(devices, &settings->is_typed[AXIS_DEVICE]);
}

/* The job that prepares the images knows only of the inputs. */
static bool is_read(const sweep_settings *settings, const char *path)
{
    bool reads = settings->baseline && roccv_is_same_file(path, settings->baseline);
    for (int i = 0; !reads && i < settings->candidates.count; i++) {
        const sweep_candidate *candidate = &settings->candidates.items[i];
        roccv_pipeline *pipeline =
            candidate->examples ? NULL : roccv_pipeline_parse(candidate->text, &(roccv_error){0});
        reads = pipeline && roccv_pipeline_reads(pipeline, path);
        roccv_pipeline_free(pipeline);
    }
    return reads;
}

static int check_outputs(const sweep_settings *settings)
{
    const char *paths[] = {settings->json, settings->trace};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (paths[i] && is_read(settings, paths[i]))
            return complain(ROCCV_BAD_USAGE, "writing %s would overwrite a file that bench reads",
                            paths[i]);
    return ROCCV_OK;
}

/* One round prints its rows as it goes. More are printed when the best of each is known. */
static int measure(sweep_state *sweep)
{
    int status = ROCCV_OK, rounds = sweep->settings->rounds;
    for (int round = 0; round < rounds && status == ROCCV_OK; round++)
        status = sweep_pass(sweep, 1);
    if (rounds > 1 && status == ROCCV_OK) {
        print_heading(sweep);
        for (size_t i = 0; i < sweep->row_count; i++)
            if (sweep->rows[i].text)
                print_row(sweep, &sweep->rows[i]);
    }
    return status;
}

/* A row must be the work of the device that it names, so the sweep begins again. */
static int measure_on_cpu_instead(sweep_state *sweep, sweep_settings *settings)
{
    complain(ROCCV_OK, "warning: moved to the CPU");
    sweep_close(sweep);
    settings->axes[AXIS_DEVICE].values->device = (roccv_device){ROCCV_DEVICE_CPU};
    settings->is_typed[AXIS_DEVICE] = false;
    int status = sweep_open(sweep, settings);
    return status == ROCCV_OK ? measure(sweep) : status;
}

static int run_sweep(sweep_settings *settings, const cJSON *baseline)
{
    sweep_state sweep;
    int status = sweep_open(&sweep, settings);
    status = status == ROCCV_OK ? measure(&sweep) : status;
    if (status == ROCCV_MACHINE_FAILED && settings->may_leave_gpu)
        status = measure_on_cpu_instead(&sweep, settings);
    if (status == ROCCV_OK) {
        status = baseline ? gate_check(&sweep, baseline) : ROCCV_OK;
        if (settings->json)
            status = imax(status, write_results(&sweep, settings->json));
    }
    if (sweep.trace.stream || sweep.trace.failed)
        status = imax(status, trace_write(&sweep.trace, settings->trace));
    sweep_close(&sweep);
    return imax(status, sweep.status);
}

static int run(int argc, char **argv)
{
    sweep_settings settings = {.steps = DEFAULT_STEPS,
                               .rounds = 1,
                               .seconds = DEFAULT_SECONDS,
                               .max_regression = -1,
                               .patience = -1};
    const option_group groups[] = {
        {"What is timed", subject_options, &settings},
        {NULL, roccv_seed_table, &settings.job},
        {"The sweep (each takes a comma list)", sweep_options, &settings},
        {"Measuring and results", result_options, &settings},
        {0}};
    operand_list operands;
    int status = options_parse(&command_bench, groups, argc, argv, &operands);
    if (status != KEEP_GOING)
        return status;
    status = complete_settings(&settings, operands);
    status = status == ROCCV_OK ? check_outputs(&settings) : status;
    if (status != ROCCV_OK)
        return status;
    cJSON *baseline = settings.baseline ? baseline_load(&settings) : NULL;
    if (settings.baseline && !baseline)
        return ROCCV_BAD_USAGE;
    status = run_sweep(&settings, baseline);
    cJSON_Delete(baseline);
    return status;
}

const command command_bench = {"bench", "[PIPELINE] [INPUT...]",
                               "time pipelines, or every stage, and catch slowdowns", run};
