/* Walking along a border: through its pixels, or along their edges. */
#include "lib/analysis/borders.h"

enum { NO_HEADING = 0, MOST_LEGS = 3 };

typedef struct {
    pixel_point at, *end; /* of the points so far */
    int heading;          /* of the last leg */
    int64_t straight_steps, slanting_steps, twice_area;
} pixel_walk;

/* With no branch, since a ragged border turns at random. A leg may have no steps. */
INLINE void go(pixel_walk *walk, int right, int down, int steps, bool takes_all)
{
    int heading = 3 * down + right;
    pixel_point at = walk->at;
    *walk->end = at;
    walk->end += !takes_all & (steps > 0) & (heading != walk->heading);
    for (int i = 0; takes_all && i < steps; i++)
        *walk->end++ = (pixel_point){at.x + i * right, at.y + i * down};
    walk->heading = steps > 0 ? heading : walk->heading;
    walk->at = (pixel_point){at.x + steps * right, at.y + steps * down};
    walk->slanting_steps += steps * (right * down & 1);
    walk->straight_steps += steps * (~(right * down) & 1);
    walk->twice_area += (int64_t)steps * (at.x * down - at.y * right);
}

/* From the pixel of one edge to that of the next. It is written for going down a left end, and
 * going up a right one is the same, turned round. */
INLINE void cross(pixel_walk *walk, bool from_right, bool to_right, int to_x, bool takes_all)
{
    int sign = from_right ? -1 : 1, onwards = sign * (to_x - to_right - walk->at.x);
    bool goes_on = from_right == to_right, is_concave = onwards < 0;
    /* Onto the next row, if the border bends back; along; and to the next edge's row. */
    go(walk, -sign, sign, is_concave, takes_all);
    bool leaves_row = goes_on != is_concave;
    go(walk, is_concave ? -sign : sign, 0, imax(abs(onwards) - is_concave - leaves_row, 0),
       takes_all);
    go(walk, sign * ((onwards > 0) - is_concave), is_concave ? -sign : sign, leaves_row, takes_all);
}

INLINE bool walk_pixels(const border_map *map, const traced_border *border, bool takes_all,
                        pixel_list *pixels, pixel_walk *walk, roccv_error *error)
{
    const uint16_t *xs = map->xs.items;
    uint32_t edge = border->first_edge;
    *walk = (pixel_walk){{xs[edge] - (int)(edge % 2), border->y}, .heading = NO_HEADING};
    do {
        uint32_t next = map->next.items[edge];
        if (!array_reserve(
                pixels, pixels->count + MOST_LEGS + 1 + (takes_all ? abs(xs[next] - xs[edge]) : 0),
                error))
            return false;
        walk->end = pixels->items + pixels->count;
        cross(walk, edge % 2, next % 2, xs[next], takes_all);
        pixels->count = (size_t)(walk->end - pixels->items);
        edge = next;
    } while (edge != border->first_edge);
    return true;
}

static int heading_between(pixel_point from, pixel_point to)
{
    return 3 * ((to.y > from.y) - (to.y < from.y)) + (to.x > from.x) - (to.x < from.x);
}

bool border_pixels(const border_map *map, const traced_border *border, bool takes_all,
                   pixel_list *pixels, border_size *size, roccv_error *error)
{
    size_t first = pixels->count;
    pixel_walk walk;
    if (!(takes_all ? walk_pixels(map, border, true, pixels, &walk, error)
                    : walk_pixels(map, border, false, pixels, &walk, error)))
        return false;
    *size = (border_size){(double)llabs(walk.twice_area) / 2,
                          (double)walk.straight_steps + (double)walk.slanting_steps * M_SQRT2};
    pixel_point *points = pixels->items + first;
    if (pixels->count == first)
        return array_append(pixels, error, walk.at);
    if (!takes_all && heading_between(points[0], points[1]) == walk.heading)
        memmove(points, points + 1, (--pixels->count - first) * sizeof *points);
    return true;
}

static bool begins_hole(const border_map *map, uint32_t edge)
{
    return map->borders.items[map->owners.items[edge]].first_edge == edge;
}

typedef struct {
    const border_map *map;
    pixel_point corner;
    polygon_set *outline;
    roccv_error *error;
} edge_walk;

/* Along the line above row `y`. */
static bool go_across(const edge_walk *walk, uint32_t from, uint32_t to, int y)
{
    const uint16_t *xs = walk->map->xs.items;
    pixel_point corner = walk->corner;
    return xs[from] == xs[to] ||
           (polygons_add(walk->outline, (plane_point){corner.x + xs[from], corner.y + y},
                         walk->error) &&
            polygons_add(walk->outline, (plane_point){corner.x + xs[to], corner.y + y},
                         walk->error));
}

/* A hole's seam lies along the top of the run that ends where the hole begins. The walk changes
 * sides there: before it would go down the run's left end, and again once it has come up the right
 * one. */
bool border_outline(const border_map *map, const traced_border *border, pixel_point corner,
                    polygon_set *outline, roccv_error *error)
{
    edge_walk walk = {map, corner, outline, error};
    uint32_t edge = border->first_edge;
    int y = border->y;
    do {
        if (begins_hole(map, edge | 1)) {
            if (!go_across(&walk, edge, edge ^ 1, y))
                return false;
            edge ^= 1;
        }
        uint32_t next = map->next.items[edge];
        int line = y + !(edge % 2);
        if (!go_across(&walk, edge, next, line))
            return false;
        y = line - (int)(next % 2);
        edge = next;
    } while (edge != border->first_edge);
    return polygons_close(outline, error);
}
