/* Whatever libarchive makes of a tar, its samples have safe names and members that can be read. */
#include "lib/source/gather.h"
#include "lib/source/reader.h"
#include "tests/fuzz/fuzz.h"

static void read_sample(const input_list *inputs, input_entry input, byte_buffer *bytes)
{
    roccv_error error = {0};
    input_sample sample = {0};
    insist_confined(input.name);
    sample_begin(&sample, input, 0, inputs_member_origin(inputs, input));
    insist(input.kind != INPUT_MEMBER || inputs_add_members(inputs, &sample, &error),
           error.message);
    FOR_EACH_PART (part, &sample)
        insist(origin_load(&part->origin, bytes, &error) || error.status == ROCCV_BAD_INPUT,
               error.message);
    sample_free(&sample);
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
