/* The borders of an image's foreground, whose pixels are connected through their corners too.
 *
 * Each end of a run is an edge. Edges are linked from row to row, so that a border is a ring of
 * them, with the foreground on its left: down the left ends of runs, and up the right ones. */
#pragma once

#include "lib/sample/measures.h"
#include "lib/sample/polygon.h"

enum { NO_BORDER = -1 };

typedef struct {
    uint32_t first_edge; /* in raster order */
    int y;               /* of that */
    int32_t parent;      /* the border around it */
} traced_border;

/* Zeroed, it is empty. It keeps its memory from image to image. */
typedef struct {
    ARRAY(uint16_t) xs; /* by edge. Left ends have even numbers */
    ARRAY(uint32_t) next, row_ends;
    ARRAY(int32_t) owners;
    ARRAY(traced_border) borders; /* in the order of their first edges */
    byte_buffer levels;
} border_map;

typedef struct {
    int low, high;   /* the levels of the foreground, both included */
    bool only_outer; /* leave out holes, and all that lies in them */
} border_search;

/* Of one channel of u8 or u16. */
bool borders_find(border_map *map, const image_view *image, border_search search,
                  roccv_error *error);
void borders_free(border_map *map);

static inline bool border_is_hole(const traced_border *border)
{
    return border->first_edge % 2;
}

typedef struct {
    double area, perimeter;
} border_size;

/* Appends the pixels along it, as OpenCV's findContours has them: all, or those where it turns. */
bool border_pixels(const border_map *map, const traced_border *border, bool takes_all,
                   pixel_list *pixels, border_size *size, roccv_error *error);

/* Adds one polygon along the edges of pixels, moved by `corner`, for a border that is no hole. It
 * takes in each of its holes over a seam of no width. */
bool border_outline(const border_map *map, const traced_border *border, pixel_point corner,
                    polygon_set *outline, roccv_error *error);
