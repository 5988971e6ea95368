/* Every name from a list of files stays inside an output folder, and can be judged as an output's.
 */
#include "lib/sink/output_name.h"
#include "lib/source/gather.h"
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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (int null_separated = 0; null_separated < 2; null_separated++) {
        gathering g = {&(input_list){0},
                       &(roccv_input_options){.list = {as_file(data, size), null_separated}},
                       .error = &(roccv_error){0}};
        if (read_listed(&g))
            for (size_t at = 0; at < g.inputs->listed.size;) {
                const char *entry = (const char *)g.inputs->listed.data + at;
                insist(*entry, "an entry is not empty");
                insist_confined(path_confined(entry));
                judge_as_output(entry);
                at += strlen(entry) + 1;
            }
        inputs_free(g.inputs);
    }
    return 0;
}
