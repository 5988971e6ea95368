/* Reading and writing results. */
#include "cli/bench/results.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "cli/json.h"

bool set_amount(roccv_setting s)
{
    char *end, expected[64];
    double amount = *(double *)s.field = strtod(s.text, &end);
    snprintf(expected, sizeof expected, "a number from %g to %g", s.option->min, s.option->max);
    return (end > s.text && !*end && amount >= s.option->min && amount <= s.option->max) ||
           roccv_refuse(s, expected);
}

static bool set_plot(roccv_setting s)
{
    const char *extension = strrchr(s.text, '.');
    return !extension || strchr(extension, '/') || strcasecmp(extension, ".svg") == 0
               ? roccv_set_text(s)
               : roccv_refuse(s, "an .svg file");
}

#define OUTPUT(field) offsetof(result_outputs, field)

const roccv_option result_options[] = {
    {"max-regression", "PCT", "how much longer a row may take (default 10; with --against, 5)",
     OUTPUT(max_regression), set_amount, 0, 1e6, .is_limit = true},
    {"csv", "FILE", "write the rows as CSV; - is standard output", OUTPUT(csv), roccv_set_text},
    {"markdown", "FILE", "write them as a Markdown table", OUTPUT(markdown), roccv_set_text},
    {"plot", "FILE", "draw them as a bar chart in SVG", OUTPUT(plot), set_plot},
    {0},
};

cJSON *field_of(const cJSON *object, const char *name)
{
    return cJSON_GetObjectItemCaseSensitive(object, name);
}

double number_of(const cJSON *object, const char *name, double fallback)
{
    const cJSON *field = field_of(object, name);
    return cJSON_IsNumber(field) ? field->valuedouble : fallback;
}

const char *text_of(const cJSON *object, const char *name, const char *fallback)
{
    const cJSON *field = field_of(object, name);
    return cJSON_IsString(field) ? field->valuestring : fallback;
}

bool differ_in(const cJSON *row, const cJSON *other, const char *name)
{
    const cJSON *a = field_of(row, name), *b = field_of(other, name);
    return (a || b) && !cJSON_Compare(a, b, true);
}

void set_field(cJSON *object, const char *name, cJSON *value)
{
    cJSON_DeleteItemFromObjectCaseSensitive(object, name);
    cJSON_AddItemToObject(object, name, value);
}

double peak_of(const cJSON *row)
{
    return number_of(row, "images_per_s", 0) * number_of(row, "peak_ratio", 1);
}

row_title title_of(const cJSON *row)
{
    row_title title;
    const char *format = text_of(row, "format", NULL);
    snprintf(title.text, sizeof title.text,
             "%.200s on %.20s, %.20s %.8s, %g channels, %.8s, batch %g, %g threads, %.10s%s%.12s",
             text_of(row, "pipeline", "?"), text_of(row, "device", "?"), text_of(row, "size", "?"),
             text_of(row, "dtype", "?"), number_of(row, "channels", 0), text_of(row, "layout", "?"),
             number_of(row, "batch", 0), number_of(row, "threads", 0),
             text_of(row, "cpu_level", "auto"), format ? ", to " : "", format ? format : "");
    return title;
}

static cJSON *parse_json(const char *text, size_t size, const char **fault)
{
    const char *end = text;
    cJSON *json = strlen(text) == size ? cJSON_ParseWithOpts(text, &end, true) : NULL;
    *fault = strlen(text) < size && (size <= 2 || strchr("\xfe\xff", *text))
                 ? "it is UTF-16 text; save it as UTF-8, as --json FILE does"
             : end > text && *end == '{' ? "it holds more than one JSON object; give one baseline"
                                         : "it is not JSON; 'roccv bench --json' writes a baseline";
    return json;
}

static cJSON *read_json(FILE *file, const char **fault)
{
    char *text = NULL;
    size_t capacity = 0;
    ssize_t size = file ? getdelim(&text, &capacity, '\0', file) : -1;
    cJSON *json = NULL;
    if (!file || ferror(file))
        *fault = strerror(errno);
    else
        json = size > 0 ? parse_json(text, (size_t)size, fault) : parse_json("", 0, fault);
    free(text);
    if (file)
        fclose(file);
    return json;
}

bool holds_results(const char *path)
{
    enum { MOST_BYTES = 256 << 20 };
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > MOST_BYTES)
        return false;
    cJSON *json = read_json(fopen(path, "r"), &(const char *){0});
    bool holds = field_of(json, "roccv_bench") != NULL;
    cJSON_Delete(json);
    return holds;
}

