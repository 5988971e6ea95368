/* Stages that change what the channels are: OpenCV's colour spaces, grey, and any order. */
#include "lib/stages/stages.h"

typedef enum {
    SPACE_RGB,
    SPACE_BGR,
    SPACE_GRAY,
    SPACE_RGBA,
    SPACE_HSV,
    SPACE_LAB,
    SPACE_YUV,
    SPACE_YCRCB
} color_space;

/* Rows for chroma, which is red or blue less luma, and for the way back. */
#define RED_CHROMA(gain, zero)                                               \
    {                                                                        \
        (gain) * (1 - LUMA_RED), -(gain)*LUMA_GREEN, -(gain)*LUMA_BLUE, zero \
    }
#define BLUE_CHROMA(gain, zero)                                              \
    {                                                                        \
        -(gain)*LUMA_RED, -(gain)*LUMA_GREEN, (gain) * (1 - LUMA_BLUE), zero \
    }
#define FROM_CHROMA(first, second, zero)                 \
    {                                                    \
        1, first, second, -((first) + (second)) * (zero) \
    }

static void weigh(image_plan *plan, color_matrix matrix)
{
    emit_matrix(plan, matrix, plan_shape(plan).channels);
}

static void swap_red_and_blue(image_plan *plan)
{
    emit_select(plan, (const int[]){2, 1, 0, 3}, plan_shape(plan).channels);
}

static float chroma_zero(const image_plan *plan)
{
    return type_is_float(plan->stage_type) ? 0.5f : (plan_white(plan) + 1) / 2;
}

/* How integers hold a space whose floats do not lie in 0..1: scale * x + offset. */
typedef struct {
    float scale[3], offset[3];
} encoding;

static void encode(image_plan *plan, encoding code, element_type type)
{
    point_op op = {POINT_LINEAR, type, SKIP_FOURTH_CHANNEL};
    memcpy(op.a, code.scale, sizeof code.scale);
    memcpy(op.b, code.offset, sizeof code.offset);
    emit_point(plan, op);
}

static void decode(image_plan *plan, encoding code)
{
    for (int c = 0; c < 3; c++) {
        code.offset[c] /= -code.scale[c];
        code.scale[c] = 1 / code.scale[c];
    }
    encode(plan, code, TYPE_F32);
}

static const encoding hsv_in_u16 = {{65535.0f / 360, 65535, 1}};

static void to_hsv(image_plan *plan)
{
    emit_point(plan, (point_op){POINT_TO_HSV, plan_shape(plan).type});
    if (plan->stage_type == TYPE_U16)
        encode(plan, hsv_in_u16, TYPE_F32);
}

static void from_hsv(image_plan *plan)
{
    if (plan->stage_type == TYPE_U16)
        decode(plan, hsv_in_u16);
    emit_point(plan, (point_op){POINT_FROM_HSV, plan_shape(plan).type});
}

static encoding lab_in_integers(const image_plan *plan)
{
    float level = plan_white(plan) / 255;
    return (encoding){{2.55f * level, level, level}, {0, 128 * level, 128 * level}};
}

static void bend(image_plan *plan, power_curve curve)
{
    emit_point(plan, (point_op){POINT_POWER, TYPE_F32, SKIP_FOURTH_CHANNEL, .power = curve});
}

/* Lab's white is D65. */
#define WHITE_X 0.950456f
#define WHITE_Z 1.088754f

void emit_to_lab(image_plan *plan)
{
    element_type type = plan_shape(plan).type;
    float unit = 1 / plan_white(plan);
    bend(plan, (power_curve){0.04045f / unit, unit / 12.92f, .scale = unit / 1.055f,
                             .shift = 0.055f / 1.055f, .exponent = 2.4f, .gain = 1, .most = 1});
    weigh(plan, (color_matrix){{{0.412453f / WHITE_X, 0.357580f / WHITE_X, 0.180423f / WHITE_X},
                                {0.212671f, 0.715160f, 0.072169f},
                                {0.019334f / WHITE_Z, 0.119193f / WHITE_Z, 0.950227f / WHITE_Z}}});
    emit_point(plan, (point_op){POINT_LAB_ROOT, TYPE_F32, SKIP_FOURTH_CHANNEL});
    weigh(plan, (color_matrix){{{0, 116, 0, -16}, {500, -500, 0}, {0, 200, -200}}});
    if (!type_is_float(plan->stage_type))
        encode(plan, lab_in_integers(plan), type);
}

