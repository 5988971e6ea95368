/* Where a move takes a box. Boxes lie on the edges of pixels: the first pixel is from 0 to 1. */
#include "kernels/warp.h"
#include "lib/base/matrix.h"
#include "lib/plan/follow.h"

/* Any less is what rounding leaves of a box that ends just where a crop begins. */
#define LEAST_SIDE 1e-3

/* Files round a box's corner and its size apart, which may take it this far over the edge. */
#define ROUNDED_OVERHANG 0.11

static void place(roccv_box *box, double left, double top, double right, double bottom)
{
    *box = (roccv_box){left, top, right, bottom, box->score, box->category, box->source};
}

static void make_empty(roccv_box *box)
{
    place(box, INFINITY, INFINITY, -INFINITY, -INFINITY);
}

static void take_in(roccv_box *box, double x, double y)
{
    place(box, fmin(box->left, x), fmin(box->top, y), fmax(box->right, x), fmax(box->bottom, y));
}

static double resampled(const resample_axis *axis, double edge)
{
    return (edge - axis->start) / axis->scale;
}

/* Around the four corners; or false if the box crosses the horizon, so that they do not bound it.
 */
static bool warp_corners(roccv_box *box, const double matrix[9])
{
    roccv_box moved = *box;
    make_empty(&moved);
    int ahead = 0, behind = 0;
    for (int corner = 0; corner < 4; corner++) {
        /* A matrix leads between the centres of pixels. */
        double x = (corner & 1 ? box->right : box->left) - 0.5;
        double y = (corner & 2 ? box->bottom : box->top) - 0.5;
        double depth = matrix[6] * x + matrix[7] * y + matrix[8];
        ahead += depth > 0;
        behind += depth < 0;
        if (depth != 0)
            take_in(&moved, (matrix[0] * x + matrix[1] * y + matrix[2]) / depth + 0.5,
                    (matrix[3] * x + matrix[4] * y + matrix[5]) / depth + 0.5);
    }
    if (ahead < 4 && behind < 4)
        return false;
    *box = moved;
    return true;
}

/* Around the pixels of the result that are read from within the box. */
static void warp_pixels(roccv_box *box, const plan_move *move)
{
    image_step step = {.warp = move->warp};
    if (move->map)
        step.other = move->map->pixels;
    roccv_box source = *box;
    make_empty(box);
    for (int y = 0; y < move->to.height; y++)
        for (int x = 0; x < move->to.width; x++) {
            warp_position read = warp_locate(&step, x, y, WARP_LINEAR);
            double read_x = (double)read.x / PHASES + 0.5, read_y = (double)read.y / PHASES + 0.5;
            if (read_x >= source.left && read_x < source.right && read_y >= source.top &&
                read_y < source.bottom) {
                take_in(box, x, y);
                take_in(box, x + 1, y + 1);
            }
        }
}

static void move_box(roccv_box *box, const plan_move *move)
{
    const resample_axis *across = &move->resample.horizontal, *down = &move->resample.vertical;
    image_rect to = move->to;
    double forward[9];
    switch (move->kind) {
    case MOVE_CROP:
    case MOVE_PAD:
        place(box, box->left - to.x, box->top - to.y, box->right - to.x, box->bottom - to.y);
        break;
    case MOVE_FLIP:
        if (move->horizontal)
            place(box, to.width - box->right, box->top, to.width - box->left, box->bottom);
        if (move->vertical)
            place(box, box->left, to.height - box->bottom, box->right, to.height - box->top);
        break;
    case MOVE_TRANSPOSE: place(box, box->top, box->left, box->bottom, box->right); break;
    case MOVE_RESAMPLE:
        place(box, resampled(across, box->left), resampled(down, box->top),
              resampled(across, box->right), resampled(down, box->bottom));
        break;
    case MOVE_WARP:
        if (move->map || !matrix_invert(forward, move->warp.matrix) || !warp_corners(box, forward))
            warp_pixels(box, move);
        break;
    }
}

size_t boxes_move(roccv_box *boxes, size_t count, const plan_move *move)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        roccv_box box = boxes[i];
        move_box(&box, move);
        place(&box, fmax(box.left, 0), fmax(box.top, 0), fmin(box.right, move->to.width),
              fmin(box.bottom, move->to.height));
        if (box.right - box.left >= LEAST_SIDE && box.bottom - box.top >= LEAST_SIDE)
            boxes[kept++] = box;
    }
    return kept;
}

void boxes_count_strays(const roccv_box *boxes, size_t count, image_shape image,
                        roccv_box_counts *counts)
{
    for (size_t i = 0; i < count; i++) {
        roccv_box box = boxes[i];
        double overhang = fmax(fmax(-box.left, box.right - image.width),
                               fmax(-box.top, box.bottom - image.height));
        if (boxes_move(&box, 1, &(plan_move){MOVE_CROP, image, shape_rect(image)}) == 0)
            counts->dropped++;
        else
            counts->clipped += overhang > ROUNDED_OVERHANG;
    }
}
