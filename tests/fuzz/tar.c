/* Whatever libarchive makes of a tar, its samples have safe names and members that can be read. */
#include "lib/source/gather.h"
#include "tests/fuzz/fuzz.h"

static void read_sample(const input_list *inputs, input_entry input, byte_buffer *bytes)
{
    roccv_error error = {0};
    const char *suffix = input.kind == INPUT_MEMBER ? "" : NULL;
    insist_confined(input.name);
    bool is_read = inputs_load_member(inputs, input, bytes, &error);
    for (size_t cursor = 0; is_read && suffix;)
        is_read = inputs_load_companion(inputs, input, &cursor, &suffix, bytes, &error);
    insist(is_read || error.status == ROCCV_BAD_INPUT, error.message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input_list inputs = {0};
    byte_buffer bytes = {0};
    roccv_error error = {0};
    gathering g = {&inputs, &(roccv_input_options){0}, .error = &error};
    insist(gather_tar(&g, as_named_file(data, size, "in.tar"), true) && classes_number(&g),
           error.message);
    for (size_t i = 0; i < inputs.count; i++)
        read_sample(&inputs, inputs_at(&inputs, i), &bytes);
    buffer_free(&bytes);
    array_free(&g.mentions);
    inputs_free(&inputs);
    return 0;
}
