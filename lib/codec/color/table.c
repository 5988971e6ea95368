/* From a colour space to the table that kernels/profile.h reads. */
#include "lib/base/bytes.h"
#include "lib/base/matrix.h"
#include "lib/codec/color/profile.h"

/* The many profiles that are named sRGB differ from each other by this much. */
#define SRGB_CURVE_TOLERANCE (1.25 / 255)
#define SRGB_MATRIX_TOLERANCE 0.002

static double evaluate(const tone_curve *curve, double x)
{
    if (curve->points) {
        double place = x * (curve->point_count - 1);
        size_t cell = (size_t)fmin(place, curve->point_count - 2);
        double from = load_be16(curve->points + 2 * cell),
               to = load_be16(curve->points + 2 * cell + 2);
        return (from + (place - (double)cell) * (to - from)) / UINT16_MAX;
    }
    if (x < curve->knee)
        return curve->slope * x + curve->toe_offset;
    double base = curve->scale * x + curve->shift;
    return (base > 0 ? portable_exp(curve->gamma * portable_log(base)) : 0) + curve->offset;
}

/* The darkest that a device can show becomes black, as under ICC's perceptual intent. */
static float light_at(const tone_curve *curve, double black, double x)
{
    return fclamp((float)((evaluate(curve, x) - black) / (1 - black)), 0, 1);
}

static double black_of(const tone_curve *curve)
{
    double black = evaluate(curve, 0);
    return black < 0.5 ? black : 0; /* a curve may run downhill */
}

static void find_matrix(const color_space *space, color_model model, float matrix[9])
{
    static const double from_xyz[9] = SRGB_FROM_XYZ;
    double product[9] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
    if (model != MODEL_GRAY)
        matrix_multiply(product, from_xyz, space->to_xyz);
    for (int i = 0; i < 9; i++)
        matrix[i] = (float)product[i];
}

profile_kind profile_kind_of(const color_space *space, color_model model)
{
    if (space->kind != SPACE_MATRIX)
        return space->kind == SPACE_SRGB    ? PROFILE_LIKE_SRGB
               : space->kind == SPACE_TABLE ? PROFILE_OTHER
                                            : PROFILE_UNREADABLE;
    float matrix[9];
    find_matrix(space, model, matrix);
    bool is_alike = true;
    for (int i = 0; i < 9; i++)
        is_alike &= fabs(matrix[i] - (double)(i / 3 == i % 3)) <= SRGB_MATRIX_TOLERANCE;
    for (const tone_curve *curve = space->curves; curve < space->curves + 3; curve++)
        for (int level = 15; is_alike && level <= UINT8_MAX; level += 15) {
            double x = level / 255.0;
            is_alike = fabs(profile_encode_srgb(light_at(curve, black_of(curve), x)) - x) <=
                       SRGB_CURVE_TOLERANCE;
        }
    return is_alike ? PROFILE_LIKE_SRGB : PROFILE_OTHER;
}

static void fill_curves(const color_space *space, float *table)
{
    for (const tone_curve *curve = space->curves; curve < space->curves + 3; curve++) {
        double black = black_of(curve);
        for (int i = 0; i < CURVE_POINTS; i++)
            *table++ = light_at(curve, black, (double)i / (CURVE_POINTS - 1));
    }
}

bool profile_make_table(color_profile *profile, const color_tag *tag, color_model model,
                        const color_space *space, roccv_error *error)
{
    /* As fine as lcms2's own, so that the points of most profiles' tables are among them. */
    static const int grid_points[] = {[1] = 256, [3] = 33, [4] = 17};
    int inputs = color_model_inputs(model), count = 3;
    profile_params *params = &profile->params;
    *params = (profile_params){inputs, space->kind == SPACE_TABLE ? grid_points[inputs] : 0};
    for (int axis = 0; axis < inputs; axis++)
        count *= params->grid_points;
    image_shape shape = {params->grid_points ? count : 3 * CURVE_POINTS, 1, 1, TYPE_F32};
    byte_buffer *memory = &profile->table.memory;
    if (!buffer_allocate(memory, shape_bytes(shape), error))
        return false;
    if (space->kind == SPACE_MATRIX) {
        find_matrix(space, model, params->matrix);
        fill_curves(space, (float *)memory->data);
    } else if (!icc_sample_grid(tag, model, params->grid_points, (float *)memory->data, error)) {
        return false;
    }
    profile->table.serial = side_image_new_serial();
    profile->table.pixels = view_packed(memory->data, shape);
    return true;
}
