#include "lib/plan/follow_points.h"

#include "lib/base/matrix.h"

/* Rounding may take a point that lies on the image's edge this far over it. */
#define EDGE_ROUNDING 1e-6

/* In pixels. Over a half, so that a point between two pixels is not passed back and forth. */
#define LAST_STEP 0.75

enum { MOST_HOPS = 12, VOTING_ROWS = 5 };

forward_move move_forward(const plan_move *move)
{
    forward_move forward = {move, true};
    if (move->kind == MOVE_WARP)
        forward.has_formula =
            (move->warp.kind == WARP_AFFINE || move->warp.kind == WARP_PERSPECTIVE) &&
            matrix_invert(forward.matrix, move->warp.matrix);
    return forward;
}

/* A matrix leads between the centres of pixels. */
static double times_row(const double row[3], plane_point point)
{
    return row[0] * (point.x - 0.5) + row[1] * (point.y - 0.5) + row[2];
}

bool move_keeps_edges(const forward_move *forward, plane_bounds bounds)
{
    if (forward->move->kind != MOVE_WARP || !forward->has_formula)
        return forward->has_formula;
    int ahead = 0, behind = 0;
    for (int corner = 0; corner < 4; corner++) {
        double depth = times_row(forward->matrix + 6, bounds_corner(bounds, corner));
        ahead += depth > 0;
        behind += depth < 0;
    }
    return ahead == 4 || behind == 4;
}

static double resampled(const resample_axis *axis, double edge)
{
    return (edge - axis->start) / axis->scale;
}

plane_point move_point(const forward_move *forward, plane_point p)
{
    const plan_move *move = forward->move;
    image_rect to = move->to;
    switch (move->kind) {
    case MOVE_CROP:
    case MOVE_PAD: return (plane_point){p.x - to.x, p.y - to.y};
    case MOVE_FLIP:
        return (plane_point){move->horizontal ? to.width - p.x : p.x,
                             move->vertical ? to.height - p.y : p.y};
    case MOVE_TRANSPOSE: return (plane_point){p.y, p.x};
    case MOVE_RESAMPLE:
        return (plane_point){resampled(&move->resample.horizontal, p.x),
                             resampled(&move->resample.vertical, p.y)};
    case MOVE_WARP: break;
    }
    double depth = times_row(forward->matrix + 6, p);
    return (plane_point){times_row(forward->matrix, p) / depth + 0.5,
                         times_row(forward->matrix + 3, p) / depth + 0.5};
}

plane_bounds move_bounds(const forward_move *forward, plane_bounds bounds)
{
    plane_bounds moved = NO_BOUNDS;
    int step = forward->move->kind == MOVE_WARP ? 1 : 2; /* else opposite corners tell all */
    for (int corner = 0; corner < 4; corner += step)
        moved = bounds_with(moved, move_point(forward, bounds_corner(bounds, corner)));
    return moved;
}

/* How far a map's source moves for each pixel along one axis of the result. */
static plane_point slope_of(const plan_move *move, int x, int y, bool is_down)
{
    int at = is_down ? y : x, size = is_down ? move->to.height : move->to.width;
    int low = imax(at - 1, 0), high = imin(at + 1, size - 1);
    plane_point span = is_down ? point_minus(move_source(move, x, high), move_source(move, x, low))
                               : point_minus(move_source(move, high, y), move_source(move, low, y));
    return point_along((plane_point){0}, span, 1.0 / imax(high - low, 1));
}

static int pixel_of(double place, int size)
{
    return (int)fmin(fmax(place, 0), size - 1);
}

/* A rough map has folds, which mirror a few pixels, so places all over the bounds have a vote. */
static bool map_mirrors(const plan_move *move, plane_bounds b)
{
    int votes = 0;
    for (int row = 0; row < VOTING_ROWS; row++)
        for (int column = 0; column < VOTING_ROWS; column++) {
            int x = pixel_of(b.left + (b.right - b.left) * (column + 0.5) / VOTING_ROWS,
                             move->to.width);
            int y =
                pixel_of(b.top + (b.bottom - b.top) * (row + 0.5) / VOTING_ROWS, move->to.height);
            double turn = point_cross(slope_of(move, x, y, false), slope_of(move, x, y, true));
            votes += (turn < 0) - (turn > 0);
        }
    return votes > 0;
}

bool move_mirrors(const forward_move *forward, plane_bounds was, plane_bounds is)
{
    const plan_move *move = forward->move;
    const double *m = forward->matrix;
    if (move->kind != MOVE_WARP)
        return move->kind == MOVE_TRANSPOSE ||
               (move->kind == MOVE_FLIP && move->horizontal != move->vertical);
    if (!move_keeps_edges(forward, was))
        return map_mirrors(move, is);
    double determinant = m[0] * (m[4] * m[8] - m[5] * m[7]) - m[1] * (m[3] * m[8] - m[5] * m[6]) +
                         m[2] * (m[3] * m[7] - m[4] * m[6]);
    return determinant * times_row(m + 6, bounds_corner(was, 0)) < 0;
}

