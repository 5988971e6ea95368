/* Pipelines from values. A builder spells them out for the parser, so that both have one set of
 * checks and messages. */
#include <stdio.h>

#include "lib/base/error.h"
#include "lib/pipeline/argument.h"
#include "lib/pipeline/pipeline.h"
#include "lib/roccv/catalogue.h"

struct roccv_builder {
    byte_buffer text;
    const stage_def *stage; /* that arguments are being added to, or NULL */
    int argument_count;
    short_text last_key;
    roccv_error failure;
};

#define SPELL(builder, ...)                   \
    ((builder)->failure.status == ROCCV_OK && \
     buffer_print(&(builder)->text, &(builder)->failure, __VA_ARGS__))

roccv_builder *roccv_builder_open(roccv_error *error)
{
    return allocate_zeroed(sizeof(roccv_builder), error);
}

void roccv_builder_text(roccv_builder *builder, const char *text)
{
    builder->stage = NULL;
    builder->argument_count = 0;
    *builder->last_key.text = 0;
    (void)SPELL(builder, "%s%s", builder->text.size ? "|" : "", text);
}

void roccv_builder_stage(roccv_builder *builder, const char *name)
{
    roccv_builder_text(builder, name);
    int index =
        builder->failure.status == ROCCV_OK ? roccv_find_stage(name, &builder->failure) : -1;
    builder->stage = index < 0 ? NULL : stage_table[index];
}

static bool begin_argument(roccv_builder *builder, const char *key)
{
    if (key && strcmp(key, builder->last_key.text) == 0)
        return SPELL(builder, " or ");
    snprintf(builder->last_key.text, sizeof builder->last_key.text, "%s", key ? key : "");
    return SPELL(builder, "%c%s%s", builder->argument_count++ ? ',' : '=', key ? key : "",
                 key ? "=" : "");
}

void roccv_builder_word(roccv_builder *builder, const char *key, const char *word)
{
    if (begin_argument(builder, key)) /* this builder may yet become a branch */
        text_print_quoted(&builder->text, word, true, &builder->failure);
}

void roccv_builder_numbers(roccv_builder *builder, const char *key, const double *numbers,
                           size_t count)
{
    arg_def def = probability_def;
    for (int i = 0; builder->stage && i < stage_arg_count(builder->stage); i++)
        if (key ? strcmp(key, builder->stage->args[i].name) == 0 : i == builder->argument_count)
            def = builder->stage->args[i];
    const char *joint = arg_joint(&def) ? arg_joint(&def) : ":";
    def.numbers = NUMBERS_DOUBLE; /* the parser does any rounding */
    bool is_begun = begin_argument(builder, key);
    for (size_t i = 0; is_begun && i < count; i++)
        (void)SPELL(builder, "%s%s", i ? joint : "", arg_number_text(&def, numbers[i]).text);
}

static void free_builder(roccv_builder *builder)
{
    buffer_free(&builder->text);
    free(builder);
}

void roccv_builder_branch(roccv_builder *builder, roccv_builder *branch)
{
    if (builder->failure.status == ROCCV_OK)
        builder->failure = branch->failure;
    if (begin_argument(builder, NULL))
        (void)SPELL(builder, "(%s)", branch->text.size ? (const char *)branch->text.data : "copy");
    free_builder(branch);
}

roccv_pipeline *roccv_builder_finish(roccv_builder *builder, roccv_error *error)
{
    roccv_pipeline *pipeline =
        SPELL(builder, "%s", "")
            ? roccv_pipeline_parse((const char *)builder->text.data, &builder->failure)
            : NULL;
    if (!pipeline)
        *error = builder->failure;
    free_builder(builder);
    return pipeline;
}
