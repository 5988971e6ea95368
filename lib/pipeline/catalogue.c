#include "lib/pipeline/catalogue.h"

#include <stdio.h>

#include "lib/pipeline/argument.h"
#include "lib/roccv/catalogue.h"

int roccv_stage_count(void)
{
    int count = 0;
    while (stage_table[count])
        count++;
    return count;
}

int stage_index(const pipeline_text *source, text_span name)
{
    const char *names[MAX_STAGE_KINDS + 1] = {0};
    for (int i = 0; i < MAX_STAGE_KINDS && stage_table[i]; i++)
        names[i] = stage_table[i]->name;
    int index = span_index(name, names);
    if (index < 0 && span_index(name, roccv_preset_names) >= 0)
        text_report(source, name, "a preset begins with @: write @%.*s", SPAN_ARGS(name));
    else if (span_is(name, "mixup") || span_is(name, "cutmix"))
        text_report(source, name,
                    "%.*s mixes a finished batch and gives soft labels, so it is no stage; in "
                    "Python, apply rocpycv.%s to a loader's batches",
                    SPAN_ARGS(name), span_is(name, "mixup") ? "mixup" : "cutmix");
    else if (index < 0)
        text_report_unknown(source, name, "stage", names);
    return index;
}

int roccv_find_stage(const char *name, roccv_error *error)
{
    return stage_index(&(pipeline_text){name, NULL, error}, (text_span){name, strchr(name, 0)});
}

static bool describe_argument(const arg_def *def, roccv_argument_info *info, roccv_error *error)
{
    byte_buffer values = {0}, fallback = {0};
    bool described =
        arg_describe(&values, def, error) && buffer_print(&fallback, error, "%s", "") &&
        (def->presence != HAS_DEFAULT || arg_print(&fallback, def, def->fallback, error));
    if (described) {
        *info = (roccv_argument_info){def->name, def->help, .required = def->presence == REQUIRED,
                                      .joint = arg_joint(def)};
        snprintf(info->values, sizeof info->values, "%s", (char *)values.data);
        snprintf(info->fallback, sizeof info->fallback, "%s", (char *)fallback.data);
    }
    buffer_free(&values);
    buffer_free(&fallback);
    return described;
}

static void describe_outputs(roccv_stage_info *info, const char *table, const measure_field *fields)
{
    for (size_t i = 0; i < field_count(fields); i++)
        info->measures[info->measure_count++] =
            (roccv_measure_info){table, fields[i].name, fields[i].help};
}

bool roccv_describe_stage(int index, roccv_stage_info *info, roccv_error *error)
{
    _Static_assert(COUNT_OF(info->arguments) == MAX_STAGE_ARGS, "room for every argument");
    const stage_def *stage = stage_table[index];
    *info = (roccv_stage_info){
        .name = stage->name,
        .summary = stage->summary,
        .family = stage_family(stage),
        .types = stage->mode == TAKES_U8 ? "u8" : "all",
        .reference = stage->reference,
        .tolerance = stage->tolerance,
        .examples = stage->examples,
        .needs_boxes = stage->needs_boxes,
        .has_branches = stage_has_branches(stage),
        .makes_one_image = !stage->keeps_pixels && !stage->tiles,
        .argument_count = stage_arg_count(stage),
    };
    if (stage->measures) {
        describe_outputs(info, NULL, stage->measures->fields);
        describe_outputs(info, stage->measures->table, stage->measures->columns);
    }
    for (int i = 0; i < info->argument_count; i++) {
        if (!describe_argument(&stage->args[i], &info->arguments[i], error))
            return false;
        info->arguments[i].positional = i < stage->positional;
    }
    return true;
}
