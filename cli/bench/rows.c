/* Which rows a sweep has: the product of its axes and candidates, or those of a baseline. */
#include <stdlib.h>

#include "cli/bench/sweep.h"
#include "lib/roccv/catalogue.h"

/* False if the row lacks it, or has no single one, as the size of mixed inputs. */
static bool stored_value(const cJSON *row, int axis, sweep_value *value)
{
    const char *name = axis == AXIS_CPU ? "cpu_level" : axis_options[axis] + strlen("--");
    char number[32];
    snprintf(number, sizeof number, "%g", number_of(row, name, NAN));
    bool is_there = parse_value(axis, text_of(row, name, number), value);
    *value = is_there ? *value : (sweep_value){0};
    return is_there;
}

static bool axis_holds(const sweep_axis *values, int axis, const cJSON *row)
{
    sweep_value value;
    if (!stored_value(row, axis, &value))
        return axis != AXIS_SIZE || !field_of(row, "size");
    for (int i = 0; i < values->count; i++)
        if (strcmp(spell_value(axis, value).text, spell_value(axis, values->values[i]).text) == 0)
            return true;
    return false;
}

/* A stage stands for all its examples, those of earlier releases too. */
static bool is_candidate(const candidate_list *candidates, const char *pipeline)
{
    for (const sweep_candidate *c = candidates->items; c < candidates->items + candidates->count;
         c++) {
        size_t length = strlen(c->text);
        if (c->examples ? strncmp(pipeline, c->text, length) == 0 &&
                              strchr("=", pipeline[length]) && !strchr(pipeline, '|')
                        : is_same_pipeline(pipeline, c->text))
            return true;
    }
    return false;
}

/* A default is no such choice: it changes with the machine, and is easily not the baseline's. */
const char *option_leaving_out(const sweep_settings *settings, const cJSON *row)
{
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        if (settings->is_typed[axis] && !axis_holds(&settings->axes[axis], axis, row))
            return axis_options[axis];
    const char *pipeline = text_of(row, "pipeline", NULL);
    return settings->has_typed_candidates && pipeline &&
                   !is_candidate(&settings->candidates, pipeline)
               ? "the stages and pipelines given"
               : NULL;
}

static sweep_setup stored_setup(const cJSON *row)
{
    const char *source = text_of(row, "source", "synthetic"), *decoder = text_of(row, "decode", "");
    sweep_setup setup = {.manner = {strcmp(source, "synthetic") != 0, strcmp(source, "files") == 0,
                                    cJSON_IsTrue(field_of(row, "fast_decode")),
                                    cJSON_IsFalse(field_of(row, "fused")),
                                    .format = text_of(row, "format", NULL)}};
    for (int i = 0; roccv_decoder_names[i]; i++)
        setup.manner.decoder =
            strcmp(decoder, roccv_decoder_names[i]) == 0 ? (roccv_decoder)i : setup.manner.decoder;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        setup.converts |= stored_value(row, axis, &setup.values[axis]) && axis == AXIS_DTYPE;
    return setup;
}

static bool can_be_set_up(const sweep_settings *settings, const sweep_setup *setup)
{
    roccv_device device = setup->values[AXIS_DEVICE].device;
    return (setup->manner.has_inputs ? settings->job.inputs.path_count > 0
                                     : setup->values[AXIS_SIZE].size.width > 0) &&
           (device.kind != ROCCV_DEVICE_GPU ||
            roccv_describe_gpu(device.index, &(roccv_gpu_info){0}, &(roccv_error){0}));
}

static bool is_same_setup(const cJSON *row, const cJSON *other)
{
    for (const char *const *name = row_fields; *name; name++)
        if (differ_in(row, other, *name))
            return false;
    return true;
}

/* The gate names those that cannot be measured here. */
static void list_stored_rows(sweep_state *sweep, const cJSON *rows)
{
    const cJSON *row, *last = NULL;
    cJSON_ArrayForEach (row, rows) {
        sweep_setup setup = stored_setup(row);
        const char *pipeline = text_of(row, "pipeline", NULL), *label = label_of(row);
        if (!pipeline || option_leaving_out(sweep->settings, row) ||
            !can_be_set_up(sweep->settings, &setup))
            continue;
        sweep->rows[sweep->row_count++] =
            (sweep_row){setup,
                        {is_same_pipeline(label, pipeline) ? label : pipeline},
                        .begins_setup = !last || !is_same_setup(row, last)};
        last = row;
    }
}

static void list_product(sweep_state *sweep, size_t count)
{
    const sweep_settings *settings = sweep->settings;
    size_t per_setup = (size_t)settings->candidates.count;
    for (size_t i = 0; i < count; i++) {
        sweep_setup setup = {.converts = settings->is_typed[AXIS_DTYPE],
                             .manner = settings->manner};
        for (size_t axis = AXIS_COUNT, rest = i / per_setup; axis-- > 0;) {
            size_t values = (size_t)imax(settings->axes[axis].count, 1);
            setup.values[axis] = settings->axes[axis].values[rest % values];
            rest /= values;
        }
        sweep->rows[sweep->row_count++] = (sweep_row){
            setup, settings->candidates.items[i % per_setup], .begins_setup = i % per_setup == 0};
    }
}

static table_style style_of(const sweep_state *sweep)
{
    table_style style = {0};
    FOR_EACH_ROW (row, sweep) {
        sweep_candidate c = row->candidate;
        style.label_width =
            imax(style.label_width, (int)strlen(c.examples ? c.examples[0] : c.text));
        style.has_levels |=
            row->setup.values[AXIS_CPU].number != sweep->rows->setup.values[AXIS_CPU].number;
        style.has_formats |= row->setup.manner.format != NULL;
        style.has_start_up |= row->setup.manner.from_files;
    }
    return style;
}

int sweep_open(sweep_state *sweep, const sweep_settings *settings, const cJSON *baseline)
{
    *sweep = (sweep_state){settings, .first_pass = true,
                           .table = roccv_is_standard_output(settings->trace)
                                        ? stderr
                                        : table_stream(settings->outputs)};
    const cJSON *stored = settings->takes_baseline_rows ? field_of(baseline, "results") : NULL;
    double count = stored ? cJSON_GetArraySize(stored) : settings->candidates.count;
    for (int axis = 0; !stored && axis < AXIS_COUNT; axis++)
        count *= imax(settings->axes[axis].count, 1);
    if (count > MAX_ROWS)
        return complain(ROCCV_BAD_USAGE, "the sweep has %.0f rows; the limit is %d", count,
                        MAX_ROWS);
    sweep->rows = needed(calloc((size_t)count + 1, sizeof *sweep->rows));
    if (stored)
        list_stored_rows(sweep, stored);
    else
        list_product(sweep, (size_t)count);
    FOR_EACH_ROW (row, sweep)
        row->wanted = true;
    sweep->style = style_of(sweep);
    return ROCCV_OK;
}

void sweep_close(sweep_state *sweep)
{
    for (size_t i = 0; i < sweep->row_count; i++)
        cJSON_Delete(sweep->rows[i].json);
    free(sweep->rows);
}
