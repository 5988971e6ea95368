/* The colour spaces that a PNG names by a gamma, by chromaticities, or by video's code points. */
#include "kernels/profile.h"
#include "lib/base/bytes.h"
#include "lib/base/matrix.h"
#include "lib/codec/color/space.h"

#define PNG_UNITY 100000.0

/* The x and y of white, red, green and blue. */
typedef struct {
    double xy[4][2];
} chromaticities;

static const chromaticities bt709 = {{{0.3127, 0.329}, {0.64, 0.33}, {0.3, 0.6}, {0.15, 0.06}}};
static const chromaticities bt2020 = {
    {{0.3127, 0.329}, {0.708, 0.292}, {0.17, 0.797}, {0.131, 0.046}}};
static const chromaticities display_p3 = {
    {{0.3127, 0.329}, {0.68, 0.32}, {0.265, 0.69}, {0.15, 0.06}}};

/* Scales the columns so that they add up to `sum`. */
static bool balance(double matrix[9], const double sum[3])
{
    double inverse[9], shares[3];
    if (!matrix_invert(inverse, matrix))
        return false;
    matrix_apply(shares, inverse, sum);
    for (int i = 0; i < 9; i++)
        matrix[i] *= shares[i % 3];
    return true;
}

/* White goes to D50 by Bradford's method: each kind of cone is scaled on its own. */
static bool find_matrix(const chromaticities *given, double to_xyz[9])
{
    static const double to_cones[9] = {0.8951, 0.2664, -0.1614, -0.7502, 1.7135,
                                       0.0367, 0.0389, -0.0685, 1.0296};
    double primaries[9], white[3], cones[9], from_cones[9], seen[3], wanted[3];
    for (int c = 0; c < 3; c++) {
        primaries[c] = given->xy[c + 1][0];
        primaries[3 + c] = given->xy[c + 1][1];
        primaries[6 + c] = 1 - primaries[c] - primaries[3 + c];
    }
    double x = given->xy[0][0], y = given->xy[0][1];
    memcpy(white, (double[]){x / y, 1, (1 - x - y) / y}, sizeof white);
    if (!(y > 0) || !balance(primaries, white))
        return false;
    matrix_apply(seen, to_cones, white);
    matrix_apply(wanted, to_cones, (double[]){D50_X, 1, D50_Z});
    matrix_multiply(cones, to_cones, primaries);
    for (int i = 0; i < 9; i++)
        cones[i] *= wanted[i / 3] / seen[i / 3];
    matrix_invert(from_cones, to_cones);
    matrix_multiply(to_xyz, from_cones, cones);
    return true;
}

/* By ITU-T H.273. High dynamic range has no one right way to sRGB. */
static bool read_code_points(const uint8_t *codes, chromaticities *primaries, tone_curve *curve)
{
    enum { BT709 = 1, BT2020 = 9, DISPLAY_P3 = 12 };
    enum { GAMMA_22 = 4, BT601 = 6, LINEAR = 8, SRGB = 13, BT2020_10 = 14, BT2020_12 = 15 };
    int transfer = codes[1];
    bool is_video =
        transfer == BT709 || transfer == BT601 || transfer == BT2020_10 || transfer == BT2020_12;
    *primaries = codes[0] == BT2020 ? bt2020 : codes[0] == DISPLAY_P3 ? display_p3 : bt709;
    /* Browsers show video's curve as they do sRGB's. */
    *curve = transfer == SRGB || is_video ? SRGB_TONE_CURVE
                                          : (tone_curve){transfer == LINEAR ? 1 : 2.2, 1};
    return (codes[0] == BT709 || codes[0] == BT2020 || codes[0] == DISPLAY_P3) && codes[3] &&
           (transfer == SRGB || is_video || transfer == LINEAR || transfer == GAMMA_22);
}

/* Programs that know only gAMA write 1/2.2 to mean sRGB. */
static void read_gamma_and_primaries(const color_tag *tag, chromaticities *primaries,
                                     tone_curve *curve)
{
    *primaries = bt709;
    for (int i = 0; tag->png[PNG_CHRM].size && i < 8; i++)
        primaries->xy[i / 2][i % 2] = load_be32(tag->png[PNG_CHRM].data + 4 * i) / PNG_UNITY;
    double gamma = load_be32(tag->png[PNG_GAMA].data) / PNG_UNITY;
    *curve =
        gamma == 0 || fabs(gamma * 2.2 - 1) < 0.02 ? SRGB_TONE_CURVE : (tone_curve){1 / gamma, 1};
}

void png_read_space(const color_tag *tag, color_space *space)
{
    chromaticities primaries;
    if (tag->png[PNG_CICP].size) {
        if (!read_code_points(tag->png[PNG_CICP].data, &primaries, space->curves))
            return;
    } else if (tag->png[PNG_SRGB].size) {
        space->kind = SPACE_SRGB;
        return;
    } else {
        read_gamma_and_primaries(tag, &primaries, space->curves);
    }
    space->curves[1] = space->curves[2] = space->curves[0];
    if (find_matrix(&primaries, space->to_xyz))
        space->kind = SPACE_MATRIX;
}