/* Newton's method, from pixel to pixel. The point that it finds may be just beyond the edge. */
static bool home_in(const plan_move *move, plane_point source, plane_point *point)
{
    for (int hop = 0; hop < MOST_HOPS; hop++) {
        int x = pixel_of(point->x, move->to.width), y = pixel_of(point->y, move->to.height);
        plane_point across = slope_of(move, x, y, false), down = slope_of(move, x, y, true);
        plane_point miss = point_minus(source, move_source(move, x, y));
        double determinant = point_cross(across, down);
        if (determinant == 0)
            return false;
        plane_point step = {point_cross(miss, down) / determinant,
                            point_cross(across, miss) / determinant};
        *point = point_along((plane_point){x + 0.5, y + 0.5}, step, 1);
        if (fabs(step.x) <= LAST_STEP && fabs(step.y) <= LAST_STEP)
            return true;
    }
    return false;
}

/* Returns the square of the distance from `source` at which the pixel is read. */
static double find_nearest_reader(const plan_move *move, plane_point source, plane_point *center)
{
    double least = INFINITY;
    for (int y = 0; y < move->to.height; y++)
        for (int x = 0; x < move->to.width; x++) {
            double distance = squared_distance(move_source(move, x, y), source);
            if (distance < least) {
                least = distance;
                *center = (plane_point){x + 0.5, y + 0.5};
            }
        }
    return least;
}

/* Most maps are smooth and take a point not far, so the whole of one is seldom read. At a fold or a
 * step no slope leads to the point, and a pixel that is read beside it has to do. */
static bool invert_map(const plan_move *move, plane_point *point)
{
    plane_point source = *point, nearest = {0};
    if (home_in(move, source, point))
        return true;
    double distance = find_nearest_reader(move, source, &nearest);
    *point = nearest;
    if (home_in(move, source, point))
        return true;
    *point = nearest;
    return distance <= 1;
}

static bool settle_within(double *place, int size)
{
    bool is_within = *place >= -EDGE_ROUNDING && *place <= size + EDGE_ROUNDING;
    *place = *place > 0 ? fmin(*place, size) : 0;
    return is_within;
}

bool move_onto_result(const forward_move *forward, plane_point *point)
{
    const plan_move *move = forward->move;
    if (forward->has_formula)
        *point = move_point(forward, *point);
    return (forward->has_formula || invert_map(move, point)) &&
           settle_within(&point->x, move->to.width) && settle_within(&point->y, move->to.height);
}

static plane_bounds with_pixel(plane_bounds bounds, plane_point center)
{
    return bounds_with(bounds_with(bounds, (plane_point){center.x - 0.5, center.y - 0.5}),
                       (plane_point){center.x + 0.5, center.y + 0.5});
}

warp_reach move_search(const plan_move *move, plane_bounds b)
{
    warp_reach reach = {NO_BOUNDS, NO_BOUNDS};
    for (int y = 0; y < move->to.height; y++) {
        plane_point ends[2] = {{-1}}, reads[2] = {{0}}; /* of the row's pixels that do */
        for (int x = 0; x < move->to.width; x++) {
            plane_point read = move_source(move, x, y);
            if (read.x < b.left || read.x >= b.right || read.y < b.top || read.y >= b.bottom)
                continue;
            for (int end = ends[0].x >= 0; end < 2; end++) {
                ends[end] = (plane_point){x + 0.5, y + 0.5};
                reads[end] = read;
            }
        }
        for (int end = 0; end < 2 && ends[0].x >= 0; end++)
            reach = (warp_reach){with_pixel(reach.pixels, ends[end]),
                                 with_pixel(reach.sources, reads[end])};
    }
    return reach;
}

image_rect move_window(const forward_move *forward, plane_bounds b)
{
    /* The margins cover the rounding of a place to the nearest pixel. */
    b = (plane_bounds){b.left - 1, b.top - 1, b.right + 1, b.bottom + 1};
    plane_bounds whole = move_result_bounds(forward->move);
    b = move_keeps_edges(forward, b) ? move_bounds(forward, b) : whole;
    b = bounds_within((plane_bounds){b.left - 1, b.top - 1, b.right + 2, b.bottom + 2}, whole);
    return bounds_area(b) > 0 ? (image_rect){(int)b.left, (int)b.top, (int)b.right - (int)b.left,
                                             (int)b.bottom - (int)b.top}
                              : (image_rect){0};
}
