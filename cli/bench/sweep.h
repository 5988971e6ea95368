/* A sweep is a list of rows, each of which times a candidate (a pipeline) on a setup (images and a
 * device). */
#pragma once

#include "cli/bench/results.h"
#include "cli/trace.h"
#include "lib/roccv/bench.h"

enum { MAX_SWEEP_VALUES = 32, MAX_PIPELINES = 1024, MAX_ROWS = 100000 };

typedef struct {
    int width, height;
} sweep_size;

typedef union {
    int number;
    sweep_size size;
    roccv_device device;
} sweep_value;

/* The values of one comma list. */
typedef struct {
    int count;
    sweep_value values[MAX_SWEEP_VALUES];
} sweep_axis;

/* From the slowest to change to the fastest. */
enum {
    AXIS_DEVICE,
    AXIS_SIZE,
    AXIS_DTYPE,
    AXIS_CHANNELS,
    AXIS_LAYOUT,
    AXIS_BATCH,
    AXIS_THREADS,
    AXIS_CPU,
    AXIS_COUNT
};

/* A pipeline as it was typed, or a stage's examples, of which the first that fits is timed. */
typedef struct {
    const char *text;
    const char *const *examples;
} sweep_candidate;

typedef struct {
    int count;
    sweep_candidate items[MAX_PIPELINES]; /* the texts of pipelines are its own */
} candidate_list;

/* How the work is done, beside the axes. */
typedef struct {
    bool has_inputs, from_files, fast_decode, no_fuse;
    roccv_decoder decoder;
    const char *format;
} sweep_manner;

typedef struct {
    roccv_job job; /* the inputs and the seed */
    sweep_manner manner;
    sweep_axis axes[AXIS_COUNT];
    candidate_list candidates;
    bool is_typed[AXIS_COUNT], has_typed_candidates; /* and not a default */
    bool takes_baseline_rows;
    const char **stored_paths; /* of their inputs */
    int steps, rounds;         /* no limit on the steps is 0 */
    double seconds, patience;
    result_outputs outputs;
    const char *trace, *label, *baseline, *against, *show;
    bool may_leave_gpu; /* --device auto has chosen one */
} sweep_settings;

typedef struct {
    sweep_value values[AXIS_COUNT]; /* zeroed for a default */
    bool converts;                  /* its dtype is no default */
    sweep_manner manner;
} sweep_setup;

typedef struct {
    sweep_setup setup;
    sweep_candidate candidate;
    bool begins_setup, wanted; /* it has another than the last row; it is in the next pass */
    const char *text;          /* of the pipeline that is timed */
    cJSON *json;               /* of the pass that was least disturbed; NULL until it is measured */
} sweep_row;

typedef struct {
    const sweep_settings *settings;
    sweep_row *rows;
    size_t row_count;
    bool first_pass, has_read_inputs;
    int trials;
    int status; /* of faults that did not stop it */
    FILE *table;
    table_style style;
    trace_file trace;
} sweep_state;

/* Otherwise a row's figures are not known until the end. */
static inline bool prints_as_it_goes(const sweep_settings *settings)
{
    return settings->rounds == 1 && !settings->against;
}

#define FOR_EACH_ROW(row, sweep) \
    for (sweep_row * (row) = (sweep)->rows; (row) < (sweep)->rows + (sweep)->row_count; (row)++)

/* Those that return an int give the exit status, after complaining. */

/* settings.c. `baseline` gets the results that --baseline names, or NULL. Returns KEEP_GOING if
 * there is something to measure. */
int settings_parse(sweep_settings *settings, int argc, char **argv, cJSON **baseline);
void settings_free(sweep_settings *settings);

/* Reads a value as its option takes it, which is how results spell it too. */
bool parse_value(int axis, const char *text, sweep_value *value);

typedef struct {
    char text[24];
} axis_word;

axis_word spell_value(int axis, sweep_value value);

/* With its dashes. */
extern const char *const axis_options[AXIS_COUNT];

/* rows.c */

int sweep_open(sweep_state *sweep, const sweep_settings *settings, const cJSON *baseline);
void sweep_close(sweep_state *sweep);

/* The option that was typed and leaves this row of a baseline out of the sweep; or NULL. */
const char *option_leaving_out(const sweep_settings *settings, const cJSON *row);

/* sweep.c. Measures the rows that are wanted: once in the first pass, and `trials` times in others.
 */
int sweep_pass(sweep_state *sweep, int trials);

/* figures.c */

cJSON *row_json(const sweep_row *row, const roccv_pipeline *pipeline, const roccv_bench_info *info,
                const roccv_timing *timing, const roccv_timing *copy);
cJSON *sweep_machine(const sweep_state *sweep);
cJSON *sweep_results(const sweep_state *sweep);

/* gate.c and against.c. They judge a measured sweep, and give its results unless they fail. */

int gate_check(sweep_state *sweep, const cJSON *baseline, cJSON **results);
int race_builds(sweep_state *sweep, cJSON **results);
