#include "lib/sample/measures.h"

#include <xxhash.h>

measure_group *measures_find(const measure_set *set, measure_source source)
{
    FOR_EACH (group, &set->groups)
        if (group->source.layout == source.layout && group->source.earlier == source.earlier)
            return group;
    return NULL;
}

measure_cell *measures_add(measure_set *set, measure_source source, size_t rows, roccv_error *error)
{
    measure_group group = {source, set->cells.count, rows};
    measure_group *former = measures_find(set, source);
    size_t end = group.first_cell + field_count(source.layout->fields) +
                 rows * field_count(source.layout->columns);
    if (former)
        *former = group;
    return (former || array_append(&set->groups, error, group)) &&
                   array_resize(&set->cells, end, error)
               ? set->cells.items + group.first_cell
               : NULL;
}

content_hash measures_hash(const measure_set *set)
{
    uint64_t parts[] = {XXH3_64bits(set->cells.items, set->cells.count * sizeof(measure_cell)),
                        XXH3_64bits(set->points.items, set->points.count * sizeof(pixel_point))};
    return hash_bytes(parts, sizeof parts);
}

void measures_clear(measure_set *set)
{
    set->groups.count = set->cells.count = set->points.count = 0;
}

void measures_free(measure_set *set)
{
    array_free(&set->groups);
    array_free(&set->cells);
    array_free(&set->points);
}
