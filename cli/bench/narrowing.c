/* Whether the user has narrowed a sweep so that it leaves out a row of the baseline. A default is
 * no such choice: it changes with the machine, and is easily not the one that the baseline had. */
#include <stdlib.h>

#include "cli/bench/sweep.h"

/* By axis. Results name their fields after the options. */
static const char *const axis_options[AXIS_COUNT] = {
    "--device", "--size", "--dtype", "--channels", "--layout", "--batch", "--threads"};

/* JSON spells out the bytes of a name that is not UTF-8, and then the text no longer parses. */
static bool is_spelt_alike(const char *text, const char *other)
{
    char *a = roccv_as_utf8(text), *b = roccv_as_utf8(other);
    bool alike = a && b && strcmp(a, b) == 0;
    free(a);
    free(b);
    return alike;
}

bool is_same_pipeline(const char *text, const char *other)
{
    if (text && other && is_spelt_alike(text, other))
        return true;
    roccv_pipeline *a = text ? roccv_pipeline_parse(text, &(roccv_error){0}) : NULL;
    roccv_pipeline *b = a ? roccv_pipeline_parse(other, &(roccv_error){0}) : NULL;
    bool same = b && strcmp(roccv_pipeline_text(a), roccv_pipeline_text(b)) == 0;
    roccv_pipeline_free(a);
    roccv_pipeline_free(b);
    return same;
}

static bool is_text(const cJSON *item, const char *text)
{
    return cJSON_IsString(item) && strcmp(item->valuestring, text) == 0;
}

static bool is_value(const cJSON *item, int axis, sweep_value value)
{
    switch (axis) {
    case AXIS_DEVICE: return is_text(item, spell_device(value.device).text);
    case AXIS_SIZE: return is_text(item, spell_size(value.size).text);
    case AXIS_DTYPE: return is_text(item, roccv_type_names[value.number]);
    case AXIS_LAYOUT: return is_text(item, value.number ? "chw" : "hwc");
    default: return cJSON_GetNumberValue(item) == value.number;
    }
}

static bool axis_holds(const sweep_settings *settings, int axis, const cJSON *row)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(row, axis_options[axis] + strlen("--"));
    for (int i = 0; item && i < settings->axes[axis].count; i++)
        if (is_value(item, axis, settings->axes[axis].values[i]))
            return true;
    return !item;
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

const char *option_leaving_out(const sweep_settings *settings, const cJSON *row)
{
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        if (settings->is_typed[axis] && !axis_holds(settings, axis, row))
            return axis_options[axis];
    const char *pipeline = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(row, "pipeline"));
    return settings->has_typed_candidates && pipeline &&
                   !is_candidate(&settings->candidates, pipeline)
               ? "the stages and pipelines given"
               : NULL;
}
