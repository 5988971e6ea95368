/* Reading ICC profiles with lcms2. It only finds the tags of a matrix profile, and we do the
 * arithmetic, so the result is the same with every version of it. */
#include <lcms2.h>

#include "lib/base/bytes.h"
#include "lib/base/error.h"
#include "lib/codec/color/space.h"

enum { AT_COLOR_SPACE = 16, CURVE_HEADER = 12 };

bool icc_is_for(const color_tag *tag, color_model model)
{
    static const char *const names[] = {
        [MODEL_GRAY] = "GRAY", [MODEL_RGB] = "RGB ", [MODEL_CMYK] = "CMYK", [MODEL_BANDS] = NULL};
    return names[model] && tag->icc_size >= AT_COLOR_SPACE + 4 &&
           memcmp(tag->icc + AT_COLOR_SPACE, names[model], 4) == 0;
}

static bool parse_points(const uint8_t *tag, size_t size, tone_curve *curve)
{
    uint32_t count = load_be32(tag + 8);
    if (count > (size - CURVE_HEADER) / 2)
        return false;
    *curve = (tone_curve){count == 1 ? load_be16(tag + CURVE_HEADER) / 256.0 : 1, 1};
    if (count > 1)
        *curve = (tone_curve){.points = tag + CURVE_HEADER, .point_count = count};
    return true;
}

/* The five formulas are each a case of the last. */
static bool parse_formula(const uint8_t *tag, size_t size, tone_curve *curve)
{
    static const size_t counts[] = {1, 3, 4, 5, 7};
    uint32_t formula = load_be16(tag + 8);
    if (formula >= COUNT_OF(counts) || size < CURVE_HEADER + 4 * counts[formula])
        return false;
    double p[7] = {0, 1};
    for (size_t i = 0; i < counts[formula]; i++)
        p[i] = (int32_t)load_be32(tag + CURVE_HEADER + 4 * i) / 65536.0;
    *curve = formula == 2 ? (tone_curve){p[0], p[1], p[2], .offset = p[3]}
                          : (tone_curve){p[0], p[1], p[2], p[3], p[4], p[5], p[6]};
    return true;
}

static bool parse_curve(const byte_buffer *tag, tone_curve *curve)
{
    if (tag->size < CURVE_HEADER)
        return false;
    return memcmp(tag->data, "curv", 4) == 0
               ? parse_points(tag->data, tag->size, curve)
               : memcmp(tag->data, "para", 4) == 0 && parse_formula(tag->data, tag->size, curve);
}

static bool read_matrix(cmsHPROFILE profile, bool is_gray, color_space *space, roccv_error *error)
{
    static const cmsTagSignature curves[] = {cmsSigRedTRCTag, cmsSigGreenTRCTag, cmsSigBlueTRCTag};
    static const cmsTagSignature colorants[] = {cmsSigRedColorantTag, cmsSigGreenColorantTag,
                                                cmsSigBlueColorantTag};
    for (int c = 0; c < 3; c++) {
        cmsTagSignature name = is_gray ? cmsSigGrayTRCTag : curves[c];
        byte_buffer *tag = &space->tags[c];
        if (!buffer_allocate(tag, (size_t)cmsReadRawTag(profile, name, NULL, 0), error))
            return false;
        tag->size =
            tag->size ? (size_t)cmsReadRawTag(profile, name, tag->data, (cmsUInt32Number)tag->size)
                      : 0;
        const cmsCIEXYZ *colorant = is_gray ? cmsD50_XYZ() : cmsReadTag(profile, colorants[c]);
        if (!colorant || !parse_curve(tag, &space->curves[c]))
            return true;
        space->to_xyz[c] = colorant->X;
        space->to_xyz[3 + c] = colorant->Y;
        space->to_xyz[6 + c] = colorant->Z;
    }
    space->kind = SPACE_MATRIX;
    return true;
}

static cmsHPROFILE open_profile(const color_tag *tag)
{
    return cmsOpenProfileFromMem(tag->icc, (cmsUInt32Number)tag->icc_size);
}

bool icc_read_space(const color_tag *tag, color_model model, color_space *space, roccv_error *error)
{
    cmsHPROFILE profile = open_profile(tag);
    if (!profile)
        return true;
    bool is_read = true;
    /* A table counts before a matrix. A grey curve that leads to Lab gives lightness, not light. */
    if (!icc_is_for(tag, model))
        space->kind = SPACE_SRGB;
    else if (cmsIsTag(profile, cmsSigAToB0Tag) || cmsGetPCS(profile) == cmsSigLabData)
        space->kind = SPACE_TABLE;
    else if (model != MODEL_CMYK)
        is_read = read_matrix(profile, model == MODEL_GRAY, space, error);
    cmsCloseProfile(profile);
    return is_read;
}

/* Perceptual, as in browsers and Pillow, which also takes the darkest ink to black. */
static cmsHTRANSFORM transform_to_lab(const color_tag *tag, int inputs)
{
    cmsHPROFILE profile = open_profile(tag), lab = cmsCreateLab4Profile(NULL);
    cmsUInt32Number format = inputs == 1   ? TYPE_GRAY_FLT
                             : inputs == 3 ? TYPE_RGB_FLT
                                           : TYPE_CMYK_FLT;
    cmsHTRANSFORM transform = profile && lab
                                  ? cmsCreateTransform(profile, format, lab, TYPE_Lab_FLT,
                                                       INTENT_PERCEPTUAL, cmsFLAGS_NOOPTIMIZE)
                                  : NULL;
    if (profile)
        cmsCloseProfile(profile);
    if (lab)
        cmsCloseProfile(lab);
    return transform;
}

bool icc_sample_grid(const color_tag *tag, color_model model, int points, float *grid,
                     roccv_error *error)
{
    int inputs = color_model_inputs(model), count = 1;
    cmsHTRANSFORM transform = transform_to_lab(tag, inputs);
    if (!transform)
        return FAIL(error, ROCCV_BAD_INPUT,
                    "its colour profile is damaged; --profile keep takes the values as they are");
    for (int axis = 0; axis < inputs; axis++)
        count *= points;
    float full = model == MODEL_CMYK ? 100 : 1; /* lcms2 has inks in per cent */
    for (int i = 0; i < count; i++, grid += 3) {
        float samples[MAX_CHANNELS];
        for (int axis = inputs - 1, rest = i; axis >= 0; axis--, rest /= points)
            samples[axis] = full * (float)(rest % points) / (float)(points - 1);
        cmsDoTransform(transform, samples, grid, 1);
        if (inputs == 1)
            grid[1] = grid[2] = 0;
    }
    cmsDeleteTransform(transform);
    return true;
}
