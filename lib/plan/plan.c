/* Lowering a pipeline for one image: each stage is drawn, checked, and asked for its steps. */
#include <stdarg.h>

#include "kernels/random.h"
#include "lib/base/error.h"
#include "lib/base/shape.h"
#include "lib/pipeline/format.h"
#include "lib/plan/draw.h"
#include "lib/plan/follow.h"
#include "lib/plan/lower.h"
#include "lib/plan/passes.h"

enum { MOST_DRAWN_STAGES = 4096 };

/* The first failure is the one that is reported. */
static void fail(image_plan *plan, roccv_reason left_out, const char *format, va_list arguments)
{
    if (plan->failed)
        return;
    error_set_list(plan->error, ROCCV_BAD_INPUT, format, arguments);
    plan->error->left_out = left_out;
    plan->failed = true;
}

void plan_reject(image_plan *plan, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fail(plan, ROCCV_NOT_LEFT_OUT, format, arguments);
    va_end(arguments);
}

void plan_leave_out(image_plan *plan, roccv_reason reason, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fail(plan, reason, format, arguments);
    va_end(arguments);
}

float plan_white(const image_plan *plan)
{
    return type_white(plan->stage_type == TYPE_I8 ? TYPE_U8 : (int)plan->stage_type);
}

float plan_pixel_value(const image_plan *plan, double value)
{
    return round_to_type((float)value, plan->stage_type) - type_black(plan->stage_type) +
           type_black(plan_shape(plan).type);
}

image_shape plan_largest_shape(image_plan *plan)
{
    plan->reached = plan_shape(plan);
    const image_shape *largest = plan->options->largest;
    return largest && largest[plan->position - 1].width ? largest[plan->position - 1]
                                                        : plan->reached;
}

input_entry plan_input(image_plan *plan)
{
    plan->has_drawn = true;
    return plan->options->sample ? plan->options->sample->input
                                 : (input_entry){INPUT_SYNTH, .name = "input"};
}

/* A colour need not say how opaque it is. */
static bool lists_every_channel(const arg_def *def, stage_arg arg, image_shape shape)
{
    return !arg.list || arg.count == shape.channels ||
           (def->is_color && shape.alpha && arg.count == 3);
}

static void check_channel_lists(image_plan *plan, const stage_def *stage, const stage_arg *args)
{
    int channels = plan_shape(plan).channels;
    for (int i = 0; i < stage_arg_count(stage); i++)
        if (stage->args[i].kind == ARG_CHANNELS &&
            !lists_every_channel(&stage->args[i], args[i], plan_shape(plan)))
            plan_reject(plan, "%s%s has %d values, but the image has %d channel%s",
                        args[i].given ? "" : "the default ", stage->args[i].name, args[i].count,
                        channels, channels == 1 ? "" : "s");
}

/* Kernels compute on u8 and f32 alone. The conversions fuse with their neighbours. */
static void lower_widened(image_plan *plan, const stage_def *stage, const stage_arg *args)
{
    element_type stored = plan->stage_type, wide = stored == TYPE_I8 ? TYPE_U8 : TYPE_F32;
    emit_linear(plan, wide, 1, -type_black(stored));
    stage->lower(plan, args);
    emit_linear(plan, stored, 1, type_black(stored));
}

path_spelling plan_spelling(const image_plan *plan)
{
    const plan_options *options = plan->options;
    return (path_spelling){options->replay_folder, options->sample ? &options->sample->input : NULL,
                           plan->open_blends > 0};
}

static void apply_stage(image_plan *plan, const stage_def *stage, const stage_arg *args)
{
    pipeline_stage filled = {.def = stage};
    for (int i = 0; i < stage_arg_count(stage); i++)
        filled.args[i] = args[i].given ? args[i] : stage->args[i].fallback;

    plan->stage_type = plan_shape(plan).type;
    if (stage->mode == TAKES_U8 && plan->stage_type != TYPE_U8)
        plan_reject(plan, "it takes u8, not %s; put convert=u8 before it",
                    roccv_type_names[plan->stage_type]);
    check_channel_lists(plan, stage, filled.args);
    if (plan->failed)
        return;

    plan->applied_count += stage->mode != DRAWS_STAGES;
    if (plan->options->replay && stage->mode != DRAWS_STAGES)
        plan->failed = !stage_print(&plan->replay, &filled, plan_spelling(plan), plan->error);

    bool is_storage_type = plan->stage_type != TYPE_U8 && plan->stage_type != TYPE_F32;
    plan_value before = plan->current;
    if (stage->mode == TAKES_U8_OR_F32 && is_storage_type)
        lower_widened(plan, stage, filled.args);
    else
        stage->lower(plan, filled.args);
    if (stage->is_geometric && stage->mode != DRAWS_STAGES)
        follow_stage(plan, before);
}

