#include "lib/pipeline/pipeline.h"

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

static result_format reformat(const roccv_pipeline *pipeline, result_format format)
{
    FOR_EACH (stage, &pipeline->stages) {
        if (stage->def->reformat)
            stage->def->reformat(stage->args, &format);
    }
    return format;
}

result_format pipeline_format(const roccv_pipeline *pipeline, element_type type)
{
    return reformat(pipeline, (result_format){.type = type});
}

bool roccv_pipeline_gives_planar(const roccv_pipeline *pipeline, bool takes_planar)
{
    return reformat(pipeline, (result_format){.planar = takes_planar}).planar;
}

bool stage_print(byte_buffer *text, const pipeline_stage *stage, path_spelling spelling,
                 roccv_error *error)
{
    if (!buffer_print(text, error, "%s%s", text->size ? "|" : "", stage->def->name))
        return false;
    int count = stage_arg_count(stage->def), printed = 0;
    for (int place = 0; place <= count; place++)
        for (int i = 0; i <= count; i++) {
            const arg_def *def = i < count ? &stage->def->args[i] : &probability_def;
            stage_arg arg = i < count ? stage->args[i] : stage->probability;
            if (!arg.given || arg.place != place)
                continue;
            bool has_key = arg.keyed || i != printed || i >= stage->def->positional;
            if (!buffer_print(text, error, "%c%s%s", printed++ ? ',' : '=',
                              has_key ? def->name : "", has_key ? "=" : "") ||
                !(arg.file ? file_arg_print(text, arg.file, spelling, error)
                           : arg_print(text, def, arg, error)))
                return false;
        }
    return true;
}

bool pipeline_print(byte_buffer *text, const roccv_pipeline *pipeline, const char *folder,
                    roccv_error *error)
{
    FOR_EACH (stage, &pipeline->stages)
        if (!stage_print(text, stage, (path_spelling){folder}, error))
            return false;
    return true;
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
    FOR_EACH (stage, &pipeline->stages)
        for (int arg = 0; arg < MAX_STAGE_ARGS; arg++) {
            free((void *)stage->args[arg].list);
            file_arg_free(stage->args[arg].file);
        }
    array_free(&pipeline->stages);
    buffer_free(&pipeline->text);
    buffer_free(&pipeline->files);
    free(pipeline);
}
