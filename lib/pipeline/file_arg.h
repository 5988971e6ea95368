/* An argument that names a file. */
#pragma once

#include "lib/base/path.h"
#include "lib/draw/font.h"
#include "lib/pipeline/side_file.h"
#include "lib/pipeline/stage.h"
#include "lib/pipeline/text.h"

#define INPUT_PREFIX "input:"

struct file_arg {
    char path[PATH_MAX];     /* as typed; a pattern */
    char resolved[PATH_MAX]; /* empty if it is no file */
    roccv_color color;
    bool is_input;     /* an ARG_INPUT, which is no pattern, and which the job reads */
    side_image *image; /* NULL if the path depends on the input */
    text_font *font;   /* of an ARG_FONT, which has no image */
};

/* Copies a token, less the doubling of its quotation marks. */
bool text_unquote(const pipeline_text *source, text_span text, char words[PATH_MAX]);

/* Reads the file too, if it is the same for every input. Free `file` even if this fails. */
bool file_arg_parse(const pipeline_text *source, text_span text, const arg_def *def,
                    file_arg **file);
void file_arg_free(file_arg *file);

/* `sample` may be NULL. */
const side_image *file_arg_image(const file_arg *file, input_sample *sample, roccv_error *error);

/* How paths are printed. Zeroed, as they were typed. */
typedef struct {
    const char *folder;       /* resolved; they lead from here */
    const input_entry *input; /* whose name is filled in */
    bool is_nested;           /* they stand inside parentheses */
} path_spelling;

bool file_arg_print(byte_buffer *text, const file_arg *file, path_spelling spelling,
                    roccv_error *error);
