/* How many of a result's pixels go to the inch. */
#include "lib/plan/plan.h"

/* `side` is that of a pixel of the result, as a vector on some earlier image. */
static void map_back(double side[2], double xx, double xy, double yx, double yy)
{
    double x = side[0], y = side[1];
    side[0] = xx * x + xy * y;
    side[1] = yx * x + yy * y;
}

/* A projection or a map has no one scale, and is taken to keep it. */
static void map_back_through(double side[2], const image_step *step)
{
    const double *warp = step->warp.matrix;
    if (step->primitive == PRIMITIVE_TRANSPOSE)
        map_back(side, 0, 1, 1, 0);
    else if (step->primitive == PRIMITIVE_RESAMPLE)
        map_back(side, step->resample.horizontal.scale, 0, 0, step->resample.vertical.scale);
    else if (step->primitive == PRIMITIVE_WARP && step->warp.kind == WARP_AFFINE)
        map_back(side, warp[0], warp[1], warp[3], warp[4]);
}

static double dots_per_inch(const image_plan *plan, const image_metadata *input, double x, double y)
{
    double side[] = {x, y};
    for (int at = plan->current.node; at > 0; at = plan_node_at(plan, at)->sources[0].node)
        map_back_through(side, &plan_node_at(plan, at)->step);
    x = side[0] / input->dpi_x;
    y = side[1] / input->dpi_y;
    return 1 / (sqrt(x * x + y * y) * plan->decode_divisor);
}

void plan_move_resolution(const image_plan *plan, image_metadata *metadata)
{
    if (metadata->dpi_x == 0)
        return;
    double x = dots_per_inch(plan, metadata, 1, 0), y = dots_per_inch(plan, metadata, 0, 1);
    /* Sides are whole numbers, which is no reason for pixels to stop being square. */
    bool stays_square = metadata->dpi_x == metadata->dpi_y &&
                        fabs(x / y - 1) < 1.0 / imin(plan->result.width, plan->result.height);
    metadata->dpi_x = x;
    metadata->dpi_y = stays_square ? x : y;
}
