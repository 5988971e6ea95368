#include "lib/pipeline/check.h"

#include "lib/pipeline/format.h"

#include <stdio.h>
#include <strings.h>

static bool check_values(const pipeline_text *source, const stage_def *def, const stage_arg *args,
                         const stage_places *places)
{
    arg_conflict conflict = def->check ? def->check(args) : (arg_conflict){0};
    return !conflict.cause ||
           MISTAKE(source, args[conflict.arg].given ? places->args[conflict.arg] : places->name,
                   "%s", conflict.cause);
}

/* Each value of a choice is tried beside the first of the others. What only a draw can show fails
 * its input. */
static bool check_arguments(const pipeline_text *source, const pipeline_stage *stage,
                            const stage_places *places)
{
    const stage_def *def = stage->def;
    stage_arg args[MAX_STAGE_ARGS] = {0};
    for (int i = 0; i < stage_arg_count(def); i++) {
        if (def->args[i].presence == REQUIRED && !stage->args[i].given)
            return MISTAKE(source, places->name, "%s needs its %s, as in %s", def->name,
                           def->args[i].name, def->examples[0]);
        args[i] = stage_argument(stage, i);
    }
    bool is_sound = check_values(source, def, args, places);
    for (int i = 0; i < stage_arg_count(def); i++) {
        while (is_sound && args[i].next) {
            args[i] = *args[i].next;
            is_sound = check_values(source, def, args, places);
        }
        args[i] = stage_argument(stage, i);
    }
    return is_sound;
}

static bool check_place(const pipeline_text *source, const pipeline_stage *stage,
                        const stage_places *places, const stage_context *context)
{
    const stage_def *def = stage->def;
    if (context->owner &&
        (def->needs_largest_shape || def->tiles || def->branching == BRANCHES_ARE_VIEWS))
        return MISTAKE(source, places->name, "%s cannot stand inside %s", def->name,
                       context->owner->name);
    return !def->needs_partners || !context->follows_stage ||
           MISTAKE(source, places->name,
                   "%s must come before any other stage, since it takes other inputs as they are",
                   def->name);
}

static bool check_order(const pipeline_text *source, const pipeline_stage *stage,
                        const stage_places *places, const roccv_pipeline *pipeline)
{
    const stage_def *def = stage->def;
    if (def->tiles && (pipeline->views.count || stage->probability.given ||
                       stage_earlier_of_its_kind(pipeline, stage)))
        return MISTAKE(source, places->name,
                       "%s can stand only once, before any views, and takes no p", def->name);
    for (const pipeline_stage *other = pipeline->stages.items; def->follows && other < stage;
         other++)
        if (strcmp(other->def->name, def->follows) == 0)
            return true;
    return !def->follows || MISTAKE(source, places->name, "%s goes on from %s: write %s|%s",
                                    def->name, def->follows, def->follows, def->name);
}

/* A name that several views share is followed by a number, as no name is. */
static view_name name_view(const stage_arg *args, int view, int count)
{
    stage_arg names = args[VIEWS_NAMES];
    const char *own = names.given ? arg_name(names, views_branch_of(args, view)) : "";
    int before = 0, sharing = 0;
    for (int other = 0; other < count; other++)
        if (!names.given || strcmp(own, arg_name(names, views_branch_of(args, other))) == 0) {
            sharing++;
            before += other < view;
        }
    view_name name;
    snprintf(name.text, sizeof name.text, sharing > 1 || !*own ? "%s%d" : "%s", own, before);
    return name;
}

static bool name_views(const pipeline_text *source, const pipeline_stage *stage,
                       const stage_places *places, roccv_pipeline *pipeline)
{
    stage_arg args[] = {stage_argument(stage, VIEWS_BRANCHES), stage_argument(stage, VIEWS_COUNT),
                        stage_argument(stage, VIEWS_NAMES)};
    int count = 0;
    for (int i = 0; i < args[VIEWS_BRANCHES].count; i++)
        count += (int)arg_item(args[VIEWS_COUNT], i);
    if (pipeline->views.count > 0)
        return MISTAKE(source, places->name, "a pipeline can have views only once");
    if (stage->probability.given)
        return MISTAKE(source, places->args[COUNT_OF(args)],
                       "views cannot take p: every input has all its views");
    if (count > MAX_VIEWS)
        return MISTAKE(source, places->args[VIEWS_COUNT], "there can be at most %d views",
                       MAX_VIEWS);

    for (int view = 0; view < count; view++) {
        view_name name = name_view(args, view, count);
        FOR_EACH (other, &pipeline->views)
            if (strcasecmp(other->text, name.text) == 0)
                return MISTAKE(source, places->args[VIEWS_NAMES], "two views would be called %s",
                               name.text);
        if (!array_append(&pipeline->views, source->error, name))
            return false;
    }
    return true;
}

bool stage_check(const pipeline_text *source, const pipeline_stage *stage,
                 const stage_places *places, stage_context *context, roccv_pipeline *pipeline)
{
    if (!check_arguments(source, stage, places) || !check_place(source, stage, places, context) ||
        !check_order(source, stage, places, pipeline) ||
        (stage->def->branching == BRANCHES_ARE_VIEWS &&
         !name_views(source, stage, places, pipeline)))
        return false;
    format_conflict conflict = stage_format_conflict(stage, context->format);
    if (*conflict.cause)
        return MISTAKE(source,
                       conflict.branch < 0 ? places->args[conflict.arg]
                                           : places->branches[conflict.branch],
                       "%s", conflict.cause);
    context->format = stage_format(stage, context->format);
    context->follows_stage = true;
    return true;
}
