/* Which rows of two results time the same work, and how that has changed. */
#include <stdlib.h>

#include "cli/bench/results.h"
#include "cli/junit.h"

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
    if (!text || !other)
        return false;
    if (is_spelt_alike(text, other))
        return true;
    roccv_pipeline *a = roccv_pipeline_parse(text, &(roccv_error){0});
    roccv_pipeline *b = a ? roccv_pipeline_parse(other, &(roccv_error){0}) : NULL;
    bool same = b && strcmp(roccv_pipeline_text(a), roccv_pipeline_text(b)) == 0;
    roccv_pipeline_free(a);
    roccv_pipeline_free(b);
    return same;
}

/* These tell rows apart, with their pipelines. One that a row lacks matches anything, unless it is
 * written only when it is set. */
const char *const row_fields[] = {"device", "size",    "dtype",  "channels",        "layout",
                                  "batch",  "threads", "source", "distinct_images", "cpu_level",
                                  "decode", "fused",   "format", "fast_decode",     NULL};

static bool is_same_work(const cJSON *row, const cJSON *other)
{
    bool is_optional = false;
    for (const char *const *name = row_fields; *name; name++) {
        is_optional |= strcmp(*name, "format") == 0;
        bool counts = is_optional || (field_of(row, *name) && field_of(other, *name));
        if (counts && differ_in(row, other, *name))
            return false;
    }
    return is_same_pipeline(text_of(row, "pipeline", NULL), text_of(other, "pipeline", NULL));
}

const cJSON *find_row(const cJSON *results, const cJSON *row)
{
    const cJSON *other;
    cJSON_ArrayForEach (other, field_of(results, "results"))
        if (is_same_work(row, other))
            break;
    return other;
}

bool is_same_machine(const cJSON *old, const cJSON *machine, const char *path, roccv_status status)
{
    static const char *const parts[] = {"cpu", "gpu"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const char *then = text_of(field_of(old, "machine"), parts[i], NULL);
        const char *now = text_of(machine, parts[i], NULL);
        if (then && now ? strcmp(then, now) == 0 : strcmp(parts[i], "gpu") == 0)
            continue;
        complain(status, "%s%s is from another machine: its %s is '%s', and this is '%s'",
                 status == ROCCV_OK ? "warning: " : "", path, parts[i], then ? then : "not given",
                 now ? now : "not given");
        return false;
    }
    return true;
}

static void forget_verdict(cJSON *row)
{
    static const char *const fields[] = {"baseline_images_per_s", "change_pct", "allowed_pct",
                                         "verdict"};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        cJSON_DeleteItemFromObjectCaseSensitive(row, fields[i]);
}

void judge_row(cJSON *row, const cJSON *old, double allowed_pct)
{
    forget_verdict(row);
    if (!old) {
        cJSON_AddStringToObject(row, "verdict", "new");
        return;
    }
    double time_ratio = peak_of(old) / peak_of(row), limit = 1 + allowed_pct / 100;
    cJSON_AddNumberToObject(row, "baseline_images_per_s", peak_of(old));
    cJSON_AddNumberToObject(row, "change_pct", 100 * (time_ratio - 1));
    cJSON_AddNumberToObject(row, "allowed_pct", allowed_pct);
    cJSON_AddStringToObject(row, "verdict",
                            time_ratio > limit       ? "slower"
                            : time_ratio < 1 / limit ? "faster"
                                                     : "same");
}

/* The noisier of two measurements must not blind the gate, so the quieter one counts. */
void judge_noisy_row(cJSON *row, const cJSON *old, double max_regression)
{
    judge_row(row, old,
              max_regression +
                  fmin(number_of(row, "noise_pct", 0), number_of(old, "noise_pct", 0)));
}

bool has_verdict(const cJSON *row, const char *verdict)
{
    return strcmp(text_of(row, "verdict", ""), verdict) == 0;
}

void add_missing_row(cJSON *results, const cJSON *old, const char *excuse)
{
    cJSON *row = needed(cJSON_CreateObject()), *missing = field_of(results, "missing");
    cJSON_AddStringToObject(row, "pipeline", text_of(old, "pipeline", "?"));
    for (const char *const *name = row_fields; *name; name++)
        cJSON_AddItemToObject(row, *name, cJSON_Duplicate(field_of(old, *name), true));
    cJSON_AddNumberToObject(row, "baseline_images_per_s", peak_of(old));
    cJSON_AddStringToObject(row, "verdict", excuse ? "left out" : "missing");
    cJSON_AddItemToArray(missing ? missing : cJSON_AddArrayToObject(results, "missing"), row);
    if (excuse)
        complain(ROCCV_OK, "not measured, being outside %s: %s", excuse, title_of(old).text);
    else
        complain(ROCCV_BAD_INPUT, "not measured: %s", title_of(old).text);
}

typedef struct {
    char text[96];
} slowdown_words;

static slowdown_words describe_slowdown(const cJSON *row)
{
    slowdown_words words;
    snprintf(words.text, sizeof words.text, "%.3g%% slower (%.3g%% is allowed)",
             number_of(row, "change_pct", 0), number_of(row, "allowed_pct", 0));
    return words;
}

int give_verdict(cJSON *results, const cJSON *old, const char *old_name)
{
    set_field(results, "baseline", cJSON_CreateString(text_of(old, "build", old_name)));
    size_t matched = 0, slower = 0, faster = 0, missing = 0;
    const cJSON *row;
    cJSON_ArrayForEach (row, field_of(results, "results")) {
        matched += !has_verdict(row, "new");
        faster += has_verdict(row, "faster");
        slower += has_verdict(row, "slower");
        if (has_verdict(row, "new"))
            complain(ROCCV_OK, "not in the baseline: %s", title_of(row).text);
        if (has_verdict(row, "slower"))
            complain(ROCCV_BAD_INPUT, "%s: %s", describe_slowdown(row).text, title_of(row).text);
    }
    cJSON_ArrayForEach (row, field_of(results, "missing"))
        missing += has_verdict(row, "missing");
    if (matched == 0)
        return complain(ROCCV_BAD_USAGE, "no row matches one of %s, so nothing was compared",
                        old_name);
    complain(ROCCV_OK, "%zu of %zu rows are slower than in %s, and %zu faster", slower, matched,
             old_name, faster);
    if (missing)
        complain(
            ROCCV_BAD_INPUT,
            "%zu more of its rows could not be checked; give the options that it was made with, "
            "or narrow the sweep with such as --device, --size or --stages",
            missing);
    return slower || missing ? ROCCV_BAD_INPUT : ROCCV_OK;
}

static void add_case(junit_report *report, const cJSON *row)
{
    row_title title = title_of(row);
    if (has_verdict(row, "slower"))
        junit_add(report, "bench", title.text, CASE_FAILED, describe_slowdown(row).text);
    else if (has_verdict(row, "missing"))
        junit_add(report, "bench", title.text, CASE_FAILED, "it was not measured");
    else if (has_verdict(row, "same") || has_verdict(row, "faster"))
        junit_add(report, "bench", title.text, CASE_PASSED, NULL);
    else
        junit_add(report, "bench", title.text, CASE_SKIPPED, "only one of the two has this row");
}

int write_verdicts(const cJSON *results, const char *junit_path, int status)
{
    junit_report report = {junit_path};
    const cJSON *row;
    cJSON_ArrayForEach (row, field_of(results, "results"))
        add_case(&report, row);
    cJSON_ArrayForEach (row, field_of(results, "missing"))
        add_case(&report, row);
    return junit_finish(&report, "bench", status);
}
