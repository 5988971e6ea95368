/* Adding up several treatments of one image. No flat pipeline can say that, so it is the one thing
 * that a replay keeps in parentheses. */
#include "lib/base/shape.h"
#include "lib/pipeline/argument.h"
#include "lib/plan/lower.h"
#include "lib/plan/passes.h"

static void record(image_plan *plan, const char *text)
{
    if (plan->options->replay && !plan->failed)
        plan->failed = !buffer_print(&plan->replay, plan->error, "%s", text);
}

static void add_to(image_plan *plan, plan_value sum, float weight)
{
    image_shape shape = plan_shape(plan), first = plan_shape_of(plan, sum);
    if (!shape_same_size(shape, first))
        plan_reject(plan, "results of %dx%d and %dx%d cannot be blended", first.width, first.height,
                    shape.width, shape.height);
    emit_linear(plan, TYPE_F32, -weight, 0);
    plan_value negated = plan_current(plan);
    plan_resume(plan, sum);
    emit_combine(plan, negated, (combine_params){COMBINE_SUBTRACT});
}

void plan_blend(image_plan *plan, stage_arg weights,
                void (*lower_part)(image_plan *plan, const stage_arg *args, int part),
                const stage_arg *args)
{
    plan_value source = plan_current(plan), sum = source;
    element_type type = TYPE_U8;
    size_t moves = plan->moves.count;
    if (plan->options->replay && !plan->failed)
        plan->failed = !stage_print_name(&plan->replay, "group=", plan_spelling(plan), plan->error);

    plan->open_blends++;
    for (int part = 0; part < arg_length(weights); part++) {
        int applied = plan->applied_count;
        record(plan, "(");
        plan_resume(plan, source);
        lower_part(plan, args, part);
        record(plan, plan->applied_count > applied ? ")," : "copy),");
        if (plan->moves.count > moves)
            plan_reject(plan, "masks and boxes cannot follow a blend of copies that have moved");
        type = plan_shape(plan).type;
        if (part == 0)
            emit_linear(plan, TYPE_F32, (float)arg_item(weights, part), 0);
        else
            add_to(plan, sum, (float)arg_item(weights, part));
        sum = plan_current(plan);
    }
    plan->open_blends--;
    plan->applied_count++;

    record(plan, "blend=");
    if (plan->options->replay && !plan->failed)
        plan->failed =
            !arg_print(&plan->replay, &(arg_def){.kind = ARG_LIST}, weights, plan->error);
    if (type != TYPE_F32)
        emit_linear(plan, type, 1, 0);
}