void emit_from_lab(image_plan *plan)
{
    element_type type = plan_shape(plan).type;
    float white = plan_white(plan);
    color_matrix from_xyz = {{{3.240479f * WHITE_X, -1.537150f, -0.498535f * WHITE_Z},
                              {-0.969256f * WHITE_X, 1.875991f, 0.041556f * WHITE_Z},
                              {0.055648f * WHITE_X, -0.204043f, 1.057311f * WHITE_Z}}};
    if (!type_is_float(plan->stage_type))
        decode(plan, lab_in_integers(plan));
    weigh(plan, (color_matrix){{{1.0f / 116, 1.0f / 500, 0, LAB_BLACK},
                                {1.0f / 116, 0, 0, LAB_BLACK},
                                {1.0f / 116, 0, -1.0f / 200, LAB_BLACK}}});
    emit_point(plan, (point_op){POINT_LAB_CUBE, TYPE_F32, SKIP_FOURTH_CHANNEL});
    weigh(plan, from_xyz);
    bend(plan, color_srgb_curve(white));
    if (type != TYPE_F32)
        emit_linear(plan, type, 1, 0);
}

static void to_rgb(image_plan *plan, color_space from)
{
    float zero = chroma_zero(plan);
    switch (from) {
    case SPACE_BGR: swap_red_and_blue(plan); break;
    case SPACE_HSV: from_hsv(plan); break;
    case SPACE_LAB: emit_from_lab(plan); break;
    case SPACE_YUV:
        weigh(plan,
              (color_matrix){{FROM_CHROMA(0, 1.140f, zero), FROM_CHROMA(-0.395f, -0.581f, zero),
                              FROM_CHROMA(2.032f, 0, zero)}});
        break;
    case SPACE_YCRCB:
        weigh(plan,
              (color_matrix){{FROM_CHROMA(1.403f, 0, zero), FROM_CHROMA(-0.714f, -0.344f, zero),
                              FROM_CHROMA(0, 1.773f, zero)}});
        break;
    default: break;
    }
}

static void from_rgb(image_plan *plan, color_space to)
{
    float zero = chroma_zero(plan);
    switch (to) {
    case SPACE_BGR: swap_red_and_blue(plan); break;
    case SPACE_GRAY: emit_gray(plan); break;
    case SPACE_HSV: to_hsv(plan); break;
    case SPACE_LAB: emit_to_lab(plan); break;
    case SPACE_YUV:
        weigh(plan, (color_matrix){{{LUMA_RED, LUMA_GREEN, LUMA_BLUE},
                                    BLUE_CHROMA(0.492f, zero),
                                    RED_CHROMA(0.877f, zero)}});
        break;
    case SPACE_YCRCB:
        weigh(plan, (color_matrix){{{LUMA_RED, LUMA_GREEN, LUMA_BLUE},
                                    RED_CHROMA(0.713f, zero),
                                    BLUE_CHROMA(0.564f, zero)}});
        break;
    default: break;
    }
}

enum { COLOR_TO, COLOR_FROM };

static void lower_color(image_plan *plan, const stage_arg *args)
{
    color_space to = (color_space)arg_int(args[COLOR_TO]);
    color_space from = (color_space)arg_int(args[COLOR_FROM]);
    int channels = plan_shape(plan).channels;
    if (from == SPACE_GRAY && channels > 1)
        plan_reject(plan, "from=gray needs 1 channel, but the image has %d", channels);

    if (channels == 1 && to == SPACE_RGBA) {
        emit_select(plan, (const int[]){0, 0, 0, SELECT_WHITE}, 4);
    } else if (from == SPACE_GRAY && to != SPACE_GRAY) {
        emit_select(plan, (const int[]){0, 0, 0}, 3);
        from_rgb(plan, to == SPACE_BGR ? SPACE_RGB : to);
    } else if (channels > 1) {
        if (channels == 4 && from == SPACE_RGBA && to != SPACE_RGBA && to != SPACE_GRAY)
            emit_select(plan, (const int[]){0, 1, 2}, 3);
        if (from != to) {
            to_rgb(plan, from);
            from_rgb(plan, to);
        }
        if (channels == 3 && to == SPACE_RGBA)
            emit_select(plan, (const int[]){0, 1, 2, SELECT_WHITE}, 4);
    }
}

