/* Every name from a list of files stays inside an output folder, and can be judged as an output's.
 * The same bytes are also read as classes, and as what a user types. */
#include "lib/sink/output_name.h"
#include "lib/source/classes.h"
#include "lib/source/lines.h"
#include "lib/source/part_rules.h"
#include "tests/fuzz/fuzz.h"

static void judge_as_output(const char *name)
{
    const char *pattern = output_pattern(name), *counter = output_counter(name);
    insist(!pattern || pattern == name || pattern[-1] == '/', "a pattern begins with a name");
    insist(!counter || *counter == '%', "a counter begins with %");
    insist(!output_looks_like_a_file(name) || *path_extension(name), "a file has an extension");
    for (int takes = NAME_IS_LITERAL; takes <= NAME_TAKES_COUNTER; takes++)
        insist(output_check_name(name, takes, &(roccv_error){0}) || strpbrk(name, "~=:{*%"),
               "a plain name is taken");
}

static bool judge_entries(void *classes, const byte_buffer *entries, roccv_error *error)
{
    FOR_EACH_TEXT (entry, entries) {
        insist(*entry, "an entry is not empty");
        insist_confined(path_confined(entry));
        judge_as_output(entry);
        insist(classes_note_listed(classes, entry, error), error->message);
    }
    return true;
}

static void read_as_typed(const char *text)
{
    roccv_error error;
    for (int is_parts = 0; is_parts < 2; is_parts++) {
        part_rules rules = {0};
        roccv_input_options options = {.parts = is_parts ? text : NULL,
                                       .sidecars = is_parts ? NULL : text};
        insist(part_rules_parse(&rules, &options, &error) || error.status == ROCCV_BAD_USAGE,
               error.message);
        FOR_EACH (rule, &rules.all)
            insist(*rule->suffix == '.' && !strchr(rule->suffix, '/'),
                   "a suffix stays in its folder");
        part_rules_free(&rules);
    }
    roccv_input_options inputs = {&text, strlen(text) < 12};
    if (roccv_expand_inputs(&inputs, &error))
        for (size_t i = 0; i < inputs.path_count; i++)
            insist(!inputs.are_commands[i] || *text == 'p',
                   "only what begins with pipe: is a command");
    roccv_expanded_free(&inputs);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char no_outputs[2][PATH_MAX];
    const char *path = as_file(data, size);
    roccv_error error;
    for (line_style style = LINES_AS_THEY_ARE; style <= LINES_ENDING_WITH_NUL; style++) {
        class_table classes = {0};
        if (style == LINES_AS_THEY_ARE)
            classes_open(&classes, &(roccv_class_list){path}, &error);
        else if (lines_read(path, style, -1, judge_entries, &classes, &error))
            insist(classes_settle(&classes, true, no_outputs, &error), error.message);
        classes_free(&classes);
    }
    char *text = as_text(data, size);
    read_as_typed(text);
    free(text);
    return 0;
}
