#include "lib/pipeline/pipeline.h"

#include "lib/base/error.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "lib/pipeline/argument.h"

const arg_def probability_def = {
    .name = "p",
    .help = "the probability that the stage is applied",
    .kind = ARG_NUMBER,
    .max = 1,
    .fallback.number = 1,
};

stage_run arg_branch(stage_arg branches, int index)
{
    const pipeline_stage *first = branches.branches;
    while (index-- > 0)
        first += first->branch_length;
    return (stage_run){first, first + first->branch_length};
}

int pipeline_length(const roccv_pipeline *pipeline)
{
    int length = 0;
    FOR_EACH_STAGE (stage, pipeline_run(pipeline))
        length++;
    return length;
}

const pipeline_stage *pipeline_stage_at(const roccv_pipeline *pipeline, int position)
{
    const pipeline_stage *stage = pipeline->stages.items;
    while (position-- > 0)
        stage += 1 + stage->descendants;
    return stage;
}

int views_branch_of(const stage_arg *args, int view)
{
    int branch = 0;
    while ((view -= (int)arg_item(args[VIEWS_COUNT], branch)) >= 0)
        branch++;
    return branch;
}

int roccv_pipeline_view_count(const roccv_pipeline *pipeline)
{
    return imax((int)pipeline->views.count, 1);
}

const char *roccv_pipeline_view(const roccv_pipeline *pipeline, int index)
{
    return (size_t)index < pipeline->views.count ? pipeline->views.items[index].text : NULL;
}

int pipeline_partner_window(const roccv_pipeline *pipeline)
{
    int window = 0;
    FOR_EACH (stage, &pipeline->stages)
        if (stage->def->needs_partners)
            window = imax(window, arg_int(stage_argument(stage, stage_arg_count(stage->def) - 1)));
    return window;
}

int stage_earlier_of_its_kind(const roccv_pipeline *pipeline, const pipeline_stage *stage)
{
    int count = 0;
    for (const pipeline_stage *other = pipeline->stages.items; other < stage; other++)
        count += other->def == stage->def;
    return count;
}

bool pipeline_has_measures(const roccv_pipeline *pipeline)
{
    FOR_EACH (stage, &pipeline->stages)
        if (stage->def->measures)
            return true;
    return false;
}

const pipeline_stage *pipeline_tracing_stage(const roccv_pipeline *pipeline)
{
    FOR_EACH (stage, &pipeline->stages)
        if (stage->def->traces_objects)
            return stage;
    return NULL;
}

static bool print_run(byte_buffer *text, stage_run run, path_spelling spelling, roccv_error *error)
{
    FOR_EACH_STAGE (stage, run)
        if (!stage_print(text, stage, spelling, error))
            return false;
    return true;
}

static bool print_branches(byte_buffer *text, stage_arg branches, path_spelling spelling,
                           roccv_error *error)
{
    spelling.is_nested = true;
    for (int i = 0; i < branches.count; i++)
        if (!buffer_print(text, error, "%s(", i ? "," : "") ||
            !print_run(text, arg_branch(branches, i), spelling, error) ||
            !buffer_print(text, error, ")"))
            return false;
    return true;
}

static bool print_value(byte_buffer *text, const arg_def *def, stage_arg arg,
                        path_spelling spelling, roccv_error *error)
{
    return def->kind == ARG_BRANCHES ? print_branches(text, arg, spelling, error)
           : def->kind == ARG_TEXT   ? text_print_quoted(text, arg.text, spelling.is_nested, error)
           : arg.file                ? file_arg_print(text, arg.file, spelling, error)
                                     : arg_print(text, def, arg, error);
}

bool stage_print_name(byte_buffer *text, const char *name, path_spelling spelling,
                      roccv_error *error)
{
    bool is_first = text->size == 0 || (spelling.is_nested && text->data[text->size - 1] == '(');
    return buffer_print(text, error, "%s%s", is_first ? "" : "|", name);
}

bool stage_print(byte_buffer *text, const pipeline_stage *stage, path_spelling spelling,
                 roccv_error *error)
{
    if (!stage_print_name(text, stage->def->name, spelling, error))
        return false;
    int count = stage_arg_count(stage->def), printed = 0;
    for (int place = 0; place <= MAX_STAGE_ARGS; place++)
        for (int i = 0; i <= count; i++) {
            const arg_def *def = i < count ? &stage->def->args[i] : &probability_def;
            const stage_arg *arg = i < count ? &stage->args[i] : &stage->probability;
            if (!arg->given || arg->place != place)
                continue;
            bool has_key = arg->keyed || i != printed || i >= stage->def->positional;
            if (!buffer_print(text, error, "%c%s%s", printed++ ? ',' : '=',
                              has_key ? def->name : "", has_key ? "=" : "") ||
                !print_value(text, def, i < count ? stage_argument(stage, i) : *arg, spelling,
                             error))
                return false;
        }
    return true;
}

bool pipeline_print(byte_buffer *text, const roccv_pipeline *pipeline, const char *folder,
                    roccv_error *error)
{
    return print_run(text, pipeline_run(pipeline), (path_spelling){folder}, error);
}

bool pipeline_list_side_files(const roccv_pipeline *pipeline, byte_buffer *patterns,
                              roccv_error *error)
{
    FOR_EACH (stage, &pipeline->stages)
        for (int arg = 0; arg < MAX_STAGE_ARGS; arg++) {
            const file_arg *file = stage->args[arg].file;
            if (file && !buffer_add_text(patterns, file->path, error))
                return false;
        }
    return true;
}

static bool lists_file(const byte_buffer *paths, const struct stat *file)
{
    struct stat listed;
    FOR_EACH_TEXT (path, paths)
        if (stat(path, &listed) == 0 && listed.st_dev == file->st_dev &&
            listed.st_ino == file->st_ino)
            return true;
    return false;
}

bool roccv_pipeline_reads(const roccv_pipeline *pipeline, const char *path)
{
    struct stat file;
    byte_buffer patterns = {0};
    bool reads = stat(path, &file) == 0 && S_ISREG(file.st_mode) &&
                 (!pipeline_list_side_files(pipeline, &patterns, &(roccv_error){0}) ||
                  lists_file(&patterns, &file) || lists_file(&pipeline->files, &file));
    buffer_free(&patterns);
    return reads;
}

const char *roccv_pipeline_text(const roccv_pipeline *pipeline)
{
    return (const char *)pipeline->text.data;
}

void roccv_pipeline_free(roccv_pipeline *pipeline)
{
    if (!pipeline)
        return;
    FOR_EACH (stage, &pipeline->stages) {
        for (int i = 0; i < MAX_STAGE_ARGS; i++)
            arg_free(&stage->args[i]);
        arg_free(&stage->probability);
    }
    array_free(&pipeline->views);
    array_free(&pipeline->stages);
    buffer_free(&pipeline->text);
    buffer_free(&pipeline->files);
    free(pipeline);
}

bool pipeline_looks(const roccv_pipeline *pipeline)
{
    FOR_EACH (stage, &pipeline->stages)
        if (stage->def->looks)
            return true;
    return false;
}

int pipeline_tiling_end(const roccv_pipeline *pipeline)
{
    int position = 0;
    FOR_EACH_STAGE (stage, pipeline_run(pipeline))
        if (position++, stage->def->tiles)
            return position;
    return 0;
}

bool pipeline_check_untiled(const roccv_pipeline *pipeline, roccv_error *error)
{
    return !pipeline_tiling_end(pipeline) ||
           FAIL(error, ROCCV_BAD_USAGE,
                "tile is only for the command; rcrop takes one piece at random");
}