static bool are_sound(const cJSON *json, const char *path)
{
    double format = number_of(json, "roccv_bench", 0);
    if (format > RESULTS_FORMAT)
        return !complain(ROCCV_BAD_USAGE, "%s was written by a newer roccv (format %g)", path,
                         format);
    if (format < 1 || !cJSON_IsArray(field_of(json, "results")))
        return !complain(ROCCV_BAD_USAGE, "%s is not a baseline; 'roccv bench --json' writes one",
                         path);
    const cJSON *row;
    cJSON_ArrayForEach (row, field_of(json, "results"))
        if (!(number_of(row, "images_per_s", 0) > 0 && peak_of(row) > 0 && isfinite(peak_of(row))))
            return !complain(ROCCV_BAD_USAGE, "%s is damaged: a result has no rate", path);
    return true;
}

cJSON *results_read(const char *path)
{
    const char *fault;
    cJSON *json = read_json(strcmp(path, "-") == 0 ? stdin : fopen(path, "r"), &fault), *row;
    if (!json)
        complain(ROCCV_BAD_USAGE, "%s: %s", path, fault);
    if (!json || !are_sound(json, path)) {
        cJSON_Delete(json);
        return NULL;
    }
    cJSON_ArrayForEach (row, field_of(json, "results")) {
        set_field(row, "peak_images_per_s", cJSON_CreateNumber(peak_of(row)));
        if (!field_of(row, "label"))
            cJSON_AddStringToObject(row, "label", label_of(row));
    }
    return json;
}

FILE *table_stream(result_outputs outputs)
{
    const char *paths[] = {OUTPUT_PATHS(outputs)};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (roccv_is_standard_output(paths[i]))
            return stderr;
    return stdout;
}

int results_write(const cJSON *results, result_outputs outputs, int status)
{
    if (results && outputs.json)
        status = imax(status, json_write(outputs.json, cJSON_Duplicate(results, true)));
    if (results && outputs.csv)
        status = imax(status, write_csv(results, outputs.csv));
    if (results && outputs.markdown)
        status = imax(status, write_markdown(results, outputs.markdown));
    if (results && outputs.plot)
        status = imax(status, write_plot(results, outputs.plot));
    return write_verdicts(results, outputs.junit, status);
}

static bool is_one_file(const char *path, const char *other)
{
    return path && other && (strcmp(path, other) == 0 || roccv_is_same_file(path, other));
}

static int check_outputs(result_outputs outputs, const char *input)
{
    const char *paths[] = {OUTPUT_PATHS(outputs)};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (paths[i] && roccv_is_same_file(paths[i], input))
            return complain(ROCCV_BAD_USAGE, "writing %s would overwrite the results", paths[i]);
        for (size_t j = 0; j < i; j++)
            if (is_one_file(paths[i], paths[j]))
                return complain(ROCCV_BAD_USAGE, "two outputs would both be %s", paths[i]);
    }
    return ROCCV_OK;
}

int show_results(const char *path, result_outputs outputs)
{
    cJSON *results = check_outputs(outputs, path) == ROCCV_OK ? results_read(path) : NULL;
    if (!results)
        return ROCCV_BAD_USAGE;
    print_table(table_stream(outputs), results);
    int status = results_write(results, outputs, ROCCV_OK);
    cJSON_Delete(results);
    return status;
}

static int judge_results(cJSON *results, const cJSON *old, const char *old_path,
                         double max_regression)
{
    is_same_machine(old, field_of(results, "machine"), old_path, ROCCV_OK);
    cJSON *row;
    cJSON_ArrayForEach (row, field_of(results, "results"))
        judge_noisy_row(row, find_row(old, row), max_regression);
    cJSON_DeleteItemFromObjectCaseSensitive(results, "missing");
    cJSON_ArrayForEach (row, field_of(old, "results"))
        if (!find_row(results, row))
            add_missing_row(results, row, NULL);
    return give_verdict(results, old, old_path);
}

int compare_results(const char *old_path, const char *new_path, result_outputs outputs)
{
    if (check_outputs(outputs, old_path) != ROCCV_OK ||
        check_outputs(outputs, new_path) != ROCCV_OK)
        return ROCCV_BAD_USAGE;
    cJSON *old = results_read(old_path), *results = old ? results_read(new_path) : NULL;
    int status = ROCCV_BAD_USAGE;
    if (results) {
        status = judge_results(results, old, old_path,
                               isnan(outputs.max_regression) ? DEFAULT_MAX_REGRESSION
                                                             : outputs.max_regression);
        print_table(table_stream(outputs), results);
    }
    status = results_write(results, outputs, status);
    cJSON_Delete(old);
    cJSON_Delete(results);
    return status;
}
