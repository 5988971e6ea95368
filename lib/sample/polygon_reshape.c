/* The same shape in fewer polygons, or with fewer points. */
#include "lib/sample/polygon.h"

/* A seam is right wherever it runs, and only looks better short. So the search for one is bounded.
 */
enum { MOST_SEAM_ENDS = 256 };

typedef struct {
    size_t from, to;
} seam;

static seam short_seam(polygon from, polygon to)
{
    seam best = {0};
    double least = INFINITY;
    for (size_t i = 0; i < from.count; i += from.count / MOST_SEAM_ENDS + 1)
        for (size_t j = 0; j < to.count; j += to.count / MOST_SEAM_ENDS + 1) {
            double length = squared_distance(from.items[i], to.items[j]);
            best = length < least ? (seam){i, j} : best;
            least = fmin(length, least);
        }
    return best;
}

/* The way leads over the seam, once round `ring`, and back. */
static bool splice(point_list *joined, polygon ring, roccv_error *error)
{
    seam way = short_seam((polygon){joined->items, joined->count}, ring);
    size_t rest = joined->count - way.from, total = joined->count + ring.count + 2;
    if (!array_resize(joined, total, error))
        return false;
    plane_point *at = joined->items + way.from;
    memmove(at + ring.count + 2, at, rest * sizeof *at);
    for (size_t i = 0; i <= ring.count; i++)
        at[i + 1] = polygon_point(ring, way.to + i);
    return true;
}

bool polygons_join(polygon_set *set, roccv_error *error)
{
    if (polygons_count(set) < 2)
        return true;
    polygon_set joined = {0};
    polygon first = polygons_at(set, 0);
    bool ok = array_assign(&joined.points, first.items, first.count, error);
    for (size_t i = 1; i < polygons_count(set) && ok; i++)
        ok = splice(&joined.points, polygons_at(set, i), error);
    ok = ok && polygons_close(&joined, error);
    polygons_replace(set, &joined);
    return ok;
}

/* Whether the points between two others all lie near the edge that would join those. */
static bool is_straight(polygon ring, size_t first, size_t last, double tolerance)
{
    plane_point from = ring.items[first], edge = point_minus(polygon_point(ring, last), from);
    double length = point_dot(edge, edge);
    for (size_t i = first + 1; i < last; i++) {
        double share = length ? point_dot(point_minus(ring.items[i], from), edge) / length : 0;
        plane_point nearest = point_along(from, edge, fmin(fmax(share, 0), 1));
        if (squared_distance(ring.items[i], nearest) > tolerance * tolerance)
            return false;
    }
    return true;
}

/* A polygon too small to outlast it stays as it is. */
static bool add_simplified(polygon_set *set, polygon ring, double tolerance, roccv_error *error)
{
    size_t before = polygons_count(set);
    for (size_t first = 0, last = 0; first < ring.count; first = last) {
        if (!polygons_add(set, ring.items[first], error))
            return false;
        while (last < ring.count && is_straight(ring, first, last + 1, tolerance))
            last++;
    }
    return polygons_close(set, error) &&
           (polygons_count(set) > before || polygons_add_whole(set, ring, error));
}

bool polygons_simplify(polygon_set *set, double tolerance, roccv_error *error)
{
    polygon_set simple = {0};
    bool ok = true;
    for (size_t i = 0; i < polygons_count(set) && ok; i++)
        ok = add_simplified(&simple, polygons_at(set, i), tolerance, error);
    polygons_replace(set, &simple);
    return ok;
}