/* A geometric stage is one turn of moves, however many others it applies. */
void plan_stage(image_plan *plan, const stage_def *stage, const stage_arg args[MAX_STAGE_ARGS])
{
    if (!stage->is_geometric || plan->is_moving) {
        apply_stage(plan, stage, args);
        return;
    }
    plan->turn++;
    plan->is_moving = true;
    apply_stage(plan, plan->leader ? &stage_of_leader : stage, args);
    plan->is_moving = false;
}

/* The parser has checked the stage for an ordinary input, and for the values that it could see. */
static void check_drawn(image_plan *plan, const pipeline_stage *stage, const drawn_args *drawn)
{
    arg_conflict conflict = drawn && drawn->are_unchecked && stage->def->check
                                ? stage->def->check(drawn->args)
                                : (arg_conflict){0};
    if (conflict.cause)
        plan_reject(plan, "%s", conflict.cause);

    image_shape shape = plan_shape(plan);
    if (!stage_has_branches(stage->def) ||
        (shape.type == TYPE_U8 && shape.channels == 3 && !shape.planar))
        return;
    format_conflict differing =
        stage_format_conflict(stage, (result_format){shape.type, shape.channels, shape.planar});
    if (*differing.cause)
        plan_reject(plan, "branch %d: %s", differing.branch + 1, differing.cause);
}

static void draw_and_lower(image_plan *plan, const pipeline_stage *stage, uint64_t key)
{
    drawn_args drawn;
    plan->draw_key = key;
    plan->stage = stage;
    if (++plan->drawn_count > MOST_DRAWN_STAGES)
        plan_reject(plan, "the groups come to more than %d stages", MOST_DRAWN_STAGES);
    bool is_applied = draw_arguments(plan, stage, &drawn);
    check_drawn(plan, stage, is_applied ? &drawn : NULL);
    if (is_applied)
        plan_stage(plan, stage->def, drawn.args);
    if (plan->failed)
        error_prefix(plan->error, "%s", stage->def->name);
}

void plan_branch(image_plan *plan, stage_arg branches, int branch, int turn)
{
    uint64_t key = plan->draw_key, count = plan->draw_count, index = 0;
    stage_run run = arg_branch(branches, branch);
    FOR_EACH_STAGE (stage, run)
        if (!plan->failed)
            draw_and_lower(plan, stage, random_bits(draw_branch_key(key, turn), index++));
    plan->draw_key = key;
    plan->draw_count = count;
}

void emit_upright(image_plan *plan, int orientation)
{
    if (orientation >= 5)
        emit_transpose(plan);
    if (orientation_flips_x(orientation) || orientation_flips_y(orientation))
        emit_flip(plan, orientation_flips_x(orientation), orientation_flips_y(orientation));
}

/* The result's node writes the output, so it must make exactly the current image. */
static void finish_lowering(image_plan *plan)
{
    image_shape shape = plan_shape(plan);
    const plan_node *node = plan_node_at(plan, plan->current.node);
    if (plan->current.node == 0 || node_is_given(node) || step_traits(&node->step)->runs_on_host ||
        !shape_same_size(shape, node->shape))
        emit_layout(plan, shape.planar);
    plan->result = shape;
    if (plan->options->replay && plan->applied_count == 0 && !plan->failed)
        plan->failed = !buffer_print(&plan->replay, plan->error, "copy");
}

