/* Clipping polygons to an image, an edge at a time.
 *
 * Sutherland and Hodgman's method would leave the pieces of a concave polygon joined by seams along
 * the edge, which show once the image is padded, and widen its box. So the stretches that lie
 * inside are linked anew, in their order along the edge. */
#include "lib/sample/polygon.h"

typedef struct {
    bool is_level; /* the top or the bottom */
    double place, inwards;
} image_edge;

typedef struct {
    plane_point point;
    double along;   /* the image's edge */
    size_t after;   /* the polygon's point before it */
    size_t stretch; /* that it begins or ends */
} crossing;

typedef struct {
    crossing entry, exit;
    size_t next;
    bool is_used;
} inner_stretch;

typedef struct {
    image_edge edge;
    ARRAY(inner_stretch) stretches;
    ARRAY(crossing) entries, exits;
    polygon_set pieces;
    roccv_error *error;
} clipper;

static double depth_of(image_edge edge, plane_point point)
{
    return ((edge.is_level ? point.y : point.x) - edge.place) * edge.inwards;
}

static crossing cross(image_edge edge, plane_point outer, plane_point inner, size_t after)
{
    double share = depth_of(edge, outer) / (depth_of(edge, outer) - depth_of(edge, inner));
    plane_point point = point_along(outer, point_minus(inner, outer), share);
    *(edge.is_level ? &point.y : &point.x) = edge.place;
    return (crossing){point, edge.is_level ? point.x : point.y, after};
}

/* The point `outside` is so. */
static bool find_stretches(clipper *clip, polygon ring, size_t outside)
{
    crossing entry = {0};
    clip->stretches.count = clip->entries.count = clip->exits.count = 0;
    for (size_t i = outside; i < outside + ring.count; i++) {
        plane_point from = polygon_point(ring, i), to = polygon_point(ring, i + 1);
        bool was_inside = depth_of(clip->edge, from) > 0, is_inside = depth_of(clip->edge, to) > 0;
        if (is_inside && !was_inside)
            entry = cross(clip->edge, from, to, i);
        if (is_inside || !was_inside)
            continue;
        crossing exit = cross(clip->edge, to, from, i);
        entry.stretch = exit.stretch = clip->stretches.count;
        if (!array_append(&clip->entries, clip->error, entry) ||
            !array_append(&clip->exits, clip->error, exit) ||
            !array_append(&clip->stretches, clip->error, (inner_stretch){entry, exit}))
            return false;
    }
    return true;
}

static int compare_crossings(const void *left, const void *right)
{
    const crossing *a = left, *b = right;
    return a->along != b->along ? (a->along > b->along) - (a->along < b->along)
                                : (a->stretch > b->stretch) - (a->stretch < b->stretch);
}

/* Along the edge, each exit and entry in turn bound a length of it that the polygon covers. */
static void link_stretches(clipper *clip)
{
    array_sort(&clip->entries, compare_crossings);
    array_sort(&clip->exits, compare_crossings);
    for (size_t i = 0; i < clip->stretches.count; i++)
        clip->stretches.items[clip->exits.items[i].stretch].next = clip->entries.items[i].stretch;
}

static bool add_piece(clipper *clip, polygon ring, inner_stretch *stretch)
{
    bool added = true;
    for (; added && !stretch->is_used; stretch = &clip->stretches.items[stretch->next]) {
        stretch->is_used = true;
        added = polygons_add(&clip->pieces, stretch->entry.point, clip->error);
        for (size_t i = stretch->entry.after + 1; added && i <= stretch->exit.after; i++)
            added = polygons_add(&clip->pieces, polygon_point(ring, i), clip->error);
        added = added && polygons_add(&clip->pieces, stretch->exit.point, clip->error);
    }
    return added && polygons_close(&clip->pieces, clip->error);
}

static bool clip_polygon(clipper *clip, polygon ring)
{
    size_t outside = 0;
    while (outside < ring.count && depth_of(clip->edge, ring.items[outside]) >= 0)
        outside++;
    if (outside == ring.count)
        return polygons_add_whole(&clip->pieces, ring, clip->error);
    if (!find_stretches(clip, ring, outside))
        return false;
    link_stretches(clip);
    FOR_EACH (stretch, &clip->stretches)
        if (!add_piece(clip, ring, stretch))
            return false;
    return true;
}

bool polygons_clip(polygon_set *set, int width, int height, roccv_error *error)
{
    plane_bounds bounds = polygons_bounds(set);
    if (bounds.left >= 0 && bounds.top >= 0 && bounds.right <= width && bounds.bottom <= height)
        return true;
    image_edge edges[] = {{false, 0, 1}, {true, 0, 1}, {false, width, -1}, {true, height, -1}};
    clipper clip = {.error = error};
    bool clipped = true;
    for (size_t side = 0; side < COUNT_OF(edges) && clipped; side++) {
        clip.edge = edges[side];
        for (size_t i = 0; i < polygons_count(set) && clipped; i++)
            clipped = clip_polygon(&clip, polygons_at(set, i));
        polygons_replace(set, &clip.pieces);
    }
    array_free(&clip.stretches);
    array_free(&clip.entries);
    array_free(&clip.exits);
    return clipped;
}
