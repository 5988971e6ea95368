/* The regression gate. Other programs can only slow a row down, so it is judged by its least
 * disturbed work, and fails only if it is slow every time that it is measured. */
#include <errno.h>
#include <stdlib.h>

#include "cli/bench/sweep.h"

enum { BASELINE_FORMAT = 1, TRIALS_PER_RETRY = 4 };

static const cJSON *field(const cJSON *object, const char *name)
{
    return cJSON_GetObjectItemCaseSensitive(object, name);
}

static double number_or(const cJSON *object, const char *name, double fallback)
{
    return cJSON_IsNumber(field(object, name)) ? field(object, name)->valuedouble : fallback;
}

static cJSON *parse_json(const char *text, size_t size, const char *path)
{
    const char *end = text;
    cJSON *json = strlen(text) == size ? cJSON_ParseWithOpts(text, &end, true) : NULL;
    if (json)
        return json;
    if (strlen(text) < size && (size <= 2 || strchr("\xfe\xff", *text)))
        complain(ROCCV_BAD_USAGE, "%s is UTF-16 text; save it as UTF-8, as --json FILE does", path);
    else if (end > text && *end == '{')
        complain(ROCCV_BAD_USAGE, "%s holds more than one JSON object; give one baseline", path);
    else
        complain(ROCCV_BAD_USAGE, "%s is not JSON; 'roccv bench --json' writes a baseline", path);
    return NULL;
}

static cJSON *read_json(const char *path)
{
    FILE *file = fopen(path, "r");
    char *text = NULL;
    size_t capacity = 0;
    ssize_t size = file ? getdelim(&text, &capacity, '\0', file) : -1;
    cJSON *json = NULL;
    if (!file || ferror(file))
        complain(ROCCV_BAD_USAGE, "%s: %s", path, strerror(errno));
    else
        json = size > 0 ? parse_json(text, (size_t)size, path) : parse_json("", 0, path);
    free(text);
    if (file)
        fclose(file);
    return json;
}

static bool is_baseline(const cJSON *json, const char *path)
{
    double format = number_or(json, "roccv_bench", 0);
    if (format > BASELINE_FORMAT)
        return !complain(ROCCV_BAD_USAGE, "%s was written by a newer roccv (format %g)", path,
                         format);
    if (format < 1 || !cJSON_IsArray(field(json, "results")))
        return !complain(ROCCV_BAD_USAGE, "%s is not a baseline; 'roccv bench --json' writes one",
                         path);
    const cJSON *row;
    cJSON_ArrayForEach (row, field(json, "results"))
        if (!(number_or(row, "images_per_s", 0) > 0 && number_or(row, "peak_ratio", 1) > 0))
            return !complain(ROCCV_BAD_USAGE, "%s is damaged: a result has no rate", path);
    return true;
}

/* A GPU that only one of the two used is left to the matching of rows. */
static bool is_same_model(const cJSON *then, const cJSON *now, const char *part, const char *path)
{
    const char *old = cJSON_GetStringValue(field(then, part));
    const char *new = cJSON_GetStringValue(field(now, part));
    if (old && new ? strcmp(old, new) == 0 : strcmp(part, "gpu") == 0)
        return true;
    return !complain(ROCCV_BAD_USAGE,
                     "%s is from another machine: its %s is '%s', and this is '%s'", path, part,
                     old ? old : "not given", new);
}

cJSON *baseline_load(const sweep_settings *settings)
{
    const char *path = settings->baseline;
    cJSON *json = read_json(path), *machine = sweep_machine(settings);
    bool usable = json && is_baseline(json, path) &&
                  is_same_model(field(json, "machine"), machine, "cpu", path) &&
                  is_same_model(field(json, "machine"), machine, "gpu", path);
    cJSON_Delete(machine);
    if (usable)
        return json;
    cJSON_Delete(json);
    return NULL;
}

/* A field that an older baseline lacks tells no rows apart. */
static bool matches(const cJSON *old, const cJSON *identity)
{
    const cJSON *pipeline = field(identity, "pipeline"), *item;
    cJSON_ArrayForEach (item, identity)
        if (item != pipeline && field(old, item->string) &&
            !cJSON_Compare(item, field(old, item->string), true))
            return false;
    return pipeline &&
           is_same_pipeline(cJSON_GetStringValue(field(old, "pipeline")), pipeline->valuestring);
}

static const cJSON *find_match(const sweep_state *sweep, const sweep_row *row,
                               const cJSON *baseline)
{
    cJSON *identity = row_identity(sweep, row);
    const cJSON *old;
    cJSON_ArrayForEach (old, field(baseline, "results"))
        if (matches(old, identity))
            break;
    cJSON_Delete(identity);
    return old;
}

