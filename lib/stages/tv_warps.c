/* Warps that are drawn as torchvision draws them. Its coordinates are those of the pixels' edges.
 */
#include "lib/base/matrix.h"
#include "lib/stages/sampling.h"

static void then_move(double matrix[9], double x, double y)
{
    matrix_then(matrix, (double[]){1, 0, x, 0, 1, y, 0, 0, 1});
}

/* `count` is 6 or 9. The stages' own coordinates are those of the pixels' centres. */
static void plan_matrix(image_plan *plan, const double between_edges[9], int count,
                        const stage_arg *sampling)
{
    double matrix[9] = {1, 0, 0.5, 0, 1, 0.5, 0, 0, 1};
    matrix_then(matrix, between_edges);
    then_move(matrix, -0.5, -0.5);
    if (!matrix_invert((double[9]){0}, matrix))
        plan_reject(plan, "the matrix that was drawn flattens the image");
    plan_stage(plan, count == 6 ? &stage_affine : &stage_perspective,
               STAGE_ARGS(list_arg(matrix, count), PASS_SAMPLING(MATRIX_FILTER, sampling)));
}

enum { TV_DEGREES, TV_SCALE, TV_SHEAR, TV_SHIFT, TV_TRANSLATE, TV_CENTER, TV_FILTER };

static void lower_tvaffine(image_plan *plan, const stage_arg *args)
{
    double sides[] = {plan_shape(plan).width, plan_shape(plan).height}, from[2], to[2];
    for (int axis = 0; axis < 2; axis++) {
        float most = (float)(arg_item(args[TV_TRANSLATE], axis) * sides[axis]);
        from[axis] = args[TV_CENTER].given ? arg_item(args[TV_CENTER], axis) : sides[axis] / 2;
        to[axis] =
            from[axis] + arg_item(args[TV_SHIFT], axis) + rintf(draw_between(plan, -most, most));
    }
    double turn = args[TV_DEGREES].number / 180, scale = args[TV_SCALE].number;
    double sine = scale * portable_sinpi(turn), cosine = scale * portable_sinpi(turn + 0.5);

    double matrix[9] = {1, 0, -from[0], 0, 1, -from[1], 0, 0, 1};
    matrix_then(matrix, (double[]){1, -tangent(arg_item(args[TV_SHEAR], 0)), 0, 0, 1, 0, 0, 0, 1});
    matrix_then(matrix, (double[]){1, 0, 0, -tangent(arg_item(args[TV_SHEAR], 1)), 1, 0, 0, 0, 1});
    matrix_then(matrix, (double[]){cosine, -sine, to[0], sine, cosine, to[1], 0, 0, 1});
    plan_matrix(plan, matrix, 6, &args[TV_FILTER]);
}

static arg_conflict check_tvaffine(const stage_arg *args)
{
    for (int i = TV_SHEAR; i <= TV_CENTER; i++)
        if (arg_length(args[i]) > 2)
            return (arg_conflict){"this must be X:Y", i};
    return check_sampling(args, TV_FILTER);
}

const stage_def stage_tvaffine = {
    .name = "tvaffine",
    .summary = "torchvision's affine and RandomAffine: shear, scale, turn clockwise and move",
    .reference = "torchvision's affine and RandomAffine",
    .tolerance = "that of its matrix in affine, given the same random parameters",
    .examples = WORDS("tvaffine=-15..15,0.9..1.1,translate=0.1",
                      "tvaffine=30,shear=-20..20:5,shift=2.5:-1,center=0,filter=nearest,value=9"),
    .positional = 2,
    .args = {{"degrees", "the angle", ARG_NUMBER, ANY_DOUBLE},
             {"scale", "the factor", ARG_NUMBER, ABOVE_ZERO, .numbers = NUMBERS_DOUBLE,
              .fallback.number = 1},
             {"shear", "X:Y in degrees", ARG_LIST, NUMBERS_DOUBLE, -89, 89, .is_xy = true},
             {"shift", "X:Y to move by", ARG_LIST, ANY_DOUBLE, .is_xy = true},
             {"translate",
              "X:Y; it also moves by whole pixels, drawn within these shares of the sides",
              ARG_LIST, NUMBERS_DOUBLE, 0, 1},
             {"center", "X:Y from the top left corner; the middle if not given", ARG_LIST,
              ANY_DOUBLE, .presence = OPTIONAL, .is_xy = true},
             SAMPLING_ARGS},
    .mode = DRAWS_STAGES,
    .lower = lower_tvaffine,
    .is_geometric = true,
    .check = check_tvaffine,
};

