/* Stages whose arguments are pipelines. */
#include "lib/stages/stages.h"

#define BRANCHES_ARG(help)                                    \
    {                                                         \
        "pipelines", help, ARG_BRANCHES, .presence = REQUIRED \
    }
#define WEIGHTS_ARG                                                                            \
    {                                                                                          \
        "weights", "how likely each is, against the others; all alike if not given", ARG_LIST, \
            FROM_ZERO, .presence = OPTIONAL                                                    \
    }

enum { BRANCHES, WEIGHTS };

static bool lists_every_branch(const stage_arg *args, int index)
{
    return !args[index].given || arg_length(args[index]) == args[BRANCHES].count;
}

static void lower_part(image_plan *plan, const stage_arg *args, int part)
{
    plan_branch(plan, args[BRANCHES], part, part);
}

static void lower_group(image_plan *plan, const stage_arg *args)
{
    if (args[WEIGHTS].given)
        plan_blend(plan, args[WEIGHTS], lower_part, args);
    else
        lower_part(plan, args, 0);
}

static arg_conflict check_group(const stage_arg *args)
{
    if (!args[WEIGHTS].given && args[BRANCHES].count > 1)
        return (arg_conflict){
            "a group is one pipeline, unless it has blend; to choose between several, use oneof"};
    return (arg_conflict){
        lists_every_branch(args, WEIGHTS) ? NULL : "blend needs a number for each pipeline",
        WEIGHTS};
}

const stage_def stage_group = {
    .name = "group",
    .summary = "apply several stages as one, so that they share a p; or blend the results of "
               "several pipelines",
    .reference = "its stages; for a blend, the formula",
    .tolerance = "exact; a blend is within one level",
    .examples = WORDS("group=(gauss=3|noise=5),p=0.5",
                      "group=(copy),(flip=v|gamma=2),(invert),blend=0.5:0.3:0.2"),
    .positional = 1,
    .args = {BRANCHES_ARG("the stages"),
             {"blend", "a factor for each pipeline; the results are added up", ARG_LIST, ANY_NUMBER,
              .presence = OPTIONAL}},
    .mode = DRAWS_STAGES,
    .lower = lower_group,
    .check = check_group,
};

/* Returns how many branches can be drawn. */
static int read_weights(const stage_arg *args, double weights[MAX_STAGES])
{
    int possible = 0;
    for (int i = 0; i < args[BRANCHES].count; i++) {
        weights[i] = args[WEIGHTS].given ? arg_item(args[WEIGHTS], i) : 1;
        possible += weights[i] > 0;
    }
    return possible;
}

static void lower_drawn(image_plan *plan, const stage_arg *args, int count, bool replaces)
{
    double weights[MAX_STAGES];
    read_weights(args, weights);
    for (int turn = 0; turn < count; turn++) {
        int branch = draw_weighted(plan, weights, args[BRANCHES].count);
        weights[branch] *= replaces;
        plan_branch(plan, args[BRANCHES], branch, turn);
    }
}

static void lower_oneof(image_plan *plan, const stage_arg *args)
{
    lower_drawn(plan, args, 1, false);
}

static arg_conflict check_oneof(const stage_arg *args)
{
    if (!lists_every_branch(args, WEIGHTS))
        return (arg_conflict){"weights needs a number for each pipeline", WEIGHTS};
    return (arg_conflict){
        read_weights(args, (double[MAX_STAGES]){0}) ? NULL : "some weight must be above 0",
        WEIGHTS};
}

const stage_def stage_oneof = {
    .name = "oneof",
    .summary = "apply one of several pipelines, at random",
    .reference = "torchvision's RandomChoice",
    .tolerance = "that of its stages, given the same random parameters",
    .examples = WORDS("oneof=(gauss=3),(median=3),(jpeg=30..70),weights=2:1:1",
                      "oneof=(flip=h|oneof=(invert),(rot90)),(rrc=9..40)"),
    .positional = 1,
    .args = {BRANCHES_ARG("to choose from"), WEIGHTS_ARG},
    .mode = DRAWS_STAGES,
    .lower = lower_oneof,
    .check = check_oneof,
};

enum { SOMEOF_COUNT = WEIGHTS + 1, SOMEOF_REPLACE };

static void lower_someof(image_plan *plan, const stage_arg *args)
{
    int count = args[SOMEOF_COUNT].given ? arg_int(args[SOMEOF_COUNT])
                                         : read_weights(args, (double[MAX_STAGES]){0});
    lower_drawn(plan, args, count, arg_int(args[SOMEOF_REPLACE]));
}

static arg_conflict check_someof(const stage_arg *args)
{
    arg_conflict conflict = check_oneof(args);
    double most = fmax(args[SOMEOF_COUNT].number, args[SOMEOF_COUNT].second);
    if (!conflict.cause && !arg_int(args[SOMEOF_REPLACE]) &&
        most > read_weights(args, (double[MAX_STAGES]){0}))
        return (arg_conflict){
            "n is more than there are pipelines to choose from; replace=1 allows repeats",
            SOMEOF_COUNT};
    return conflict;
}

const stage_def stage_someof = {
    .name = "someof",
    .summary = "apply some of several pipelines, in random order",
    .reference = "NumPy's choice; torchvision's RandomOrder with no n",
    .tolerance = "that of its stages, given the same random parameters",
    .examples = WORDS("someof=(invert),(gray=channels=3),(posterize=4),n=2",
                      "someof=(flip=v),(pad=1..3),(contrast=0..2),weights=1:1:3,n=0..4,replace=1"),
    .positional = 1,
    .args = {BRANCHES_ARG("to choose from"),
             WEIGHTS_ARG,
             {"n", "how many to apply; all if not given", ARG_NUMBER, WHOLE(0, MAX_STAGES),
              .presence = OPTIONAL},
             SWITCH_ARG("replace", "1 allows repeats", 0)},
    .mode = DRAWS_STAGES,
    .lower = lower_someof,
    .check = check_someof,
    .branching = BRANCHES_CHANGE_NOTHING,
};

static void lower_views(image_plan *plan, const stage_arg *args)
{
    plan_branch(plan, args[BRANCHES], views_branch_of(args, plan->options->view),
                plan->options->view);
}

static arg_conflict check_views(const stage_arg *args)
{
    if (arg_is_random(args[VIEWS_COUNT]))
        return (arg_conflict){"count cannot be drawn: every input has all its views", VIEWS_COUNT};
    if (args[VIEWS_COUNT].list && !lists_every_branch(args, VIEWS_COUNT))
        return (arg_conflict){"count needs one number, or one for each pipeline", VIEWS_COUNT};
    bool names_all = !args[VIEWS_NAMES].given || args[VIEWS_NAMES].count == args[BRANCHES].count;
    return (arg_conflict){names_all ? NULL : "names needs a name for each pipeline", VIEWS_NAMES};
}

const stage_def stage_views = {
    .name = "views",
    .summary = "make several results of each input, from one decode",
    .reference = "its stages",
    .tolerance = "that of its stages, given the same random parameters",
    .examples = WORDS("views=(rrc=224),(rrc=96),count=2:8,names=global:local"),
    .positional = 1,
    .args = {BRANCHES_ARG("one for each kind of view"),
             {"count", "how many views each makes, each with its own random parameters", ARG_LIST,
              WHOLE(1, MAX_VIEWS), .fallback.number = 1},
             {"names", "of the kinds; views that share one are numbered from 0", ARG_NAMES,
              .presence = OPTIONAL}},
    .mode = DRAWS_STAGES,
    .lower = lower_views,
    .check = check_views,
    .branching = BRANCHES_ARE_VIEWS,
};
