/* One argument's value, to and from text. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/pipeline/stage.h"
#include "lib/pipeline/text.h"

/* `arg` may come to own memory, even if this fails. */
bool arg_parse(const pipeline_text *source, text_span text, const arg_def *def, stage_arg *arg);

void arg_free(stage_arg *arg);

/* Not for files or branches. */
bool arg_print(byte_buffer *text, const arg_def *def, stage_arg arg, roccv_error *error);

/* Appends the values that `def` takes, in words: "an odd number from 1 to 255". */
bool arg_describe(byte_buffer *text, const arg_def *def, roccv_error *error);

typedef struct {
    char text[96];
} short_text;

/* The fewest digits that read back as the same. */
short_text arg_number_text(const arg_def *def, double number);

/* What goes between two of its numbers; NULL if it takes none. */
const char *arg_joint(const arg_def *def);
