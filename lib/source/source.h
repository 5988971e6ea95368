/* A source gives a job its samples. Any thread may call it, in any order. */
#pragma once

#include "lib/sample/sample.h"

typedef struct {
    void *state;
    size_t count;
    /* Begins a sample, with its key and its picture. It reads nothing. */
    void (*at)(void *state, size_t index, input_sample *sample);
    /* Optional: adds the other parts, once the picture's header has been read. */
    bool (*complete)(void *state, input_sample *sample, roccv_error *error);
} sample_source;
