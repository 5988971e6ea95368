/* Four of a job's images on one canvas. */
#include "lib/base/shape.h"
#include "lib/pipeline/file_arg.h"
#include "lib/plan/follow.h"
#include "lib/stages/stages.h"

enum {
    MOSAIC_SIZE,
    MOSAIC_CENTER,
    MOSAIC_PARTNERS,
    MOSAIC_VALUE = MOSAIC_PARTNERS + MAX_PARTNERS,
    MOSAIC_ANTIALIAS,
    MOSAIC_WINDOW
};

/* Makes a partner the current image, in the form that the first image has. */
static plan_partner *take_partner(image_plan *plan, const partner_sample *found, image_shape first)
{
    plan_partner *partner = plan_add_partner(plan, &found->sample, &found->sample.picture);
    if (found->to_srgb.profile)
        emit_to_srgb(plan, &found->to_srgb);
    image_shape shape = plan_shape(plan);
    if (shape.channels != first.channels || shape.type != plan->stage_type ||
        shape.planar != first.planar)
        plan_reject(plan, "its partner %s is %s, unlike it in channels or type",
                    found->sample.input.name, roccv_shape_text(shape).text);
    if (shape.type != first.type)
        emit_linear(plan, first.type, 1, -type_black(shape.type));
    return partner;
}

/* Scales the current image so that its longer side is `side`, rounding the other up. */
static resample_params fit_tile(image_plan *plan, int side, bool antialias)
{
    image_shape shape = plan_shape(plan);
    double ratio = (double)side / imax(shape.width, shape.height);
    return emit_resize(plan, imin((int)ceil(shape.width * ratio), side),
                       imin((int)ceil(shape.height * ratio), side), antialias);
}

/* The quarters go row by row, and each tile touches the centre with a corner. */
static plan_piece place_tile(image_shape tile, int quarter, int x, int y, int canvas)
{
    bool is_right = quarter % 2, is_lower = quarter / 2;
    image_rect place = {is_right ? x : 0, is_lower ? y : 0, is_right ? canvas - x : x,
                        is_lower ? canvas - y : y};
    return (plan_piece){place, is_right ? x : x - tile.width, is_lower ? y : y - tile.height};
}

static void lower_drawn(image_plan *plan, const stage_arg *args)
{
    int side = arg_int(args[MOSAIC_SIZE]);
    int x = (int)arg_item(args[MOSAIC_CENTER], 0), y = (int)arg_item(args[MOSAIC_CENTER], 1);
    if (x >= 2 * side || y >= 2 * side)
        plan_reject(plan, "the center (%d, %d) is outside the canvas of %dx%d", x, y, 2 * side,
                    2 * side);
    image_shape first = plan_shape(plan);
    plan_value own = plan_current(plan), tiles[MAX_SOURCES];
    plan_piece pieces[MAX_SOURCES];
    for (int quarter = 0; quarter < MAX_SOURCES; quarter++) {
        const partner_sample *found = quarter ? args[MOSAIC_PARTNERS + quarter - 1].partner : NULL;
        plan_resume(plan, own);
        plan_partner *partner = found ? take_partner(plan, found, first) : NULL;
        resample_params resample = fit_tile(plan, side, arg_int(args[MOSAIC_ANTIALIAS]));
        tiles[quarter] = plan_current(plan);
        pieces[quarter] = place_tile(plan_shape(plan), quarter, x, y, 2 * side);
        if (partner) {
            partner->tile = plan_shape(plan);
            partner->resample = resample;
            partner->piece = pieces[quarter];
        }
    }
    image_border border = {BORDER_CONSTANT};
    double gray = type_black(plan->stage_type) + plan_white(plan) * (114.0 / 255);
    color_of(plan, args[MOSAIC_VALUE].given ? args[MOSAIC_VALUE] : number_arg(gray), border.value);
    emit_join(plan, tiles, pieces, MAX_SOURCES, border);
}

/* How a replay finds the partner again: a file by its path, and anything else by its name. */
static bool spell_partner(file_arg *file, input_entry input, bool resolves, roccv_error *error)
{
    file->is_input = true;
    file->image = NULL;
    *file->resolved = '\0';
    return input.kind == INPUT_FILE
               ? path_print(file->path, error, "%s", input.path) &&
                     (!resolves || path_resolve_folder(input.path, file->resolved, error))
               : path_print(file->path, error, INPUT_PREFIX "%s", input.name);
}