static bool reformat_color(const stage_arg *args, result_format *format)
{
    int to = arg_int(args[COLOR_TO]), from = arg_int(args[COLOR_FROM]);
    format->is_coded = to >= SPACE_HSV;
    format->drops_alpha |= to == SPACE_GRAY && from != SPACE_RGBA;
    if (to == SPACE_GRAY || to == SPACE_RGBA || from == SPACE_GRAY || from == SPACE_RGBA)
        format->channels = to == SPACE_GRAY ? 1 : to == SPACE_RGBA ? 4 : 3;
    return to == SPACE_GRAY || to == SPACE_RGBA || from == SPACE_GRAY || from == SPACE_RGBA;
}

static const char *const space_names[] = {"rgb", "bgr", "gray",  "rgba", "hsv",
                                          "lab", "yuv", "ycrcb", NULL};

const stage_def stage_color = {
    .name = "color",
    .summary = "convert between colour spaces, in OpenCV's units",
    .reference = "OpenCV's cvtColor",
    .tolerance = "within one level; for Lab two, or three for one colour in a million",
    .examples =
        WORDS("color=yuv", "color=gray", "color=bgr,from=ycrcb", "color=hsv,from=rgba",
              "color=rgba,from=hsv", "color=lab", "color=rgb,from=lab", "color=rgb,from=gray"),
    .positional = 1,
    .args = {{"to", "the space of the result", ARG_CHOICE, .choices = space_names,
              .presence = REQUIRED},
             {"from", "the space of the image", ARG_CHOICE, .choices = space_names}},
    .lower = lower_color,
    .reformat = reformat_color,
};

static void lower_gray(image_plan *plan, const stage_arg *args)
{
    image_shape shape = plan_shape(plan);
    /* torchvision truncates u8, and its weights sum to a little under 1, as these must too. */
    static const float floats[4] = {0.2989f, 0.587f, 0.114f};
    static const float bytes[4] = {2448 * 0x1p-13f, 4809 * 0x1p-13f, 934 * 0x1p-13f, -0.5f};
    color_matrix matrix;
    for (int c = 0; c < 3; c++)
        memcpy(matrix.row[c], shape.type == TYPE_U8 ? bytes : floats, sizeof matrix.row[c]);
    if (shape.channels > 1)
        emit_matrix(plan, matrix, arg_int(args[0]) == 1 ? 1 : shape.channels);
}

static bool reformat_gray(const stage_arg *args, result_format *format)
{
    bool may_be_one = !args[0].given || arg_int(args[0]) == 1;
    format->drops_alpha |= may_be_one;
    format->channels = may_be_one ? 1 : format->channels;
    return may_be_one;
}

const stage_def stage_gray = {
    .name = "gray",
    .summary = "turn colour to grey, by torchvision's weights",
    .reference = "torchvision's rgb_to_grayscale",
    .tolerance = ONE_LEVEL,
    .examples = WORDS("gray", "gray=channels=3"),
    .args = {{"channels", "1, or 3 to keep the image's channels", ARG_NUMBER, ODD(1, 3),
              .fallback.number = 1}},
    .lower = lower_gray,
    .reformat = reformat_gray,
};

static arg_conflict check_channels(const stage_arg *args)
{
    bool fits = arg_length(args[0]) != 2 && arg_length(args[0]) <= MAX_CHANNELS;
    return (arg_conflict){fits ? NULL : "order must list 1, 3 or 4 channels"};
}

static void lower_channels(image_plan *plan, const stage_arg *args)
{
    int order[MAX_CHANNELS], channels = plan_shape(plan).channels;
    for (int c = 0; c < arg_length(args[0]); c++) {
        order[c] = (int)arg_item(args[0], c);
        if (order[c] >= channels)
            plan_reject(plan, "there is no channel %d: the image has %d, counted from 0", order[c],
                        channels);
    }
    emit_select(plan, order, arg_length(args[0]));
}

static bool reformat_channels(const stage_arg *args, result_format *format)
{
    format->channels = arg_length(args[0]);
    return true;
}

const stage_def stage_channels = {
    .name = "channels",
    .summary = "pick, reorder or repeat channels",
    .reference = "indexing",
    .tolerance = EXACT,
    .examples = WORDS("channels=2:1:0", "channels=0:0:0", "channels=1", "channels=3:0:1:3"),
    .positional = 1,
    .args = {{"order", "the channel that each of the result's is, counted from 0", ARG_LIST,
              WHOLE(0, MAX_CHANNELS - 1), .presence = REQUIRED}},
    .mode = TAKES_ANY_TYPE,
    .check = check_channels,
    .lower = lower_channels,
    .reformat = reformat_channels,
};
