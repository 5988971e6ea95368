/* Results as a table: for the terminal, in Markdown, and as CSV. */
#include <ctype.h>
#include <stdlib.h>

#include "cli/bench/results.h"
#include "cli/document.h"

enum { WIDEST_LABEL = 44 };

typedef enum {
    ALWAYS,
    WITH_LEVELS,
    WITH_FORMATS,
    WITH_START_UP,
    WITH_VERDICTS,
    WITHOUT_VERDICTS
} column_use;

typedef struct {
    const char *heading, *field;
    int width; /* negative for words */
    column_use use;
    int decimals;
    bool is_percent, is_share;
} table_column;

static const table_column columns[] = {
    {"device", "device", -6},
    {"level", "cpu_level", -8, WITH_LEVELS},
    {"size", "size", 9},
    {"dtype", "dtype", -5},
    {"ch", "channels", 2},
    {"layout", "layout", -6},
    {"batch", "batch", 5},
    {"threads", "threads", 7},
    {"format", "format", -6, WITH_FORMATS},
    {"before", "baseline_images_per_s", 9, WITH_VERDICTS},
    {"peak/s", "peak_images_per_s", 9},
    {"+/-", "margin_pct", 5, .is_percent = true},
    {"time", "change_pct", 8, WITH_VERDICTS, 1, .is_percent = true},
    {"verdict", "verdict", -1, WITH_VERDICTS},
    {"images/s", "images_per_s", 9, WITHOUT_VERDICTS},
    {"Mpix/s", "mpix_per_s", 8, WITHOUT_VERDICTS},
    {"GB/s", "gb_per_s", 7, WITHOUT_VERDICTS, 1},
    {"of copy", "fraction_of_copy", 7, WITHOUT_VERDICTS, 1, .is_percent = true, .is_share = true},
    {"p50 ms", "p50_ms", 8, WITHOUT_VERDICTS, 3},
    {"p95 ms", "p95_ms", 8, WITHOUT_VERDICTS, 3},
    {"start-up s", "start_up_s", 10, WITH_START_UP, 2},
};

#define FOR_EACH_COLUMN(column, style)                                                   \
    for (const table_column *(column) = columns; (column) < columns + COUNT_OF(columns); \
         (column)++)                                                                     \
        if (is_shown(column, style))

static bool is_shown(const table_column *column, table_style style)
{
    const bool shown[] = {true,
                          style.has_levels,
                          style.has_formats,
                          style.has_start_up && !style.has_verdicts,
                          style.has_verdicts,
                          !style.has_verdicts};
    return shown[column->use];
}

typedef struct {
    char text[48];
} table_cell;

static table_cell cell_of(const cJSON *row, const table_column *column)
{
    table_cell cell;
    double number = number_of(row, column->field, NAN) * (column->is_share ? 100 : 1);
    bool is_low_rate = strstr(column->field, "images_per_s") && number < 100;
    if (isnan(number))
        snprintf(cell.text, sizeof cell.text, "%s", text_of(row, column->field, "-"));
    else
        snprintf(cell.text, sizeof cell.text, "%s%.*f%s",
                 strcmp(column->field, "change_pct") == 0 && number > 0 ? "+" : "",
                 column->decimals + is_low_rate, number, column->is_percent ? "%" : "");
    return cell;
}

const char *label_of(const cJSON *row)
{
    return text_of(row, "label", text_of(row, "pipeline", "?"));
}

bool field_varies(const cJSON *results, const char *name)
{
    const cJSON *rows = field_of(results, "results"), *row;
    cJSON_ArrayForEach (row, rows)
        if (differ_in(rows->child, row, name))
            return true;
    return false;
}

/* Those that were measured, and then those that only the baseline has. Delete the list. */
static cJSON *list_rows(const cJSON *results)
{
    cJSON *all = needed(cJSON_CreateArray()), *row;
    cJSON_ArrayForEach (row, field_of(results, "results"))
        cJSON_AddItemReferenceToArray(all, row);
    cJSON_ArrayForEach (row, field_of(results, "missing"))
        cJSON_AddItemReferenceToArray(all, row);
    return all;
}

static table_style style_for(const cJSON *results, const cJSON *rows)
{
    table_style style = {.has_levels = field_varies(results, "cpu_level")};
    const cJSON *row;
    cJSON_ArrayForEach (row, rows) {
        style.label_width = imax(style.label_width, (int)strlen(label_of(row)));
        style.has_formats |= field_of(row, "format") != NULL;
        style.has_start_up |= field_of(row, "start_up_s") != NULL;
        style.has_verdicts |= field_of(row, "verdict") != NULL;
    }
    return style;
}