/* How much longer the same work takes. */
static double slowdown_pct(const sweep_row *row, const cJSON *old)
{
    double old_peak = number_or(old, "images_per_s", 0) * number_or(old, "peak_ratio", 1);
    return 100 * (old_peak / peak_rate(&row->timing) - 1);
}

/* The noisier of two measurements must not blind the gate, so the quieter one counts. */
static double allowance_pct(const sweep_state *sweep, const sweep_row *row, const cJSON *old)
{
    return sweep->settings->max_regression +
           fmin(row->timing.noise_pct, number_or(old, "noise_pct", 0));
}

static size_t mark_suspects(sweep_state *sweep, const cJSON *baseline)
{
    size_t suspects = 0;
    for (sweep_row *row = sweep->rows; row < sweep->rows + sweep->row_count; row++) {
        const cJSON *old = row->text && row->wanted ? find_match(sweep, row, baseline) : NULL;
        row->wanted = old && !(slowdown_pct(row, old) <= allowance_pct(sweep, row, old));
        suspects += row->wanted;
    }
    return suspects;
}

static bool was_measured(const cJSON *old, const cJSON *identities)
{
    const cJSON *identity;
    cJSON_ArrayForEach (identity, identities)
        if (matches(old, identity))
            return true;
    return false;
}

/* Names the baseline's rows that this run has not measured, and counts those that it should have:
 * a GPU that has gone, or a stage that no longer takes the images, must not pass for no slower. */
static size_t name_unmeasured(const sweep_state *sweep, const cJSON *baseline)
{
    cJSON *identities = cJSON_CreateArray();
    for (const sweep_row *row = sweep->rows; row < sweep->rows + sweep->row_count; row++)
        if (row->text)
            cJSON_AddItemToArray(identities, row_identity(sweep, row));
    size_t missed = 0;
    const cJSON *old;
    cJSON_ArrayForEach (old, field(baseline, "results")) {
        if (was_measured(old, identities))
            continue;
        const char *option = option_leaving_out(sweep->settings, old);
        if (option)
            complain(ROCCV_OK, "not measured, being outside %s: %s", option,
                     stored_title(old).text);
        else
            complain(ROCCV_BAD_INPUT, "not measured: %s", stored_title(old).text);
        missed += !option;
    }
    cJSON_Delete(identities);
    return missed;
}

static int give_verdict(const sweep_state *sweep, const cJSON *baseline, size_t slower)
{
    size_t matched = 0;
    for (const sweep_row *row = sweep->rows; row < sweep->rows + sweep->row_count; row++) {
        const cJSON *old = row->text ? find_match(sweep, row, baseline) : NULL;
        matched += old != NULL;
        if (row->text && !old)
            complain(ROCCV_OK, "not in the baseline: %s", title_of(row).text);
        else if (row->wanted)
            complain(ROCCV_BAD_INPUT, "%.0f%% slower (%.0f%% is allowed): %s",
                     slowdown_pct(row, old), allowance_pct(sweep, row, old), title_of(row).text);
    }
    const char *path = sweep->settings->baseline;
    size_t missed = name_unmeasured(sweep, baseline);
    if (matched == 0)
        return complain(ROCCV_BAD_USAGE, "no row matches one in %s, so nothing was compared", path);
    complain(ROCCV_OK, "%zu of %zu rows are slower than in %s", slower, matched, path);
    if (missed)
        complain(
            ROCCV_BAD_INPUT,
            "%zu more of its rows could not be checked; give the options that it was made with, "
            "or narrow the sweep with such as --device, --size or --stages",
            missed);
    return slower || missed ? ROCCV_BAD_INPUT : ROCCV_OK;
}

int gate_check(sweep_state *sweep, const cJSON *baseline)
{
    size_t suspects = mark_suspects(sweep, baseline);
    if (suspects > 0)
        complain(ROCCV_OK, "measuring %zu suspect row%s again, for up to %g s (--patience)",
                 suspects, suspects == 1 ? "" : "s", sweep->settings->patience);
    double deadline = roccv_clock() + sweep->settings->patience;
    for (bool patient = true; suspects > 0 && patient; patient = roccv_clock() < deadline) {
        int status = sweep_pass(sweep, TRIALS_PER_RETRY);
        if (status != ROCCV_OK)
            return status;
        suspects = mark_suspects(sweep, baseline);
    }
    return give_verdict(sweep, baseline, suspects);
}
