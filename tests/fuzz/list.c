/* Every name from a list of files stays inside an output folder. */
#include "lib/io/gather.h"
#include "lib/io/path.h"
#include "tests/fuzz/fuzz.h"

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
                at += strlen(entry) + 1;
            }
        inputs_free(g.inputs);
    }
    return 0;
}
