/* A sweep is a table: each setup (images and a device) by each candidate (a pipeline). */
#pragma once

#include <cJSON.h>

#include "cli/options.h"
#include "cli/trace.h"
#include "lib/roccv/bench.h"

enum { MAX_SWEEP_VALUES = 32, MAX_PIPELINES = 256 };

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
    AXIS_COUNT
};

/* A pipeline as it was typed, or a stage's examples, of which the first that fits is timed. */
typedef struct {
    const char *text;
    const char *const *examples;
} sweep_candidate;

typedef struct {
    int count;
    sweep_candidate items[MAX_PIPELINES];
} candidate_list;

typedef struct {
    roccv_job job; /* the inputs, the seed, --cpu and --no-fuse */
    sweep_axis axes[AXIS_COUNT];
    candidate_list candidates;
    bool is_typed[AXIS_COUNT], has_typed_candidates; /* and not a default */
    bool from_files;
    int steps, rounds;
    double seconds, max_regression, patience;
    const char *json, *baseline, *trace;
    bool may_leave_gpu; /* --device auto has chosen one */
} sweep_settings;

typedef struct {
    bool wanted;      /* in the next pass */
    const char *text; /* of the pipeline, as it was typed; NULL until it is measured */
    roccv_pipeline *pipeline;
    roccv_bench_info setup;
    roccv_timing timing, copy; /* of the pass that was least disturbed */
} sweep_row;

typedef struct {
    const sweep_settings *settings;
    sweep_row *rows;
    size_t row_count;
    bool first_pass;
    int trials;
    int status; /* of faults that did not stop it */
    FILE *table;
    trace_file trace;
} sweep_state;

/* The rate of a row's least disturbed work. */
static inline double peak_rate(const roccv_timing *timing)
{
    return timing->images_per_s * timing->peak_ratio;
}

/* sweep.c. Those that return an int give the exit status, after complaining. */

int sweep_open(sweep_state *sweep, const sweep_settings *settings);
void sweep_close(sweep_state *sweep);

/* Measures the rows that are wanted: once in the first pass, and `trials` times in others. */
int sweep_pass(sweep_state *sweep, int trials);

/* results.c */

typedef struct {
    char text[24];
} axis_word;

/* A device or a size, as results spell it. */
axis_word spell_device(roccv_device device);
axis_word spell_size(sweep_size size);

void print_heading(const sweep_state *sweep);
void print_row(const sweep_state *sweep, const sweep_row *row);

/* What tells a row from all others, as its results spell it. */
cJSON *row_identity(const sweep_state *sweep, const sweep_row *row);

typedef struct {
    char text[336];
} row_title;

row_title title_of(const sweep_row *row);
row_title stored_title(const cJSON *row); /* of a baseline */

cJSON *sweep_machine(const sweep_settings *settings);
int write_results(const sweep_state *sweep, const char *path);

/* narrowing.c */

/* Whether two texts, of which the first may be NULL, parse to one pipeline. */
bool is_same_pipeline(const char *text, const char *other);

/* The option that was typed and leaves this row of a baseline out of the sweep; or NULL. */
const char *option_leaving_out(const sweep_settings *settings, const cJSON *row);

/* gate.c */

/* NULL, after complaining, if it is no baseline or is one of another machine. */
cJSON *baseline_load(const sweep_settings *settings);

/* Compares a measured sweep with the baseline, measuring again what seems slower. */
int gate_check(sweep_state *sweep, const cJSON *baseline);