static stage_arg find_partner(image_plan *plan, const stage_arg *args, int index,
                              file_arg *spelling)
{
    const plan_options *options = plan->options;
    partner_request request = {args[MOSAIC_PARTNERS + index].file, draw_bits(plan),
                               arg_int(args[MOSAIC_WINDOW])};
    if (!options->partners.find || plan->failed)
        return (stage_arg){0};
    const partner_sample *found =
        options->partners.find(options->partners.state, options, request, plan->error);
    plan->failed =
        !found || (options->replay && !spell_partner(spelling, found->sample.input,
                                                     options->replay_folder, plan->error));
    return (stage_arg){.given = true, .file = spelling, .partner = found};
}

static void lower_mosaic(image_plan *plan, const stage_arg *args)
{
    double side = args[MOSAIC_SIZE].number, center[2];
    for (int axis = 0; axis < 2; axis++) {
        double drawn = fmax(floor(side * (0.5 + draw_between(plan, 0, 1))), 1);
        center[axis] = args[MOSAIC_CENTER].given ? arg_item(args[MOSAIC_CENTER], axis) : drawn;
    }
    file_arg spellings[MAX_PARTNERS];
    stage_arg drawn[MAX_STAGE_ARGS] = {number_arg(side),
                                       list_arg(center, 2), [MOSAIC_VALUE] = args[MOSAIC_VALUE],
                                       args[MOSAIC_ANTIALIAS]};
    for (int i = 0; i < MAX_PARTNERS; i++)
        drawn[MOSAIC_PARTNERS + i] = find_partner(plan, args, i, &spellings[i]);
    plan_drawn_copy(plan, &stage_mosaic, lower_drawn, drawn);
    follow_partners(plan);
}

static arg_conflict check_mosaic(const stage_arg *args)
{
    if (arg_is_random(args[MOSAIC_WINDOW]))
        return (arg_conflict){"window cannot be drawn", MOSAIC_WINDOW};
    return (arg_conflict){arg_length(args[MOSAIC_CENTER]) > 2 ? "center must be X:Y" : NULL,
                          MOSAIC_CENTER};
}

static bool reformat_mosaic(const stage_arg *args, result_format *format)
{
    (void)args;
    format->has_overlays = true;
    return false;
}

#define PARTNER_ARG(name, where)                                                                \
    {                                                                                           \
        name, "the image at the " where "; drawn if not given", ARG_INPUT, .presence = OPTIONAL \
    }

const stage_def stage_mosaic = {
    .name = "mosaic",
    .summary =
        "put the image and three other inputs around a random point of a canvas of twice the size",
    .reference = "Ultralytics' Mosaic",
    .tolerance = "within one level, given the same random parameters",
    .examples = WORDS("mosaic=320", "mosaic=7..40,center=5:9,value=9:200:31,antialias=1"),
    .positional = 1,
    .args = {{"size", "the longer side of each image", ARG_NUMBER, WHOLE(1, ROCCV_MAX_SIDE / 2.0),
              .presence = REQUIRED},
             {"center", "X:Y of the point; drawn from the middle half of each side if not given",
              ARG_LIST, WHOLE(1, ROCCV_MAX_SIDE), .presence = OPTIONAL, .is_xy = true},
             PARTNER_ARG("second", "top right"),
             PARTNER_ARG("third", "bottom left"),
             PARTNER_ARG("fourth", "bottom right"),
             {"value", "the canvas's colour; 114 of 255 if not given", ARG_CHANNELS, ANY_NUMBER,
              .is_color = true, .presence = OPTIONAL},
             SWITCH_ARG("antialias", "0 samples as OpenCV does, with no smoothing", 0),
             {"window", "the others are drawn from this many inputs before it", ARG_NUMBER,
              WHOLE(1, INT32_MAX), .fallback.number = 128}},
    .mode = DRAWS_STAGES,
    .lower = lower_mosaic,
    .is_geometric = true,
    .needs_partners = true,
    .check = check_mosaic,
    .reformat = reformat_mosaic,
};
