/* From the colours of a profile to sRGB, by a table that the host has made from it. */
#pragma once

#include "kernels/color.h"

/* Every u8 falls on a point. */
enum { CURVE_POINTS_PER_LEVEL = 16, CURVE_POINTS = CURVE_POINTS_PER_LEVEL * 255 + 1 };

/* The table is floats. It is three curves, which give light for `matrix` to mix; or else a grid
 * with an axis for each input, the last changing fastest, and Lab at each point. */
typedef struct {
    int inputs;      /* grey, RGB or CMYK */
    int grid_points; /* along each axis; 0 for curves */
    float matrix[9]; /* by rows */
} profile_params;

/* From ICC's XYZ, whose white is D50, to sRGB's light. */
#define SRGB_FROM_XYZ                                                                          \
    {                                                                                          \
        3.1341863f, -1.6172089f, -0.4906941f, -0.9787486f, 1.9161301f, 0.0334334f, 0.0719639f, \
            -0.2289939f, 1.4057537f                                                            \
    }
#define D50_X 0.9642f
#define D50_Z 0.8249f

INLINE void profile_mix(const float *matrix, const float *parts, float *mixed)
{
    for (int c = 0; c < 3; c++, matrix += 3)
        mixed[c] = fmaf(matrix[2], parts[2], fmaf(matrix[1], parts[1], matrix[0] * parts[0]));
}

INLINE void profile_lab_to_light(const float *lab, float *light)
{
    const float matrix[9] = SRGB_FROM_XYZ;
    float y = fmaf(lab[0], 1.0f / 116, LAB_BLACK);
    float xyz[] = {D50_X * color_lab_cube(fmaf(lab[1], 1.0f / 500, y)), color_lab_cube(y),
                   D50_Z * color_lab_cube(fmaf(lab[2], -1.0f / 200, y))};
    profile_mix(matrix, xyz, light);
}

/* Light beyond the gamut is clipped. */
INLINE float profile_encode_srgb(float light)
{
    power_curve curve = color_srgb_curve(1);
    return color_power(&curve, light);
}

/* The cell of an axis in which a sample lies, and how far along it. */
INLINE int profile_cell(float sample, int type, int points, float *along)
{
    float last = (float)(points - 1), place = fclamp(sample * (last / type_white(type)), 0, last);
    int cell = imin((int)place, points - 2);
    *along = place - (float)cell;
    return cell;
}

INLINE float profile_curve(const float *curve, float sample, int type)
{
    if (type == TYPE_U8)
        return curve[CURVE_POINTS_PER_LEVEL * (int)sample];
    float along;
    const float *cell = curve + profile_cell(sample, type, CURVE_POINTS, &along);
    return fmaf(along, cell[1] - cell[0], cell[0]);
}

/* Linear within a simplex: from a cell's first corner, along each axis in turn, starting with the
 * one on which the pixel has come farthest. Grey then stays on the grid's own greys. */
INLINE void profile_grid(const float *grid, int inputs, int points, const float *pixel, int type,
                         float *lab)
{
    float along[MAX_CHANNELS];
    int strides[MAX_CHANNELS];
    for (int axis = inputs - 1, stride = 3; axis >= 0; axis--, stride *= points) {
        grid += stride * profile_cell(pixel[axis], type, points, &along[axis]);
        strides[axis] = stride;
    }
    for (int c = 0; c < 3; c++)
        lab[c] = grid[c];
    for (int axis = 0; axis < inputs; axis++) {
        const float *from = grid;
        for (int other = 0; other < inputs; other++) {
            bool is_before =
                other < axis ? along[other] >= along[axis] : along[other] > along[axis];
            from += is_before ? strides[other] : 0;
        }
        for (int c = 0; c < 3; c++)
            lab[c] = fmaf(along[axis], from[strides[axis] + c] - from[c], lab[c]);
    }
}

/* sRGB's light for the samples of `pixel`. `inputs` is that of `params`, given apart so that a
 * caller can make it a constant. */
INLINE void profile_light(const profile_params *params, int inputs, const float *table,
                          const float *pixel, int type, float *light)
{
    float parts[3];
    if (params->grid_points > 0) {
        profile_grid(table, inputs, params->grid_points, pixel, type, parts);
        profile_lab_to_light(parts, light);
    } else {
        for (int c = 0; c < 3; c++)
            parts[c] = profile_curve(table + c * CURVE_POINTS, pixel[inputs == 1 ? 0 : c], type);
        profile_mix(params->matrix, parts, light);
    }
    if (inputs == 1)
        light[1] = light[2] = light[0];
}

INLINE float profile_level(float light, int type)
{
    return round_to_type(profile_encode_srgb(light) * type_white(type), type);
}

INLINE float profile_alpha(float alpha, int from, int to)
{
    return round_to_type(alpha * (type_white(to) / type_white(from)), to);
}

/* One whole pixel. A grey one may stay grey, or have been repeated in three channels already. */
INLINE void profile_pixel(const profile_params *params, int inputs, const float *table,
                          const uint8_t *from, image_shape from_shape, uint8_t *to,
                          image_shape to_shape)
{
    float pixel[MAX_CHANNELS] = {0}, light[3];
    for (int c = 0; c < inputs; c++)
        pixel[c] = element_load(from, c, from_shape.type);
    profile_light(params, inputs, table, pixel, from_shape.type, light);
    for (int c = 0; c < 3; c++)
        if (c < to_shape.channels)
            element_store(to, c, to_shape.type, profile_level(light[c], to_shape.type));
    if (to_shape.channels == MAX_CHANNELS)
        element_store(
            to, 3, to_shape.type,
            profile_alpha(element_load(from, 3, from_shape.type), from_shape.type, to_shape.type));
}
