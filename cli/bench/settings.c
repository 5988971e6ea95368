/* The options of roccv bench, and their defaults. */
#include <stdlib.h>

#include "cli/bench/braces.h"
#include "cli/bench/sweep.h"
#include "cli/job_options.h"
#include "lib/roccv/catalogue.h"

#define SETTING(field) offsetof(sweep_settings, field)
#define DEFAULT_SECONDS 0.5
#define DEFAULT_PATIENCE 60
#define AGAINST_SECONDS 0.05
#define AGAINST_MAX_REGRESSION 5

enum { DEFAULT_WIDTH = 1920, DEFAULT_HEIGHT = 1080 };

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

static bool set_value(roccv_setting s)
{
    switch ((s.option->offset - SETTING(axes)) / sizeof(sweep_axis)) {
    case AXIS_DEVICE: return roccv_set_device(s);
    case AXIS_SIZE: return set_size(s);
    case AXIS_CHANNELS:
        return strlen(s.text) == 1 && strchr("134", *s.text) ? roccv_set_int(s)
                                                             : roccv_refuse(s, "1, 3 or 4");
    default: return s.option->choices ? roccv_set_choice(s) : roccv_set_int(s);
    }
}

static bool add_value(roccv_setting s)
{
    sweep_axis *axis = s.field;
    if (axis->count == MAX_SWEEP_VALUES)
        return roccv_fail(s.error, "%s takes at most %d values", s.name, MAX_SWEEP_VALUES);
    s.field = &axis->values[axis->count++];
    return set_value(s);
}

static bool set_axis(roccv_setting s)
{
    return add_words(s, add_value);
}

/* A level that the processor lacks would repeat its best. A later list replaces an earlier one. */
static bool set_levels(roccv_setting s)
{
    sweep_axis asked = {0}, *axis = s.field;
    s.field = &asked;
    if (!set_axis(s))
        return false;
    int best = (int)roccv_describe_cpu().level;
    unsigned listed = 0;
    axis->count = 0;
    for (int i = 0; i < asked.count; i++) {
        int level = asked.values[i].number ? imin(asked.values[i].number, best) : best;
        if (!(listed >> level & 1))
            axis->values[axis->count++].number = level;
        listed |= 1U << level;
    }
    return true;
}

static bool add_candidate(candidate_list *list, sweep_candidate candidate, roccv_error *error)
{
    if (list->count == MAX_PIPELINES)
        return roccv_fail(error, "at most %d pipelines can be timed", MAX_PIPELINES);
    list->items[list->count++] = candidate;
    return true;
}

static bool add_pipeline(void *context, const char *text, roccv_error *error)
{
    roccv_pipeline *pipeline = roccv_pipeline_parse(text, error);
    bool is_sound = pipeline != NULL;
    roccv_pipeline_free(pipeline);
    candidate_list *list = context;
    if (!is_sound || !add_candidate(list, (sweep_candidate){0}, error))
        return false;
    list->items[list->count - 1].text = needed(strdup(text));
    return true;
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
    return *s.text ? expand_braces(s.text, add_pipeline, s.field, s.error)
                   : roccv_refuse(s, "given a value");
}

static const roccv_option subject_options[] = {
    {"pipeline", "PIPELINE",
     "time this one, such as 'gauss={3,7}'; with it, all operands are inputs", SETTING(candidates),
     set_pipeline, .letter = 'p', .adds_up = true},
    {"stages", "LIST", "time an example of each of these stages (default: of every stage)",
     SETTING(candidates), set_stages, .adds_up = true},
    {"from-files", NULL, "time reading and decoding the inputs too", SETTING(manner.from_files)},
    {"format", "FORMAT", "and encoding the results, as jpg or any other format",
     SETTING(manner.format), roccv_set_text},
    {"fast-decode", NULL, "and decode JPEGs at a reduced size before downscaling",
     SETTING(manner.fast_decode)},
    {"decode", "DEVICE", "where --from-files decodes JPEGs: auto (default), cpu or gpu",
     SETTING(manner.decoder), roccv_set_choice, .choices = roccv_decoder_names},
    {"no-fuse", NULL, "make a pass over memory for each step", SETTING(manner.no_fuse)},
    {0},
};

static const char *const dtype_names[] = {"u8", "i8", "u16", "f16", "bf16", "f32", NULL};
static const char *const layout_names[] = {"hwc", "chw", NULL};

/* By axis. */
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
    {"cpu", "LIST", "use at most scalar, portable, avx2 or avx512", SETTING(axes[AXIS_CPU]),
     set_levels, .choices = roccv_cpu_names, .is_limit = true},
    {0},
};

