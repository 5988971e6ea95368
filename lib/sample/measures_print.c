/* Measures as JSON. */
#include <float.h>
#include <inttypes.h>
#include <stdio.h>

#include "lib/sample/measures.h"

static bool add(byte_buffer *text, const char *words, roccv_error *error)
{
    return buffer_append(text, words, strlen(words), error);
}

/* An image may have a million points, and printf() would take longer than tracing them. */
static bool print_whole(byte_buffer *text, int64_t number, roccv_error *error)
{
    char letters[24], *end = letters + sizeof letters, *start = end;
    for (int64_t rest = llabs(number); start == end || rest > 0; rest /= 10)
        *--start = (char)('0' + rest % 10);
    if (number < 0)
        *--start = '-';
    return buffer_append(text, start, (size_t)(end - start), error);
}

/* In as few digits as read back the same, give or take one. */
static bool print_number(byte_buffer *text, double number, roccv_error *error)
{
    if (number == (double)(int64_t)number)
        return print_whole(text, (int64_t)number, error);
    char digits[32];
    snprintf(digits, sizeof digits, "%.*g", DBL_DIG, number);
    if (strtod(digits, NULL) != number)
        snprintf(digits, sizeof digits, "%.*g", DBL_DECIMAL_DIG, number);
    return add(text, digits, error);
}

static bool print_points(byte_buffer *text, const pixel_point *points, size_t count,
                         roccv_error *error)
{
    bool ok = add(text, "[", error);
    for (size_t i = 0; ok && i < count; i++)
        ok = add(text, i ? ",[" : "[", error) && print_whole(text, points[i].x, error) &&
             add(text, ",", error) && print_whole(text, points[i].y, error) &&
             add(text, "]", error);
    return ok && add(text, "]", error);
}

bool measures_print_cell(byte_buffer *text, const measure_set *set, field_kind kind,
                         measure_cell cell, roccv_error *error)
{
    switch (kind) {
    case FIELD_HASH: return buffer_print(text, error, "\"%016" PRIx64 "\"", cell.hash);
    case FIELD_POINTS:
        return print_points(text, set->points.items + cell.points.first, cell.points.count, error);
    default: return print_number(text, cell.number, error);
    }
}

bool measures_print_name(byte_buffer *text, measure_source source, const char *name,
                         roccv_error *error)
{
    return add(text, name, error) &&
           (!source.earlier ||
            (add(text, "_", error) && print_whole(text, source.earlier + 1, error)));
}

static bool print_key(byte_buffer *text, bool is_first, measure_source source, const char *name,
                      roccv_error *error)
{
    return add(text, is_first ? "\"" : ",\"", error) &&
           measures_print_name(text, source, name, error) && add(text, "\":", error);
}

static bool print_fields(byte_buffer *text, const measure_set *set, measure_source source,
                         const measure_field *fields, const measure_cell *cells, roccv_error *error)
{
    for (size_t i = 0; fields[i].name; i++)
        if (!print_key(text, i == 0, source, fields[i].name, error) ||
            !measures_print_cell(text, set, fields[i].kind, cells[i], error))
            return false;
    return true;
}

static bool print_table(byte_buffer *text, const measure_set *set, const measure_group *group,
                        roccv_error *error)
{
    const measure_layout *layout = group->source.layout;
    bool ok = print_key(text, !layout->fields->name, group->source, layout->table, error) &&
              add(text, "[", error);
    for (size_t row = 0; ok && row < group->rows; row++)
        ok = add(text, row ? ",{" : "{", error) &&
             print_fields(text, set, (measure_source){0}, layout->columns,
                          measures_row(set, group, row), error) &&
             add(text, "}", error);
    return ok && add(text, "]", error);
}

bool measures_print_members(byte_buffer *text, const measure_set *set, roccv_error *error)
{
    FOR_EACH (group, &set->groups) {
        const measure_layout *layout = group->source.layout;
        if ((group > set->groups.items && !add(text, ",", error)) ||
            !print_fields(text, set, group->source, layout->fields,
                          set->cells.items + group->first_cell, error) ||
            (layout->table && !print_table(text, set, group, error)))
            return false;
    }
    return true;
}

bool measures_extend_list(byte_buffer *list, const measure_set *set, roccv_error *error)
{
    bool is_first = list->size == 0;
    list->size -= !is_first;
    return add(list, is_first ? "[{" : ",{", error) && measures_print_members(list, set, error) &&
           buffer_print(list, error, "}]");
}
