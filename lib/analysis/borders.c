#include "lib/analysis/borders.h"

#include "kernels/edges.h"
#include "lib/base/error.h"

static bool is_right(uint32_t edge)
{
    return edge % 2;
}

/* Where two runs meet at a corner, the left end comes first, which joins them. */
static uint32_t order_of(const uint16_t *xs, uint32_t edge, uint32_t end)
{
    return edge < end ? 2u * xs[edge] + is_right(edge) : UINT32_MAX;
}

/* Along the line between two rows, each edge is joined to the next from either row. The lower row
 * begins at `middle`. */
static void link_rows(border_map *map, uint32_t above, uint32_t middle, uint32_t end)
{
    const uint16_t *xs = map->xs.items;
    for (uint32_t below = middle; above < middle || below < end;) {
        uint32_t pair[2];
        for (int i = 0; i < 2; i++) {
            bool is_lower = order_of(xs, below, end) < order_of(xs, above, middle);
            pair[i] = is_lower ? below : above;
            below += is_lower;
            above += !is_lower;
        }
        bool first_arrives = (pair[0] >= middle) == is_right(pair[0]);
        map->next.items[first_arrives ? pair[0] : pair[1]] = first_arrives ? pair[1] : pair[0];
    }
}

static int row_edges(border_map *map, const image_view *image, int y, border_search search,
                     uint16_t *edges)
{
    int width = image->shape.width;
    if (image->shape.type == TYPE_U8)
        return find_edges(view_row(image, y), width, (uint8_t)search.low,
                          (uint8_t)imin(search.high, UINT8_MAX), edges);
    const uint16_t *levels = (const uint16_t *)view_row(image, y);
    uint8_t *restrict marks = map->levels.data;
    for (int x = 0; x < width; x++)
        marks[x] = (levels[x] >= search.low) & (levels[x] <= search.high);
    return find_edges(marks, width, 1, 1, edges);
}

static bool link_edges(border_map *map, const image_view *image, border_search search,
                       roccv_error *error)
{
    int width = image->shape.width, height = image->shape.height;
    if (!array_resize(&map->row_ends, (size_t)height, error) ||
        !buffer_allocate(&map->levels, (size_t)width, error))
        return false;
    uint32_t above = 0, middle = 0;
    for (int y = 0; y < height; y++) {
        map->xs.count = map->next.count = middle;
        size_t most = (size_t)middle + width + 1;
        if (!array_reserve(&map->xs, most, error) || !array_reserve(&map->next, most, error))
            return false;
        uint32_t end = middle + (uint32_t)row_edges(map, image, y, search, map->xs.items + middle);
        link_rows(map, above, middle, end);
        above = middle;
        middle = map->row_ends.items[y] = end;
    }
    link_rows(map, above, middle, middle);
    return array_resize(&map->owners, middle, error);
}

/* Suzuki and Abe's rule: the border just to the left is a sibling if it is of the same kind. */
static int32_t parent_of(const border_map *map, uint32_t edge, uint32_t row_start)
{
    if (edge == row_start)
        return NO_BORDER;
    int32_t left = map->owners.items[edge - 1];
    const traced_border *neighbour = &map->borders.items[left];
    return border_is_hole(neighbour) == is_right(edge) ? neighbour->parent : left;
}

bool borders_find(border_map *map, const image_view *image, border_search search,
                  roccv_error *error)
{
    map->borders.count = 0;
    if (!link_edges(map, image, search, error))
        return false;
    int32_t *owners = memset(map->owners.items, NO_BORDER, map->owners.count * sizeof *owners);
    uint32_t edge = 0;
    for (int y = 0; y < image->shape.height; y++) {
        bool is_inside = false;
        for (uint32_t start = edge; edge < map->row_ends.items[y]; edge++) {
            if (owners[edge] == NO_BORDER && search.only_outer && is_inside)
                continue;
            is_inside = !is_right(edge);
            if (owners[edge] != NO_BORDER)
                continue;
            for (uint32_t at = edge; owners[at] == NO_BORDER; at = map->next.items[at])
                owners[at] = (int32_t)map->borders.count;
            traced_border found = {edge, y,
                                   search.only_outer ? NO_BORDER : parent_of(map, edge, start)};
            if (!array_append(&map->borders, error, found))
                return false;
        }
    }
    return true;
}

void borders_free(border_map *map)
{
    array_free(&map->xs);
    array_free(&map->next);
    array_free(&map->row_ends);
    array_free(&map->owners);
    array_free(&map->borders);
    buffer_free(&map->levels);
}
