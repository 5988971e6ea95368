/* Video's YCbCr, by the ITU-R matrices: at full resolution, or as NV12 or NV21. */
#include "lib/stages/stages.h"

enum { YCBCR_TO, YCBCR_FROM, YCBCR_SPEC, YCBCR_RANGE };
enum { FORM_RGB, FORM_444, FORM_NV12, FORM_NV21 };
enum { RANGE_FULL, RANGE_LIMITED };

typedef struct {
    double red, green, blue; /* their weights in luma */
    double black, luma_gain, chroma_gain;
} video_code;

static video_code code_of(const stage_arg *args)
{
    static const double weights[][2] = {{0.299, 0.114}, {0.2126, 0.0722}, {0.2627, 0.0593}};
    const double *outer = weights[arg_int(args[YCBCR_SPEC])];
    bool limited = arg_int(args[YCBCR_RANGE]) == RANGE_LIMITED;
    return (video_code){outer[0],         1 - outer[0] - outer[1],   outer[1],
                        limited ? 16 : 0, limited ? 219.0 / 255 : 1, limited ? 224.0 / 255 : 1};
}

static color_matrix from_rgb(video_code v)
{
    double y = v.luma_gain, cb = v.chroma_gain / (2 - 2 * v.blue),
           cr = v.chroma_gain / (2 - 2 * v.red);
    return (color_matrix){{{y * v.red, y * v.green, y * v.blue, v.black},
                           {-cb * v.red, -cb * v.green, cb * (1 - v.blue), 128},
                           {cr * (1 - v.red), -cr * v.green, -cr * v.blue, 128}}};
}

static color_matrix to_rgb(video_code v)
{
    double y = 1 / v.luma_gain, cb = (2 - 2 * v.blue) / v.chroma_gain,
           cr = (2 - 2 * v.red) / v.chroma_gain;
    color_matrix matrix = {
        {{y, 0, cr}, {y, -cb * v.blue / v.green, -cr * v.red / v.green}, {y, cb, 0}}};
    for (int c = 0; c < 3; c++)
        matrix.row[c][3] = (float)(-y * v.black - 128 * (matrix.row[c][1] + matrix.row[c][2]));
    return matrix;
}

/* NV21 has Cr before Cb, which swaps two of a matrix's rows, or on the way back, its columns. */
static color_matrix in_order(color_matrix matrix, int to, int from)
{
    static const int orders[2][4] = {{0, 1, 2, 3}, {0, 2, 1, 3}};
    color_matrix ordered;
    for (int c = 0; c < 3; c++)
        for (int i = 0; i < 4; i++)
            ordered.row[c][i] =
                matrix.row[orders[to == FORM_NV21][c]][orders[from == FORM_NV21][i]];
    return ordered;
}

static void convert(image_plan *plan, video_code code, int to, int from)
{
    image_shape shape = plan_shape(plan);
    color_matrix unchanged = {{{1}, {0, 1}, {0, 0, 1}}};
    color_matrix matrix = in_order(from == FORM_RGB ? from_rgb(code)
                                   : to == FORM_RGB ? to_rgb(code)
                                                    : unchanged,
                                   to, from);
    if (from >= FORM_NV12) {
        if (shape.channels != 1 || shape.width % 2 || shape.height % 3)
            plan_reject(plan,
                        "NV12 and NV21 have 1 channel, an even width and a height that 3 divides, "
                        "but the image is %s",
                        roccv_shape_text(shape).text);
        emit_from_nv12(plan, matrix);
    } else if (to >= FORM_NV12) {
        if (shape.width % 2 || shape.height % 2)
            plan_reject(plan,
                        "NV12 and NV21 need even sides, not %dx%d; put pad=multiple=2 before it",
                        shape.width, shape.height);
        if (shape.channels == 1 && from == FORM_444)
            plan_reject(plan, "from=444 needs 3 channels, but the image has 1");
        if (shape.channels != 3)
            emit_select(plan, shape.channels == 1 ? (const int[]){0, 0, 0} : (const int[]){0, 1, 2},
                        3);
        emit_to_nv12(plan, matrix);
    } else if (shape.channels > 1) {
        emit_matrix(plan, matrix, shape.channels);
    }
}

static void lower_ycbcr(image_plan *plan, const stage_arg *args)
{
    int to = arg_int(args[YCBCR_TO]), from = arg_int(args[YCBCR_FROM]);
    if (to == from)
        return;
    if (to >= FORM_NV12 && from >= FORM_NV12) {
        convert(plan, code_of(args), FORM_444, from);
        from = FORM_444;
    }
    convert(plan, code_of(args), to, from);
}

static bool reformat_ycbcr(const stage_arg *args, result_format *format)
{
    int to = arg_int(args[YCBCR_TO]), from = arg_int(args[YCBCR_FROM]);
    format->is_coded = to != FORM_RGB;
    format->drops_alpha |= to >= FORM_NV12;
    format->channels = to >= FORM_NV12 ? 1 : from >= FORM_NV12 ? 3 : format->channels;
    return to >= FORM_NV12 || from >= FORM_NV12;
}

static const char *const form_names[] = {"rgb", "444", "nv12", "nv21", NULL};

const stage_def stage_ycbcr = {
    .name = "ycbcr",
    .summary =
        "convert between RGB and video's YCbCr; NV12 and NV21 are one channel, half as tall again",
    .reference = "the ITU-R matrices",
    .tolerance = ONE_LEVEL,
    .examples = WORDS("ycbcr=444", "ycbcr=rgb,from=444,spec=bt2020,range=limited",
                      "pad=multiple=2|ycbcr=nv12,spec=bt709",
                      "gray|pad=multiple=6|ycbcr=rgb,from=nv21,range=limited"),
    .positional = 1,
    .args = {{"to", "the form of the result", ARG_CHOICE, .choices = form_names,
              .presence = REQUIRED},
             {"from", "the form of the image", ARG_CHOICE, .choices = form_names},
             {"spec", "whose matrix", ARG_CHOICE, .choices = WORDS("bt601", "bt709", "bt2020")},
             {"range", "limited has luma in 16..235 and chroma in 16..240", ARG_CHOICE,
              .choices = WORDS("full", "limited")}},
    .mode = TAKES_U8,
    .lower = lower_ycbcr,
    .reformat = reformat_ycbcr,
};