bool plan_begin(image_plan *plan, const plan_options *options, image_shape input, int orientation,
                int position, roccv_error *error)
{
    plan->options = options;
    plan->error = error;
    plan->premises.pipeline = 0;
    plan->has_drawn = plan->failed = plan->is_moving = plan->follows = plan->has_boxes = false;
    plan->pieces.count = plan->moves.count = plan->boxes.count = plan->figures.used = 0;
    plan->position = position;
    plan->leader = NULL;
    plan->applied_count = plan->side_count = plan->turn = plan->open_blends = 0;
    plan->drawn_count = plan->partner_count = 0;
    plan->current = (plan_value){0, shape_rect(input)};
    plan->findings.count = 0;
    plan->tiles = (tile_grid){0};
    measures_clear(&plan->measures);
    plan->nodes.count = plan->ops.count = plan->constants.size = plan->replay.size = 0;
    if (!array_append(&plan->nodes, error, (plan_node){.shape = input}))
        return false;

    if (input.channels == 2)
        plan_reject(plan, "stages take 1, 3 or 4 channels, not 2");
    if (input.type >= TYPE_U32)
        plan_reject(plan, "no stage takes %s", roccv_type_names[input.type]);
    emit_upright(plan, orientation);
    plan->upright = plan_shape(plan);
    return true;
}

bool plan_finish(image_plan *plan)
{
    finish_lowering(plan);
    if (plan->failed)
        return false;

    plan->decode_divisor = 1;
    if (plan->options->scales_decode)
        plan_scale_decode(plan);
    plan_find_regions(plan);
    if (plan->options->level == PLAN_FUSED)
        plan_fuse(plan);
    plan_lay_out(plan);
    return true;
}

bool plan_image(image_plan *plan, const plan_options *options, image_shape input, int orientation,
                uint64_t key, roccv_error *error)
{
    if (!plan_begin(plan, options, input, orientation, 0, error))
        return false;
    if (options->to_srgb.profile)
        emit_to_srgb(plan, &options->to_srgb);
    if (options->leader)
        follow_in_proportion(plan, options->leader);
    else if (options->sample)
        follow_sample(plan, options->sample);
    FOR_EACH_STAGE (stage, pipeline_run(options->pipeline)) {
        if (plan->failed || (options->stage_limit && plan->position == options->stage_limit))
            break;
        plan->reached = (image_shape){0};
        draw_and_lower(plan, stage, random_bits(key, (uint64_t)plan->position++));
        /* What follows the views or the tiles draws afresh for each. */
        if (stage->def->tiles)
            key = draw_branch_key(key, plan->tile);
        if (stage->def->branching == BRANCHES_ARE_VIEWS)
            key = draw_branch_key(key, options->view);
    }
    follow_finish(plan);
    return plan_finish(plan);
}

static plan_premises premises_of(const plan_options *options, const image_info *info)
{
    bool is_alone = !options->replay && !options->stage_limit && !options->leader &&
                    !options->to_srgb.profile && !options->sample->picture.next;
    return (plan_premises){is_alone ? options->pipeline->serial : 0,
                           options->max_pixels,
                           info->shape,
                           info->orientation,
                           options->view,
                           options->level,
                           options->scales_decode,
                           options->takes_measures};
}

static bool are_same_premises(const plan_premises *a, const plan_premises *b)
{
    return a->pipeline == b->pipeline && a->max_pixels == b->max_pixels &&
           shape_same(a->input, b->input) && a->input.alpha == b->input.alpha &&
           a->orientation == b->orientation && a->view == b->view && a->level == b->level &&
           a->scales_decode == b->scales_decode && a->takes_measures == b->takes_measures;
}

static bool follows_from_premises(const image_plan *plan)
{
    FOR_EACH (stage, &plan->options->pipeline->stages)
        if (stage->def->needs_largest_shape || stage->def->needs_partners)
            return false;
    return !plan->has_drawn && !plan->side_count && !plan->has_boxes;
}

bool plan_picture(image_plan *plan, const plan_options *options, const image_info *info,
                  uint64_t seed, int copy, roccv_error *error)
{
    plan_premises premises = premises_of(options, info);
    if (premises.pipeline && are_same_premises(&premises, &plan->premises)) {
        plan->options = options;
        return true;
    }
    input_entry input = options->sample->input;
    plan->tile = copy % input_tiles(input);
    if (!plan_image(plan, options, info->shape, info->orientation,
                    plan_key(seed, input.name, input_draw(input, copy / input_tiles(input))),
                    error))
        return false;
    if (follows_from_premises(plan))
        plan->premises = premises;
    return true;
}

void plan_free(image_plan *plan)
{
    array_free(&plan->moves);
    array_free(&plan->boxes);
    array_free(&plan->findings);
    measures_free(&plan->measures);
    figure_pool_free(&plan->figures);
    buffer_free(&plan->replay);
    array_free(&plan->nodes);
    array_free(&plan->ops);
    array_free(&plan->pieces);
    buffer_free(&plan->constants);
}
