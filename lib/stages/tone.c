/* Stages that remap each channel's levels. */
#include "lib/stages/stages.h"

enum { LINEAR_ALPHA, LINEAR_BETA, LINEAR_ABS };

static void lower_linear(image_plan *plan, const stage_arg *args)
{
    image_shape shape = plan_shape(plan);
    bool names_alpha = args[LINEAR_ALPHA].list || args[LINEAR_BETA].list;
    point_op op = {arg_int(args[LINEAR_ABS]) ? POINT_LINEAR_ABS : POINT_LINEAR, shape.type,
                   shape.alpha && !names_alpha ? SKIP_FOURTH_CHANNEL : 0};
    for (int c = 0; c < MAX_CHANNELS; c++) {
        op.a[c] = (float)arg_item(args[LINEAR_ALPHA], c);
        op.b[c] = (float)arg_item(args[LINEAR_BETA], c);
    }
    emit_point(plan, op);
}

const stage_def stage_linear = {
    .name = "linear",
    .summary = "alpha * x + beta, saturating",
    .reference = "the formula; OpenCV's convertScaleAbs with abs=1",
    .tolerance = ONE_LEVEL,
    .examples = WORDS("linear=1.2,10", "linear=0.5:-1:2,-40,abs=1", "linear=0.5..1.5,-20..20"),
    .positional = 2,
    .args = {{"alpha", "the factor", ARG_CHANNELS, ANY_NUMBER, .fallback.number = 1},
             {"beta", "the offset, in the image's own units", ARG_CHANNELS, ANY_NUMBER},
             SWITCH_ARG("abs", "1 takes the absolute value", 0)},
    .mode = TAKES_ANY_TYPE,
    .lower = lower_linear,
};

enum { ON_CHANNELS, ON_LUMA, ON_LAB };
static const char *const on_names[] = {"channels", "luma", "lab", NULL};

#define ON_ARG(usual)                                                                     \
    {                                                                                     \
        "on", "each channel apart, the luma of YCrCb alone, or the L of Lab", ARG_CHOICE, \
            .choices = on_names, .fallback.number = (usual)                               \
    }

static bool works_on_luma(const image_plan *plan, stage_arg on)
{
    return arg_int(on) != ON_CHANNELS && plan_shape(plan).channels > 1;
}

/* Brings the channels to be remapped to the front, and returns how many they are. */
static int begin_remapping(image_plan *plan, stage_arg on)
{
    if (!works_on_luma(plan, on))
        return plan_shape(plan).channels - plan_shape(plan).alpha;
    if (arg_int(on) == ON_LAB)
        emit_to_lab(plan);
    else
        emit_point(plan, (point_op){POINT_TO_YCRCB, TYPE_U8});
    return 1;
}

static void end_remapping(image_plan *plan, stage_arg on)
{
    if (works_on_luma(plan, on) && arg_int(on) == ON_LAB)
        emit_from_lab(plan);
    else if (works_on_luma(plan, on))
        emit_point(plan, (point_op){POINT_FROM_YCRCB, TYPE_U8});
}

static void lower_equalize(image_plan *plan, const stage_arg *args)
{
    image_shape shape = plan_shape(plan);
    tone_params tone = {1,
                        1,
                        shape.width,
                        shape.height,
                        begin_remapping(plan, args[EQUALIZE_ON]),
                        arg_int(args[EQUALIZE_MATCH]) == EQUALIZE_PILLOW ? TONE_PILLOW
                                                                         : TONE_EQUALIZE};
    point_op look_up = {POINT_LOOK_UP, TYPE_U8, .skip_channel = (uint8_t)(0xff << tone.channels)};
    emit_point_with(plan, look_up, emit_tone_curves(plan, tone));
    end_remapping(plan, args[EQUALIZE_ON]);
}

const stage_def stage_equalize = {
    .name = "equalize",
    .summary = "spread the levels evenly, by the histogram",
    .reference = "OpenCV's equalizeHist; Pillow's and torchvision's equalize with match=pillow",
    .tolerance = EXACT,
    .examples = WORDS("equalize", "equalize=on=luma", "equalize=match=pillow"),
    .args = {ON_ARG(ON_CHANNELS),
             {"match", "whose curve to take", ARG_CHOICE, .choices = WORDS("opencv", "pillow")}},
    .mode = TAKES_U8,
    .lower = lower_equalize,
};

enum { CLAHE_CLIP, CLAHE_GRID, CLAHE_ON };
enum { LARGEST_GRID = 256 };

static void lower_clahe(image_plan *plan, const stage_arg *args)
{
    image_shape shape = plan_shape(plan);
    int columns = arg_width(args[CLAHE_GRID]), rows = arg_height(args[CLAHE_GRID]);
    /* If either side is not a multiple of the grid, OpenCV pads both, even the one that is. */
    int padding = shape.width % columns != 0 || shape.height % rows != 0;
    tone_params tone = {columns,
                        rows,
                        shape.width / columns + padding,
                        shape.height / rows + padding,
                        begin_remapping(plan, args[CLAHE_ON]),
                        TONE_CLIPPED};
    double clip = args[CLAHE_CLIP].number * tone.tile_width * tone.tile_height / TONE_LEVELS;
    tone.clip = clip > 0 ? (uint32_t)fmin(fmax(clip, 1), UINT32_MAX) : UINT32_MAX;

    plan_value source = plan_current(plan);
    if (padding)
        emit_pad(plan, (image_rect){0, 0, columns * tone.tile_width, rows * tone.tile_height},
                 (image_border){BORDER_REFLECT101});
    int curves = emit_tone_curves(plan, tone);
    plan_resume(plan, source);
    emit_tone_tiles(plan, tone, curves);
    end_remapping(plan, args[CLAHE_ON]);
}

const stage_def stage_clahe = {
    .name = "clahe",
    .summary = "equalise tile by tile, with a limit on the contrast",
    .reference = "OpenCV's createCLAHE",
    .tolerance = ONE_LEVEL,
    .examples = WORDS("clahe=2,8", "clahe=40,3x5,on=channels", "clahe=0,1", "clahe=on=lab",
                      "clahe=1..4,2..16"),
    .positional = 2,
    .args = {{"clip", "the most that a level may count, against the mean; 0 for no limit",
              ARG_NUMBER, FROM_ZERO, .numbers = NUMBERS_DOUBLE, .fallback.number = 2},
             {"grid", "the number of tiles across and down", ARG_SIZE, WHOLE(1, LARGEST_GRID),
              .fallback.number = 8},
             ON_ARG(ON_LUMA)},
    .mode = TAKES_U8,
    .lower = lower_clahe,
};