enum { DISTORTION_SCALE, DISTORTION_FILTER };

/* Takes the unit square to four corners, clockwise from the top left. The last is a weighted sum of
 * the other three, and the weights scale the matrix's columns. */
static void square_to_corners(double matrix[9], const double x[4], const double y[4])
{
    double inverse[9], w[3];
    matrix_invert(inverse, (double[]){x[1], x[3], -x[0], y[1], y[3], -y[0], 1, 1, -1});
    matrix_apply(w, inverse, (double[]){x[2], y[2], 1});
    const double *rows[] = {x, y, (double[]){1, 1, 1, 1}};
    for (size_t i = 0; i < 3; i++) {
        matrix[3 * i + 2] = w[2] * rows[i][0];
        matrix[3 * i] = w[0] * rows[i][1] - matrix[3 * i + 2];
        matrix[3 * i + 1] = w[1] * rows[i][3] - matrix[3 * i + 2];
    }
}

/* The corners are whole numbers, so this is exact. */
static bool has_three_in_line(const double x[4], const double y[4])
{
    for (int i = 0; i < 4; i++) {
        int j = (i + 1) % 4, k = (i + 2) % 4;
        if ((x[j] - x[i]) * (y[k] - y[i]) == (x[k] - x[i]) * (y[j] - y[i]))
            return true;
    }
    return false;
}

static double draw_corner(image_plan *plan, int side, bool is_far, double scale)
{
    int half = side / 2, inset = draw_below(plan, (int)(scale * half) + 1);
    return is_far ? side - 1 - inset : inset;
}

/* Corners that fall in a line give no warp, and so leave the image as it is. */
static void lower_rperspective(image_plan *plan, const stage_arg *args)
{
    image_shape shape = plan_shape(plan);
    double scale = args[DISTORTION_SCALE].number, x[4], y[4], to_corners[9];
    for (int corner = 0; corner < 4; corner++) {
        x[corner] = draw_corner(plan, shape.width, corner == 1 || corner == 2, scale);
        y[corner] = draw_corner(plan, shape.height, corner >= 2, scale);
    }
    if (has_three_in_line(x, y))
        return;
    square_to_corners(to_corners, x, y);
    double matrix[9] = {1.0 / (shape.width - 1), 0, 0, 0, 1.0 / (shape.height - 1), 0, 0, 0, 1};
    matrix_then(matrix, to_corners);
    plan_matrix(plan, matrix, 9, &args[DISTORTION_FILTER]);
}

static arg_conflict check_rperspective(const stage_arg *args)
{
    return check_sampling(args, DISTORTION_FILTER);
}

const stage_def stage_rperspective = {
    .name = "rperspective",
    .summary = "random perspective: move each corner of the image inwards",
    .reference = "torchvision's RandomPerspective",
    .tolerance = "that of its matrix in perspective, given the same random parameters",
    .examples = WORDS("rperspective", "rperspective=1,filter=cubic,match=pillow,value=77"),
    .positional = 1,
    .args = {{"scale", "how far a corner may move, as a share of half of each side", ARG_NUMBER,
              NUMBERS_DOUBLE, 0, 1, .fallback.number = 0.5},
             SAMPLING_ARGS},
    .mode = DRAWS_STAGES,
    .lower = lower_rperspective,
    .is_geometric = true,
    .check = check_rperspective,
};
