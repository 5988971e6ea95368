/* A parsed pipeline: stages with their arguments, and presets expanded. */
#pragma once

#include "lib/base/array.h"
#include "lib/pipeline/file_arg.h"
#include "lib/pipeline/stage.h"
#include "lib/roccv.h"

enum { MAX_STAGES = 256, MAX_VIEWS = 256 };

struct pipeline_stage {
    const stage_def *def;
    stage_arg args[MAX_STAGE_ARGS]; /* it owns what they point to */
    stage_arg probability;
    int descendants;   /* the stages of its branches, which come right after it */
    int branch_length; /* if it begins a branch: how many stages that has, with their descendants */
};

typedef struct {
    char text[48];
} view_name;

struct roccv_pipeline {
    uint64_t serial;              /* which no other has, even once this one is freed */
    ARRAY(pipeline_stage) stages; /* the whole tree, in the order in which it is written */
    ARRAY(view_name) views;       /* none, unless it has the stage `views` */
    byte_buffer text;
    byte_buffer files; /* the paths of those that it was read from, each ending with a NUL */
};

/* A pipeline, or one of a stage's branches. */
typedef struct {
    const pipeline_stage *first, *end;
} stage_run;

/* `stage` points to each in turn, and passes over their descendants. */
// NOLINTBEGIN(bugprone-macro-parentheses): it is declared here
#define FOR_EACH_STAGE(stage, run)                                     \
    for (const pipeline_stage *stage = (run).first; stage < (run).end; \
         stage += 1 + stage->descendants)
// NOLINTEND(bugprone-macro-parentheses)

static inline stage_run pipeline_run(const roccv_pipeline *pipeline)
{
    return (stage_run){pipeline->stages.items, pipeline->stages.items + pipeline->stages.count};
}

stage_run arg_branch(stage_arg branches, int index);

/* The argument `p`, which every stage takes. */
extern const arg_def probability_def;

/* Positions count the stages that are in no branch. */
int pipeline_length(const roccv_pipeline *pipeline);
const pipeline_stage *pipeline_stage_at(const roccv_pipeline *pipeline, int position);

/* The branch that makes one view of the stage `views`. */
int views_branch_of(const stage_arg *args, int view);
enum { VIEWS_BRANCHES, VIEWS_COUNT, VIEWS_NAMES };

/* From how many samples back its partners are drawn; 0 if it takes none. */
int pipeline_partner_window(const roccv_pipeline *pipeline);

/* Those in branches count too. */
int stage_earlier_of_its_kind(const roccv_pipeline *pipeline, const pipeline_stage *stage);

bool pipeline_has_measures(const roccv_pipeline *pipeline);

/* The first that `traces_objects`, or NULL. */
const pipeline_stage *pipeline_tracing_stage(const roccv_pipeline *pipeline);

/* As it was given, or else its default. */
static inline stage_arg stage_argument(const pipeline_stage *stage, int index)
{
    stage_arg arg =
        stage->args[index].given ? stage->args[index] : stage->def->args[index].fallback;
    if (stage->def->args[index].kind == ARG_BRANCHES)
        arg.branches = stage + 1;
    return arg;
}

/* Appends a stage to `text`, after a bar unless it is the first, so that it parses the same. */
bool stage_print(byte_buffer *text, const pipeline_stage *stage, path_spelling spelling,
                 roccv_error *error);

bool stage_print_name(byte_buffer *text, const char *name, path_spelling spelling,
                      roccv_error *error);

/* The whole pipeline, with paths that lead from `folder`, which is resolved. */
bool pipeline_print(byte_buffer *text, const roccv_pipeline *pipeline, const char *folder,
                    roccv_error *error);

/* Reads such a text back. `root` is empty, or ends with a slash. */
roccv_pipeline *pipeline_parse_at(const char *text, const char *root, roccv_error *error);

/* Appends the paths or patterns of the files that its stages name, each ending with a NUL. */
bool pipeline_list_side_files(const roccv_pipeline *pipeline, byte_buffer *patterns,
                              roccv_error *error);

/* Whether a stage must see the pixels before the rest can be planned. */
bool pipeline_looks(const roccv_pipeline *pipeline);

/* How many stages there are up to and with the one that tiles; or 0. */
int pipeline_tiling_end(const roccv_pipeline *pipeline);

/* For a way in that has a set number of results for each input. */
bool pipeline_check_untiled(const roccv_pipeline *pipeline, roccv_error *error);
