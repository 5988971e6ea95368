/* The numbers and geometry that stages add to a result. */
#pragma once

#include "lib/base/array.h"
#include "lib/base/hash.h"

typedef enum { FIELD_NUMBER, FIELD_HASH, FIELD_POINTS } field_kind;

typedef struct {
    const char *name, *help;
    field_kind kind;
} measure_field;

/* What a stage gives. Each list ends with a field that has no name. */
typedef struct {
    const measure_field *fields;  /* of the image */
    const char *table;            /* the name of its list of objects, or NULL */
    const measure_field *columns; /* of each of those */
} measure_layout;

#define FIELDS(...) ((const measure_field[]){__VA_ARGS__, {0}})
#define NO_FIELDS ((const measure_field[]){{0}})

static inline size_t field_count(const measure_field *fields)
{
    size_t count = 0;
    while (fields && fields[count].name)
        count++;
    return count;
}

typedef union {
    double number;
    uint64_t hash;
    struct {
        uint32_t first, count;
    } points;
} measure_cell;

typedef struct {
    int32_t x, y;
} pixel_point;

typedef ARRAY(pixel_point) pixel_list;

/* Which stage of a pipeline it is. Names get a suffix from the second of a kind on: mean_2. */
typedef struct {
    const measure_layout *layout;
    int earlier; /* stages of that kind */
} measure_source;

/* Its cells are the image's fields, and then the objects' one by one. */
typedef struct {
    measure_source source;
    size_t first_cell, rows;
    measure_source leader; /* of the objects that its rows are about, if those are not its own */
} measure_group;

/* Zeroed, it is empty. */
typedef struct {
    ARRAY(measure_group) groups;
    ARRAY(measure_cell) cells;
    pixel_list points;
} measure_set;

/* Adds a group, in place of any from that source, and returns its cells to fill in; or NULL. They
 * are good until the next is added. */
measure_cell *measures_add(measure_set *set, measure_source source, size_t rows,
                           roccv_error *error);

/* NULL if there is none. */
measure_group *measures_find(const measure_set *set, measure_source source);

static inline const measure_cell *measures_row(const measure_set *set, const measure_group *group,
                                               size_t row)
{
    const measure_layout *layout = group->source.layout;
    return set->cells.items + group->first_cell + field_count(layout->fields) +
           row * field_count(layout->columns);
}

content_hash measures_hash(const measure_set *set);
void measures_clear(measure_set *set);
void measures_free(measure_set *set);

/* Append a name with its suffix; a cell as JSON; and the members of a JSON object, with commas
 * between them. */
bool measures_print_name(byte_buffer *text, measure_source source, const char *name,
                         roccv_error *error);
bool measures_print_cell(byte_buffer *text, const measure_set *set, field_kind kind,
                         measure_cell cell, roccv_error *error);
bool measures_print_members(byte_buffer *text, const measure_set *set, roccv_error *error);

/* Adds an object to a list in JSON, or begins one. The list is whole after each. */
bool measures_extend_list(byte_buffer *list, const measure_set *set, roccv_error *error);
