/* Results' measures as JSON Lines or CSV, in input order. */
#include <strings.h>

#include "lib/base/atomic_file.h"
#include "lib/base/quote.h"
#include "lib/sink/measures_csv.h"
#include "lib/sink/outputs.h"

enum { FLUSH_BYTES = 1 << 16 };

typedef struct {
    measures_format format;
    atomic_file file;
    byte_buffer pending;
} measures_sink;

static bool print_member(byte_buffer *text, const char *key, const char *value, roccv_error *error)
{
    return buffer_print(text, error, "\"%s\":", key) && json_print_string(text, value, error);
}

static bool print_json(byte_buffer *text, const measures_format *format,
                       const sample_result *result, roccv_error *error)
{
    const char *view = roccv_pipeline_view(format->pipeline, result->view);
    const measure_set *set = measures_of(result);
    return buffer_print(text, error, "{") &&
           print_member(text, "input", result->sample->input.name, error) &&
           buffer_print(text, error, ",\"copy\":%d", result->copy) &&
           (!view || buffer_print(text, error, ",\"view\":\"%s\"", view)) &&
           (!result->failure || (buffer_print(text, error, ",") &&
                                 print_member(text, result->left_out ? "left_out" : "error",
                                              result->failure, error))) &&
           (set->groups.count == 0 ||
            (buffer_print(text, error, ",") && measures_print_members(text, set, error))) &&
           buffer_print(text, error, "}\n");
}

static bool print_result(byte_buffer *text, const measures_format *format,
                         const sample_result *result, roccv_error *error)
{
    return (format->is_csv ? measures_print_csv : print_json)(text, format, result, error);
}

/* Printing many polygons takes longer than finding them, so it is not left to the commit. */
static bool store(void *state, sample_result *result, sink_worker *worker, roccv_error *error)
{
    const measures_sink *sink = state;
    worker->scratch->size = 0;
    return print_result(worker->scratch, &sink->format, result, error) &&
           (result->measure_lines =
                sample_copy_text(result->sample, (const char *)worker->scratch->data, error));
}

static bool flush(measures_sink *sink, roccv_error *error)
{
    size_t size = sink->pending.size;
    sink->pending.size = 0;
    return size == 0 || atomic_write(&sink->file, sink->pending.data, size, error);
}

static bool commit(void *state, sample_result *result, roccv_error *error)
{
    measures_sink *sink = state;
    return (result->state == RESULT_GOOD
                ? buffer_append(&sink->pending, result->measure_lines,
                                strlen(result->measure_lines), error)
                : print_result(&sink->pending, &sink->format, result, error)) &&
           (sink->pending.size < FLUSH_BYTES || flush(sink, error));
}

static bool finish(void *state, roccv_error *error)
{
    measures_sink *sink = state;
    return flush(sink, error) && atomic_publish(&sink->file, error);
}

static void close_sink(void *state)
{
    measures_sink *sink = state;
    atomic_discard(&sink->file);
    buffer_free(&sink->pending);
}

static bool is_csv(const roccv_output_options *options)
{
    return options->measures_per_object ||
           strcasecmp(path_extension(options->measures), ".csv") == 0;
}

bool measures_check(const roccv_output_options *options, const roccv_pipeline *pipeline,
                    roccv_error *error)
{
    if (!options->measures)
        return !options->measures_per_object ||
               FAIL(error, ROCCV_BAD_USAGE, "--per-object needs --measures FILE.csv");
    const char *extension = path_extension(options->measures);
    if (*extension && strcasecmp(extension, is_csv(options) ? ".csv" : ".jsonl") != 0)
        return FAIL(error, ROCCV_BAD_USAGE, "--measures %s must end in %s", options->measures,
                    options->measures_per_object ? ".csv, for --per-object" : ".jsonl or .csv");
    return pipeline_has_measures(pipeline) ||
           FAIL(error, ROCCV_BAD_USAGE,
                "no stage gives numbers for --measures; add measure, components or contours");
}

bool measures_sink_open(sink_list *sinks, const roccv_output_options *options,
                        const roccv_pipeline *pipeline, roccv_error *error)
{
    static const sink_type type = {NEEDS_MEASURES,   .recall = sink_recalls_nothing,
                                   .store = store,   .commit = commit,
                                   .finish = finish, .close = close_sink};
    char path[PATH_MAX];
    measures_sink *sink = sinks_create(sinks, &type, sizeof *sink, error);
    if (!sink)
        return false;
    sink->format = (measures_format){pipeline, is_csv(options), options->measures_per_object};
    return path_resolve(options->measures, path, error) && atomic_open(&sink->file, path, error) &&
           (!sink->format.is_csv ||
            measures_print_csv_header(&sink->pending, &sink->format, error));
}
