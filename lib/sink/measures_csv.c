#include "lib/sink/measures_csv.h"

#include <inttypes.h>
#include <stdio.h>

#include "lib/base/quote.h"

static measure_source source_of(const roccv_pipeline *pipeline, const pipeline_stage *stage)
{
    return (measure_source){stage->def->measures, stage_earlier_of_its_kind(pipeline, stage)};
}

/* Points would overflow a spreadsheet's cell, and stay in JSON. */
static bool has_column(const measure_field *field)
{
    return field->kind != FIELD_POINTS;
}

static bool print_names(byte_buffer *text, measure_source source, roccv_error *error)
{
    const measure_layout *layout = source.layout;
    bool ok = true;
    for (const measure_field *field = layout->fields; ok && field->name; field++)
        ok =
            buffer_print(text, error, ",") && measures_print_name(text, source, field->name, error);
    for (const measure_field *field = layout->columns; ok && field && field->name; field++)
        ok = !has_column(field) || (buffer_print(text, error, ",") &&
                                    measures_print_name(text, source, layout->table, error) &&
                                    buffer_print(text, error, ".%s", field->name));
    return ok;
}

bool measures_print_csv_header(byte_buffer *text, const measures_format *format, roccv_error *error)
{
    bool ok =
        buffer_print(text, error, "input,copy%s%s", format->pipeline->views.count ? ",view" : "",
                     format->per_object ? ",object" : "");
    FOR_EACH (stage, &format->pipeline->stages)
        ok = ok && (!stage->def->measures ||
                    print_names(text, source_of(format->pipeline, stage), error));
    return ok && buffer_print(text, error, ",error\n");
}

/* Of one object; or of all, or none, if `group` is NULL. */
typedef struct {
    const measure_set *set;
    bool lists_all;
    const measure_group *group;
    size_t row;
} line_subject;

static bool print_cell(byte_buffer *text, const measure_set *set, const measure_field *field,
                       measure_cell cell, roccv_error *error)
{
    char digits[17];
    if (field->kind != FIELD_HASH)
        return measures_print_cell(text, set, field->kind, cell, error);
    snprintf(digits, sizeof digits, "%016" PRIx64, cell.hash);
    return csv_print_text(text, digits, error);
}

static bool print_list(byte_buffer *text, const measure_set *set, const measure_group *group,
                       size_t column, roccv_error *error)
{
    bool ok = buffer_print(text, error, "\"[");
    for (size_t row = 0; ok && row < group->rows; row++)
        ok = buffer_append(text, ",", row > 0, error) &&
             measures_print_cell(text, set, FIELD_NUMBER, measures_row(set, group, row)[column],
                                 error);
    return ok && buffer_print(text, error, "]\"");
}

/* A table that goes on from another has a row for each of its rows, and shares their lines. */
static const measure_group *leader_of(const measure_set *set, const measure_group *group)
{
    return group->leader.layout ? measures_find(set, group->leader) : group;
}

static bool print_group(byte_buffer *text, line_subject line, measure_source source,
                        roccv_error *error)
{
    const measure_set *set = line.set;
    const measure_group *group = measures_find(set, source);
    const measure_field *fields = source.layout->fields, *columns = source.layout->columns;
    bool ok = true;
    for (size_t i = 0; ok && fields[i].name; i++)
        ok = buffer_append(text, ",", 1, error) &&
             (!group ||
              print_cell(text, set, &fields[i], set->cells.items[group->first_cell + i], error));
    for (size_t i = 0; ok && i < field_count(columns); i++) {
        ok = buffer_append(text, ",", has_column(&columns[i]), error);
        if (ok && group && has_column(&columns[i]) && line.lists_all)
            ok = print_list(text, set, group, i, error);
        else if (ok && group && has_column(&columns[i]) && leader_of(set, group) == line.group &&
                 line.row < group->rows)
            ok = print_cell(text, set, &columns[i], measures_row(set, group, line.row)[i], error);
    }
    return ok;
}

static bool print_line(byte_buffer *text, const measures_format *format,
                       const sample_result *result, line_subject line, roccv_error *error)
{
    const char *view = roccv_pipeline_view(format->pipeline, result->view);
    bool ok = csv_print_text(text, result->sample->input.name, error) &&
              buffer_print(text, error, ",%d", result->copy) &&
              (!view || (buffer_print(text, error, ",") && csv_print_text(text, view, error))) &&
              (line.lists_all || buffer_print(text, error, line.group ? ",%zu" : ",", line.row));
    FOR_EACH (stage, &format->pipeline->stages)
        ok = ok && (!stage->def->measures ||
                    print_group(text, line, source_of(format->pipeline, stage), error));
    return ok && buffer_print(text, error, ",") &&
           (!result->failure || csv_print_text(text, result->failure, error)) &&
           buffer_print(text, error, "\n");
}

bool measures_print_csv(byte_buffer *text, const measures_format *format,
                        const sample_result *result, roccv_error *error)
{
    const measure_set *set = measures_of(result);
    size_t start = text->size;
    FOR_EACH (group, &set->groups)
        for (size_t row = 0; format->per_object && !group->leader.layout && row < group->rows;
             row++)
            if (!print_line(text, format, result, (line_subject){set, false, group, row}, error))
                return false;
    return text->size > start ||
           print_line(text, format, result, (line_subject){set, !format->per_object}, error);
}