/* A row of NULL is the heading. */
void print_row(FILE *stream, table_style style, const cJSON *row)
{
    fprintf(stream, "%-*s", iclamp(style.label_width, sizeof "pipeline" - 1, WIDEST_LABEL),
            row ? label_of(row) : "pipeline");
    FOR_EACH_COLUMN (column, style)
        fprintf(stream, " %*s", column->width, row ? cell_of(row, column).text : column->heading);
    fputc('\n', stream);
    fflush(stream);
}

void print_heading(FILE *stream, table_style style)
{
    print_row(stream, style, NULL);
}

void print_table(FILE *stream, const cJSON *results)
{
    cJSON *rows = list_rows(results), *row;
    table_style style = style_for(results, rows);
    print_heading(stream, style);
    cJSON_ArrayForEach (row, rows)
        print_row(stream, style, row);
    cJSON_Delete(rows);
}

static void print_markdown_cell(FILE *stream, const char *text)
{
    char *valid = needed(roccv_as_utf8(text));
    fputs("| ", stream);
    for (const char *at = valid; *at; at++)
        fprintf(stream, "%s%c", strchr("\\|*_`<>[]&~$", *at) ? "\\" : "",
                iscntrl((uint8_t)*at) ? ' ' : *at);
    fputc(' ', stream);
    free(valid);
}

static void print_markdown_row(FILE *stream, table_style style, const cJSON *row)
{
    print_markdown_cell(stream, row ? label_of(row) : "pipeline");
    FOR_EACH_COLUMN (column, style)
        print_markdown_cell(stream, row ? cell_of(row, column).text : column->heading);
    fputs("|\n", stream);
}

int write_markdown(const cJSON *results, const char *path)
{
    cJSON *rows = list_rows(results), *row;
    table_style style = style_for(results, rows);
    document page;
    document_open(&page);
    print_markdown_row(page.stream, style, NULL);
    fputs("|---|", page.stream);
    FOR_EACH_COLUMN (column, style)
        fputs(column->width < 0 ? "---|" : "--:|", page.stream);
    fputc('\n', page.stream);
    cJSON_ArrayForEach (row, rows)
        print_markdown_row(page.stream, style, row);
    cJSON_Delete(rows);
    return document_write(&page, path);
}

static void print_csv_text(FILE *stream, const char *text)
{
    char *cell = needed(roccv_as_csv(text));
    fputs(cell, stream);
    free(cell);
}

static void print_csv_cells(FILE *stream, const char *const *names, const cJSON *results,
                            const cJSON *row)
{
    for (; *names; names++) {
        const cJSON *field = field_of(row, *names);
        field = field || strcmp(*names, "build") != 0 ? field : field_of(results, *names);
        fputs(strcmp(*names, "label") == 0 ? "" : ",", stream);
        if (!row)
            fputs(*names, stream);
        else if (cJSON_IsString(field))
            print_csv_text(stream, field->valuestring);
        else if (cJSON_IsNumber(field) && !isnan(field->valuedouble))
            fprintf(stream, "%.9g", field->valuedouble);
        else if (cJSON_IsBool(field))
            fputs(cJSON_IsTrue(field) ? "true" : "false", stream);
    }
}

static void print_csv_row(FILE *stream, const cJSON *results, const cJSON *row)
{
    static const char *const names[] = {"label", "pipeline", "build", NULL};
    static const char *const figures[] = {
        "steps",      "peak_images_per_s",     "margin_pct",       "images_per_s", "mpix_per_s",
        "gb_per_s",   "copy_gb_per_s",         "fraction_of_copy", "p50_ms",       "p95_ms",
        "start_up_s", "baseline_images_per_s", "change_pct",       "verdict",      NULL};
    print_csv_cells(stream, names, results, row);
    print_csv_cells(stream, row_fields, results, row);
    print_csv_cells(stream, figures, results, row);
    fputc('\n', stream);
}

int write_csv(const cJSON *results, const char *path)
{
    cJSON *rows = list_rows(results), *row;
    document page;
    document_open(&page);
    print_csv_row(page.stream, results, NULL);
    cJSON_ArrayForEach (row, rows)
        print_csv_row(page.stream, results, row);
    cJSON_Delete(rows);
    return document_write(&page, path);
}
