/* A source gives a job its samples. It is indexed, and has `at`; or sequential, and has `flow`. */
#pragma once

#include "lib/sample/sample.h"

/* The sample is good until this returns. */
typedef bool sample_visitor(void *context, input_sample *sample, roccv_error *error);

typedef struct {
    void *state;
    size_t count;
    /* Begins a sample, and reads none of its files. Any thread may call it, in any order. */
    bool (*at)(void *state, size_t index, input_sample *sample, roccv_error *error);
    /* Gives every sample to `take`, as it arrives. It fails once `interrupt` can be read. */
    bool (*flow)(void *state, sample_visitor *take, void *context, int interrupt,
                 roccv_error *error);

    /* Optional, and called on any thread. The first adds what takes a look at storage to find, and
     * the second what needs the picture's header. */
    bool (*find_parts)(void *state, input_sample *sample, roccv_error *error);
    bool (*complete)(void *state, input_sample *sample, roccv_error *error);

    /* The order that partners are drawn from, if that is not the source's own: how many turns it
     * has, and the sample that has one of them when `other` has its own. */
    size_t turns;
    bool (*at_turn)(void *state, const input_sample *other, size_t turn, input_sample *sample,
                    roccv_error *error);
} sample_source;
