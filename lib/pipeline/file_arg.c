#include "lib/pipeline/file_arg.h"

#include <stdlib.h>

#include "lib/base/bytes.h"
#include "lib/base/error.h"
#include "lib/codec/synth/synth.h"

/* A quoted token lies just inside its marks, and any within it are doubled. */
bool text_unquote(const pipeline_text *source, text_span text, char words[PATH_MAX])
{
    char mark = text.start[-1];
    bool is_quoted = mark == '"' || mark == '\'';
    size_t size = 0;
    for (const char *at = text.start; at < text.end; at += is_quoted && *at == mark ? 2 : 1) {
        if (size + 1 == PATH_MAX)
            return MISTAKE(source, text, "this is too long: the limit is %d bytes", PATH_MAX - 1);
        words[size++] = *at;
    }
    words[size] = '\0';
    return true;
}

static bool locate(file_arg *file, const char *typed, const char *root, roccv_error *error)
{
    if (HAS_SIGNATURE(typed, strlen(typed), 0, SYNTH_PREFIX) ||
        (file->is_input && HAS_SIGNATURE(typed, strlen(typed), 0, INPUT_PREFIX)))
        return path_print(file->path, error, "%s", typed);
    return path_print(file->path, error, "%s%s", root && typed[0] != '/' ? root : "", typed) &&
           path_resolve_folder(file->path, file->resolved, error);
}

static bool read_if_constant(file_arg *file, arg_kind kind, roccv_error *error)
{
    if (kind == ARG_FONT)
        return (file->font = font_read(file->path, error));
    if (file->is_input || (file->resolved[0] && side_path_varies(file->path)))
        return true;
    file->image = side_image_read(file->path, file->color, error);
    return file->image != NULL;
}

bool file_arg_parse(const pipeline_text *source, text_span text, const arg_def *def,
                    file_arg **file)
{
    *file = calloc(1, sizeof **file);
    if (!*file)
        return FAIL_NO_MEMORY(source->error);
    (*file)->color = def->color;
    (*file)->is_input = def->kind == ARG_INPUT;
    char typed[PATH_MAX];
    roccv_error fault;
    if (!text_unquote(source, text, typed))
        return false;
    if (locate(*file, typed, source->root, &fault) && read_if_constant(*file, def->kind, &fault))
        return true;
    if (fault.status == ROCCV_MACHINE_FAILED)
        return FAIL(source->error, fault.status, "%s", fault.message);
    return MISTAKE(source, text, "%s%s", fault.message,
                   *text.end == ',' && !strchr("\"'", text.start[-1])
                       ? " (a path with a comma goes in quotes)"
                       : "");
}

void file_arg_free(file_arg *file)
{
    if (file) {
        side_image_free(file->image);
        font_free(file->font);
    }
    free(file);
}

const side_image *file_arg_image(const file_arg *file, input_sample *sample, roccv_error *error)
{
    if (file->image)
        return file->image;
    if (sample && sample->input.path)
        return side_image_of(sample, file->path, file->color, error);
    error_set(error, ROCCV_BAD_INPUT, "%s: these images have no names to put in the path",
              file->path);
    return NULL;
}

bool file_arg_print(byte_buffer *text, const file_arg *file, path_spelling spelling,
                    roccv_error *error)
{
    char relative[PATH_MAX], filled[PATH_MAX];
    bool moves = spelling.folder && file->resolved[0],
         fills = spelling.input && !file->image && !file->font && !file->is_input;
    const char *path = moves ? relative : file->path;
    return (!moves || path_relative(spelling.folder, file->resolved, relative, error)) &&
           (!fills || side_path(path, *spelling.input, filled, error)) &&
           text_print_quoted(text, fills ? filled : path, spelling.is_nested, error);
}
