/* For the targets that list inputs: every sample has a safe name, and parts that can be read. */
#pragma once

#include "lib/source/inputs.h"
#include "lib/source/reader.h"
#include "tests/fuzz/fuzz.h"

static inline bool read_sample(void *inputs, input_sample *sample, roccv_error *error)
{
    byte_buffer bytes = {0};
    FOR_EACH_PART (part, sample) {
        insist_confined(part->name);
        insist(strlen(part->name) >= sample->input.key_length, "a name begins with its key");
        insist((part->origin.kind == FROM_SPARSE && part->origin.size > 1 << 20) ||
                   origin_load(&part->origin, &bytes, error) || error->status == ROCCV_BAD_INPUT,
               error->message);
    }
    buffer_free(&bytes);
    insist(classes_label(&((const input_list *)inputs)->classes, sample, error) ||
               error->status == ROCCV_BAD_INPUT,
           error->message);
    return true;
}

static inline void read_samples(const char *path, const char *parts)
{
    static const output_places none;
    input_list inputs = {{&path, 1, .may_be_missing = true, .parts = parts}};
    roccv_error error = {0};
    insist(inputs_gather(&inputs, &none, &error) &&
               (inputs.has_streams ? inputs_flow(&inputs, read_sample, &inputs, -1, &error)
                                   : inputs_walk(&inputs, read_sample, &inputs, &error)),
           error.message);
    inputs_free(&inputs);
}