const char *const axis_options[AXIS_COUNT] = {"--device", "--size",  "--dtype",   "--channels",
                                              "--layout", "--batch", "--threads", "--cpu"};

bool parse_value(int axis, const char *text, sweep_value *value)
{
    *value = (sweep_value){0};
    return set_value(
        (roccv_setting){&sweep_options[axis], axis_options[axis], text, value, &(roccv_error){0}});
}

axis_word spell_value(int axis, sweep_value value)
{
    axis_word word = {"cpu"};
    if (axis == AXIS_DEVICE && value.device.kind == ROCCV_DEVICE_GPU)
        snprintf(word.text, sizeof word.text, value.device.index ? "gpu:%d" : "gpu",
                 value.device.index);
    else if (axis == AXIS_SIZE)
        snprintf(word.text, sizeof word.text, "%dx%d", value.size.width, value.size.height);
    else if (sweep_options[axis].choices)
        snprintf(word.text, sizeof word.text, "%s", sweep_options[axis].choices[value.number]);
    else if (axis != AXIS_DEVICE)
        snprintf(word.text, sizeof word.text, "%d", value.number);
    return word;
}

static const roccv_option measuring_options[] = {
    {"seconds", "S", "time each row for S seconds (default 0.5)", SETTING(seconds), set_amount, 0,
     3600, .is_limit = true},
    {"steps", "N", "or for N batches, if that is sooner", SETTING(steps), roccv_set_int, 1, 1e6,
     .is_limit = true},
    {"rounds", "N", "go through the sweep N times, and keep each row's best", SETTING(rounds),
     roccv_set_int, 1, 1000, .is_limit = true},
    {"show", "FILE", "measure nothing, and take the rows from these results", SETTING(show),
     roccv_set_text},
    {"json", "FILE", "write the results, which can be a baseline; - is standard output",
     SETTING(outputs.json), roccv_set_text},
    {"label", "TEXT", "what they call this build, such as its commit", SETTING(label),
     roccv_set_text},
    {"trace", "FILE", "write a timeline of a few more steps, which Perfetto opens", SETTING(trace),
     roccv_set_text},
    {0},
};

