/* The results of bench as JSON, whether they were just measured or have been read from a file. */
#pragma once

#include <cJSON.h>
#include <stdio.h>

#include "cli/options.h"

enum { RESULTS_FORMAT = 1 };

#define DEFAULT_MAX_REGRESSION 10

/* Files to write, each of which may be NULL. */
typedef struct {
    const char *json, *junit, *csv, *markdown, *plot;
    double max_regression; /* NAN unless it was given */
} result_outputs;

#define OUTPUT_PATHS(outputs) \
    (outputs).json, (outputs).junit, (outputs).csv, (outputs).markdown, (outputs).plot

/* results.c */

/* Those that `bench` and `compare` share. */
extern const roccv_option result_options[];

/* A double, from the option's `min` to its `max`. */
bool set_amount(roccv_setting s);

cJSON *field_of(const cJSON *object, const char *name);
double number_of(const cJSON *object, const char *name, double fallback);
const char *text_of(const cJSON *object, const char *name, const char *fallback);

/* One that only one of the two has differs too. */
bool differ_in(const cJSON *row, const cJSON *other, const char *name);

/* Adds or replaces it. */
void set_field(cJSON *object, const char *name, cJSON *value);

/* The images a second of a row's least disturbed work. */
double peak_of(const cJSON *row);

typedef struct {
    char text[400];
} row_title;

row_title title_of(const cJSON *row);

bool holds_results(const char *path);

/* NULL, after complaining, if they are not sound. */
cJSON *results_read(const char *path);

/* Where a table for people goes: to standard error if one of the files takes standard output. */
FILE *table_stream(result_outputs outputs);

/* These and the others that return an int give the exit status, after complaining. */
int results_write(const cJSON *results, result_outputs outputs, int status);
int show_results(const char *path, result_outputs outputs);
int compare_results(const char *old_path, const char *new_path, result_outputs outputs);

/* verdicts.c */

/* Those that say how a row's pipeline was run, ending with NULL. */
extern const char *const row_fields[];

/* Whether two texts, of which the first may be NULL, parse to one pipeline. */
bool is_same_pipeline(const char *text, const char *other);

/* The row of `results` that timed the same work as `row`, or NULL. */
const cJSON *find_row(const cJSON *results, const cJSON *row);

/* Complains if it is not. A GPU that only one of the two used is left to the matching of rows. */
bool is_same_machine(const cJSON *old, const cJSON *machine, const char *path, roccv_status status);

/* Adds its change and its verdict to a row. `old` is NULL if there is nothing to compare it with.
 */
void judge_row(cJSON *row, const cJSON *old, double allowed_pct);

/* Likewise, allowing `max_regression` and the two rows' noise. */
void judge_noisy_row(cJSON *row, const cJSON *old, double max_regression);

bool has_verdict(const cJSON *row, const char *verdict);

/* Lists a row of the baseline that was not measured. `excuse` is the option that leaves it out. */
void add_missing_row(cJSON *results, const cJSON *old, const char *excuse);

/* Names what is slower or missing, in results whose rows have been judged. */
int give_verdict(cJSON *results, const cJSON *old, const char *old_name);

int write_verdicts(const cJSON *results, const char *junit_path, int status);

/* table.c */

/* Its pipeline as it was typed. */
const char *label_of(const cJSON *row);

/* Whether the rows of `results` differ in this field. */
bool field_varies(const cJSON *results, const char *name);

/* Which columns a table has beside the usual ones, and how wide its first is. */
typedef struct {
    int label_width;
    bool has_levels, has_formats, has_start_up, has_verdicts;
} table_style;

void print_heading(FILE *stream, table_style style);
void print_row(FILE *stream, table_style style, const cJSON *row);
void print_table(FILE *stream, const cJSON *results);
int write_markdown(const cJSON *results, const char *path);
int write_csv(const cJSON *results, const char *path);

/* plot.c */

int write_plot(const cJSON *results, const char *path);
