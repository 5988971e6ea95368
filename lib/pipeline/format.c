#include "lib/pipeline/format.h"

#include <stdio.h>

static result_format run_format(stage_run run, result_format format)
{
    FOR_EACH_STAGE (stage, run)
        format = stage_format(stage, format);
    return format;
}

/* What any branch may do, the stage may. */
static result_format branches_format(stage_arg branches, result_format before)
{
    result_format all = run_format(arg_branch(branches, 0), before);
    for (int i = 1; i < branches.count; i++) {
        result_format one = run_format(arg_branch(branches, i), before);
        all.normalised |= one.normalised;
        all.thresholded |= one.thresholded;
        all.drops_alpha |= one.drops_alpha;
        all.is_coded |= one.is_coded;
        all.has_overlays |= one.has_overlays;
        all.tensor = all.tensor ? all.tensor : one.tensor;
    }
    return all;
}

result_format stage_format(const pipeline_stage *stage, result_format before)
{
    if (stage_has_branches(stage->def))
        return branches_format(stage_argument(stage, 0), before);
    if (stage->def->reformat)
        stage->def->reformat(stage->args, &before);
    return before;
}

result_format pipeline_format(const roccv_pipeline *pipeline, element_type type)
{
    return run_format(pipeline_run(pipeline), usual_format(type));
}

bool roccv_pipeline_gives_planar(const roccv_pipeline *pipeline, bool takes_planar)
{
    return run_format(pipeline_run(pipeline), (result_format){TYPE_U8, 3, takes_planar}).planar;
}

static bool are_alike(result_format a, result_format b)
{
    return a.type == b.type && a.channels == b.channels && a.planar == b.planar;
}

static roccv_shape_name describe(result_format format)
{
    roccv_shape_name name;
    snprintf(name.text, sizeof name.text, "%d channel%s of %s in %s", format.channels,
             format.channels == 1 ? "" : "s", roccv_type_names[format.type],
             format.planar ? "chw" : "hwc");
    return name;
}

static void compare_branches(format_conflict *conflict, const pipeline_stage *stage,
                             result_format before)
{
    stage_arg branches = stage_argument(stage, 0);
    bool keeps = stage->def->branching == BRANCHES_CHANGE_NOTHING || stage->probability.given;
    result_format wanted = keeps ? before : run_format(arg_branch(branches, 0), before);
    for (int i = 0; i < branches.count && !*conflict->cause; i++) {
        result_format made = run_format(arg_branch(branches, i), before);
        if (stage->def->branching == BRANCHES_ARE_VIEWS)
            wanted.channels = made.channels;
        conflict->branch = i;
        if (!are_alike(made, wanted))
            snprintf(conflict->cause, sizeof conflict->cause,
                     "this pipeline gives %s, but %s %s; results must agree in type and layout",
                     describe(made).text,
                     keeps ? "when it is not applied there are" : "the first gives",
                     describe(wanted).text);
    }
}

static bool alternatives_agree(const pipeline_stage *stage, int index, result_format before)
{
    pipeline_stage other = *stage;
    for (const stage_arg *value = stage->args[index].next; value; value = value->next) {
        other.args[index] = *value;
        if (!are_alike(stage_format(&other, before), stage_format(stage, before)))
            return false;
    }
    return true;
}

format_conflict stage_format_conflict(const pipeline_stage *stage, result_format before)
{
    const stage_def *def = stage->def;
    format_conflict conflict = {"", -1, stage_arg_count(def)};
    if (stage_has_branches(def))
        compare_branches(&conflict, stage, before);
    if (!def->reformat)
        return conflict;

    if (stage->probability.given && def->reformat(stage->args, &(result_format){0}))
        snprintf(conflict.cause, sizeof conflict.cause,
                 "%s cannot take p: the results would differ in type, channels or layout",
                 def->name);
    for (int i = 0; i < stage_arg_count(def) && !*conflict.cause; i++)
        if (!alternatives_agree(stage, conflict.arg = i, before))
            snprintf(conflict.cause, sizeof conflict.cause,
                     "with this choice the results would differ in type, channels or layout");
    return conflict;
}