static const roccv_option gate_options[] = {
    {"baseline", "FILE", "exit 1 if a row is slower than in these results; alone, time their rows",
     SETTING(baseline), roccv_set_text},
    {"against", "ROCCV", "or than with another build, which takes turns with this one",
     SETTING(against), roccv_set_text},
    {"patience", "S", "measure doubtful rows again for S seconds (default 60)", SETTING(patience),
     set_amount, 0, 86400, .is_limit = true},
    {"junit", "FILE", "write the verdicts as JUnit's XML", SETTING(outputs.junit), roccv_set_text},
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

static const char *find_mistake(const sweep_settings *settings)
{
    const sweep_manner *manner = &settings->manner;
    bool compares = settings->baseline || settings->against;
    if (manner->from_files && !manner->has_inputs)
        return "timing whole jobs, as --from-files, --format and --fast-decode do, needs inputs";
    if (manner->from_files && !decoder_gives(settings))
        return "--from-files times the files as they are: it takes no --size or --layout, and "
               "--dtype only as u8 or f32";
    if (manner->decoder != ROCCV_DECODER_AUTO && !manner->from_files)
        return "--decode needs --from-files";
    if (settings->baseline && settings->against)
        return "give --baseline or --against, not both";
    if (!compares && (!isnan(settings->outputs.max_regression) || !isnan(settings->patience) ||
                      settings->outputs.junit))
        return "each of --max-regression, --patience and --junit needs --baseline or --against";
    return NULL;
}

static int take_operands(sweep_settings *settings, operand_list operands)
{
    candidate_list *candidates = &settings->candidates;
    int first_input = candidates->count == 0 && operands.count > 0;
    roccv_error error;
    if (first_input && !expand_braces(operands.words[0], add_pipeline, candidates, &error))
        return complain_of(&error);
    settings->has_typed_candidates = candidates->count > 0;
    settings->takes_baseline_rows =
        settings->baseline && candidates->count == 0 && !settings->manner.no_fuse;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        settings->is_typed[axis] = settings->axes[axis].count > 0;
    for (int i = 0, count = candidates->count ? 0 : roccv_stage_count(); i < count; i++)
        if (!add_stage(candidates, i, &error))
            return complain_of(&error);
    settings->job.inputs.paths = operands.words + first_input;
    settings->job.inputs.path_count = (size_t)(operands.count - first_input);
    settings->manner.has_inputs = operands.count > first_input;
    settings->manner.from_files |= settings->manner.format || settings->manner.fast_decode;
    const char *mistake = find_mistake(settings);
    return mistake ? usage_error(&command_bench, mistake) : ROCCV_OK;
}

static void amount_default(double *amount, double value)
{
    *amount = isnan(*amount) ? value : *amount;
}

static int apply_defaults(sweep_settings *settings)
{
    amount_default(&settings->patience, DEFAULT_PATIENCE);
    amount_default(&settings->seconds, settings->against ? AGAINST_SECONDS : DEFAULT_SECONDS);
    amount_default(&settings->outputs.max_regression,
                   settings->against ? AGAINST_MAX_REGRESSION : DEFAULT_MAX_REGRESSION);
    if (!settings->manner.has_inputs)
        default_to(&settings->axes[AXIS_SIZE],
                   (sweep_value){.size = {DEFAULT_WIDTH, DEFAULT_HEIGHT}});
    default_to(&settings->axes[AXIS_CHANNELS], (sweep_value){3});
    if (settings->manner.decoder == ROCCV_DECODER_GPU)
        default_to(&settings->axes[AXIS_DEVICE], (sweep_value){.device = any_gpu});
    sweep_axis *devices = &settings->axes[AXIS_DEVICE];
    settings->may_leave_gpu = devices->count == 1 &&
                              devices->values->device.kind == ROCCV_DEVICE_AUTO &&
                              settings->manner.decoder != ROCCV_DECODER_GPU && has_gpu();
    return resolve_devices(devices, &settings->is_typed[AXIS_DEVICE]);
}

static void take_stored_job(sweep_settings *settings, const cJSON *baseline)
{
    const cJSON *inputs = field_of(baseline, "inputs"), *input;
    settings->stored_paths =
        (const char **)needed(calloc((size_t)cJSON_GetArraySize(inputs) + 1, sizeof(char *)));
    settings->job.inputs.paths = settings->stored_paths;
    cJSON_ArrayForEach (input, inputs)
        if (cJSON_IsString(input))
            settings->stored_paths[settings->job.inputs.path_count++] = input->valuestring;
    if (settings->job.seed == 0)
        settings->job.seed = strtoull(text_of(baseline, "seed", "0"), NULL, 10);
}

/* The job that prepares the images knows only of the inputs. */
static bool is_read(const sweep_settings *settings, const char *path)
{
    bool reads = (settings->baseline && roccv_is_same_file(path, settings->baseline)) ||
                 (settings->against && roccv_is_same_file(path, settings->against));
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
    const char *paths[] = {OUTPUT_PATHS(settings->outputs), settings->trace};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (paths[i] && is_read(settings, paths[i]))
            return complain(ROCCV_BAD_USAGE, "writing %s would overwrite a file that bench reads",
                            paths[i]);
    return ROCCV_OK;
}

static int show(const sweep_settings *settings, operand_list operands)
{
    bool measures = operands.count > 0 || settings->candidates.count > 0 || settings->baseline ||
                    settings->against || settings->trace || settings->label ||
                    settings->outputs.junit;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        measures |= settings->axes[axis].count > 0;
    return measures ? usage_error(&command_bench,
                                  "--show takes only --json, --csv, --markdown and --plot")
                    : show_results(settings->show, settings->outputs);
}

int settings_parse(sweep_settings *settings, int argc, char **argv, cJSON **baseline)
{
    *settings = (sweep_settings){
        .rounds = 1, .seconds = NAN, .patience = NAN, .outputs.max_regression = NAN};
    const option_group groups[] = {{"What is timed", subject_options, settings},
                                   {NULL, roccv_seed_table, &settings->job},
                                   {"The sweep (each takes a comma list)", sweep_options, settings},
                                   {"Measuring", measuring_options, settings},
                                   {"Comparing, tables and charts", gate_options, settings},
                                   {NULL, result_options, &settings->outputs},
                                   {0}};
    operand_list operands;
    int status = options_parse(&command_bench, groups, argc, argv, &operands);
    if (status != KEEP_GOING)
        return status;
    if (settings->show)
        return show(settings, operands);
    status = take_operands(settings, operands);
    status = status == ROCCV_OK ? check_outputs(settings) : status;
    if (status != ROCCV_OK)
        return status;
    status = apply_defaults(settings);
    if (status == ROCCV_OK && settings->baseline && !(*baseline = results_read(settings->baseline)))
        status = ROCCV_BAD_USAGE;
    if (status != ROCCV_OK)
        return settings->manner.has_inputs ? status
                                           : results_write(NULL, settings->outputs, status);
    if (settings->takes_baseline_rows)
        take_stored_job(settings, *baseline);
    return KEEP_GOING;
}

void settings_free(sweep_settings *settings)
{
    for (int i = 0; i < settings->candidates.count; i++)
        if (!settings->candidates.items[i].examples)
            free((char *)settings->candidates.items[i].text);
    free((void *)settings->stored_paths);
}
