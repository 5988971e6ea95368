/* roccv ops: the stages and presets. */
#include <stdio.h>

#include "cli/json.h"
#include "cli/options.h"
#include "lib/roccv/catalogue.h"

static void print_stage(const roccv_stage_info *stage)
{
    printf("%s: %s\n", stage->name, stage->summary);
    for (int i = 0; i < stage->argument_count; i++) {
        const roccv_argument_info *argument = &stage->arguments[i];
        printf("\n  %s%s%s\n      %s\n      %s", argument->name, argument->positional ? "" : "=",
               argument->required ? " (required)" : "", argument->help, argument->values);
        printf(*argument->fallback ? "; default %s\n" : "%s\n", argument->fallback);
    }
    for (int i = 0; i < stage->measure_count; i++) {
        const roccv_measure_info *measure = &stage->measures[i];
        printf("%s  %s%s%s: %s\n", i ? "" : "\nMeasures:\n", measure->table ? measure->table : "",
               measure->table ? "." : "", measure->name, measure->help);
    }
    printf("\nTypes: %s\nReference: %s\nTolerance: %s\nExample: %s\n", stage->types,
           stage->reference, stage->tolerance, stage->examples[0]);
}

static cJSON *stage_json(const roccv_stage_info *stage)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "name", stage->name);
    cJSON_AddStringToObject(json, "summary", stage->summary);
    cJSON_AddStringToObject(json, "family", stage->family);
    cJSON_AddStringToObject(json, "types", stage->types);
    cJSON_AddStringToObject(json, "reference", stage->reference);
    cJSON_AddStringToObject(json, "tolerance", stage->tolerance);
    cJSON *arguments = cJSON_AddArrayToObject(json, "arguments");
    for (int i = 0; i < stage->argument_count; i++) {
        const roccv_argument_info *info = &stage->arguments[i];
        cJSON *argument = cJSON_CreateObject();
        cJSON_AddStringToObject(argument, "name", info->name);
        cJSON_AddStringToObject(argument, "help", info->help);
        cJSON_AddStringToObject(argument, "values", info->values);
        cJSON_AddItemToObject(argument, "default",
                              *info->fallback ? cJSON_CreateString(info->fallback)
                                              : cJSON_CreateNull());
        cJSON_AddBoolToObject(argument, "required", info->required);
        cJSON_AddBoolToObject(argument, "positional", info->positional);
        cJSON_AddItemToArray(arguments, argument);
    }
    cJSON *measures = cJSON_AddArrayToObject(json, "measures");
    for (int i = 0; i < stage->measure_count; i++) {
        cJSON *measure = cJSON_CreateObject();
        if (stage->measures[i].table)
            cJSON_AddStringToObject(measure, "table", stage->measures[i].table);
        cJSON_AddStringToObject(measure, "name", stage->measures[i].name);
        cJSON_AddStringToObject(measure, "help", stage->measures[i].help);
        cJSON_AddItemToArray(measures, measure);
    }
    cJSON_AddStringToObject(json, "example", stage->examples[0]);
    cJSON *examples = cJSON_AddArrayToObject(json, "examples");
    for (const char *const *example = stage->examples; *example; example++)
        cJSON_AddItemToArray(examples, cJSON_CreateString(*example));
    return json;
}

static int print_preset(const char *reference)
{
    roccv_error error;
    roccv_pipeline *pipeline = roccv_pipeline_parse(reference, &error);
    if (!pipeline)
        return complain_of(&error);
    printf("  %-16s %s\n", reference, roccv_pipeline_text(pipeline));
    roccv_pipeline_free(pipeline);
    return ROCCV_OK;
}

static int print_presets(void)
{
    puts("\nPresets:");
    for (const char *const *name = roccv_preset_names; *name; name++) {
        char reference[64];
        snprintf(reference, sizeof reference, "@%s", *name);
        int status = print_preset(reference);
        if (status != ROCCV_OK)
            return status;
    }
    puts(
        "\n'roccv ops NAME' shows a stage's arguments and an example. A number may be a range,\n"
        "LOW..HIGH, to pick a random value for each image. p=0.5 applies a stage to half of them.");
    return ROCCV_OK;
}

/* `family` is that of the line before, or NULL. */
static void print_line(const roccv_stage_info *stage, const char **family)
{
    if (stage->family != *family)
        printf("%s%s:\n", *family ? "\n" : "", stage->family);
    *family = stage->family;
    printf("%-14s %s\n", stage->name, stage->summary);
}

/* `only` is a stage's index, or -1 for all. */
static int list_stages(int only, bool as_json)
{
    cJSON *list = as_json ? cJSON_CreateArray() : NULL;
    const char *family = NULL;
    for (int i = 0; i < roccv_stage_count(); i++) {
        roccv_stage_info stage;
        roccv_error error;
        if (only >= 0 && i != only)
            continue;
        if (!roccv_describe_stage(i, &stage, &error)) {
            cJSON_Delete(list);
            return complain_of(&error);
        }
        if (as_json)
            cJSON_AddItemToArray(list, stage_json(&stage));
        else if (only >= 0)
            print_stage(&stage);
        else
            print_line(&stage, &family);
    }
    return as_json ? json_write("-", list) : only >= 0 ? ROCCV_OK : print_presets();
}

static int ops(int argc, char **argv)
{
    static const roccv_option options[] = {{"json", NULL, "write a JSON list", 0}, {0}};
    bool as_json = false;
    operand_list operands;
    int status = options_parse(&command_ops, (option_group[]){{"Options", options, &as_json}, {0}},
                               argc, argv, &operands);
    if (status != KEEP_GOING)
        return status;
    if (operands.count > 1)
        return usage_error(&command_ops, "give at most one stage");
    if (operands.count && operands.words[0][0] == '@')
        return as_json ? usage_error(&command_ops, "--json describes stages, not presets")
                       : print_preset(operands.words[0]);

    roccv_error error;
    int only = operands.count ? roccv_find_stage(operands.words[0], &error) : -1;
    return operands.count && only < 0 ? complain_of(&error) : list_stages(only, as_json);
}

const command command_ops = {"ops", "[NAME]", "list the stages, or show one with its arguments",
                             ops};
